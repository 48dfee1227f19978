package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
)

func describeHub(ctx context.Context, c *command) (object, error) {
	producer, err := c.producer()
	if err != nil {
		return nil, err
	}
	defer producer.Close(ctx)
	hub, err := producer.GetEventHubProperties(ctx, nil)
	return object{"name": hub.Name, "created": hub.CreatedOn.UnixMilli(), "partitions": hub.PartitionIDs}, err
}

func describePartition(ctx context.Context, c *command) (object, error) {
	producer, err := c.producer()
	if err != nil {
		return nil, err
	}
	defer producer.Close(ctx)
	partition, err := producer.GetPartitionProperties(ctx, *c.Partition, nil)
	return object{
		"hub":           partition.EventHubName,
		"partition":     partition.PartitionID,
		"first":         partition.BeginningSequenceNumber,
		"last":          partition.LastEnqueuedSequenceNumber,
		"last_offset":   partition.LastEnqueuedOffset,
		"last_enqueued": partition.LastEnqueuedOn.UnixMilli(),
		"empty":         partition.IsEmpty,
	}, err
}

func send(ctx context.Context, c *command) (object, error) {
	producer, err := c.producer()
	if err != nil {
		return nil, err
	}
	defer producer.Close(ctx)
	batchSize := len(c.Events)
	if c.Mode == "single" {
		batchSize = 1 // This SDK sends only batches.
	}
	var sent int32
	for events := range slices.Chunk(c.Events, batchSize) {
		batch, err := producer.NewEventDataBatch(ctx, &azeventhubs.EventDataBatchOptions{PartitionKey: c.Key, PartitionID: c.Partition})
		if err != nil {
			return nil, err
		}
		if err := fill(batch, events, c.Mode == "full"); err != nil {
			return nil, err
		}
		if err := producer.SendEventDataBatch(ctx, batch, nil); err != nil {
			return nil, err
		}
		sent += batch.NumEvents()
		time.Sleep(milliseconds(c.PauseMs))
	}
	return object{"sent": sent}, nil
}

func fill(batch *azeventhubs.EventDataBatch, events []givenEvent, untilFull bool) error {
	for _, event := range events {
		if err := event.addTo(batch); err != nil {
			return err
		}
	}
	for untilFull {
		if err := events[0].addTo(batch); errors.Is(err, azeventhubs.ErrEventDataTooLarge) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

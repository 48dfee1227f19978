package main

import (
	"encoding/base64"
	"encoding/json"
	"log"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
)

type givenEvent struct {
	Body          *string
	Value         any
	SequenceBody  []any `json:"sequence_body"`
	Properties    object
	MessageID     *string `json:"message_id"`
	CorrelationID any     `json:"correlation_id"`
	ContentType   *string `json:"content_type"`
}

func (e givenEvent) addTo(batch *azeventhubs.EventDataBatch) error {
	properties := fromJSON(e.Properties).(object)
	if e.Body != nil {
		return batch.AddEventData(&azeventhubs.EventData{
			Body:          []byte(*e.Body),
			Properties:    properties,
			MessageID:     e.MessageID,
			CorrelationID: e.CorrelationID,
			ContentType:   e.ContentType,
		}, nil)
	}
	message := &azeventhubs.AMQPAnnotatedMessage{
		ApplicationProperties: properties,
		Body:                  azeventhubs.AMQPAnnotatedMessageBody{Value: fromJSON(e.Value)},
		Properties:            &azeventhubs.AMQPAnnotatedMessageProperties{CorrelationID: e.CorrelationID, ContentType: e.ContentType},
	}
	if e.MessageID != nil {
		message.Properties.MessageID = *e.MessageID
	}
	if e.SequenceBody != nil {
		message.Body.Sequence = [][]any{fromJSON(e.SequenceBody).([]any)}
	}
	return batch.AddAMQPAnnotatedMessage(message, nil)
}

func describeEvent(partition string, event *azeventhubs.ReceivedEventData) object {
	described := object{
		"partition":      partition,
		"sequence":       event.SequenceNumber,
		"offset":         event.Offset,
		"enqueued":       event.EnqueuedTime.UnixMilli(),
		"key":            event.PartitionKey,
		"properties":     toJSON(event.Properties),
		"message_id":     event.MessageID,
		"correlation_id": toJSON(event.CorrelationID),
		"content_type":   event.ContentType,
	}
	switch body := event.RawAMQPMessage.Body; {
	case len(body.Data) > 0:
		described["body"] = string(event.Body)
	case len(body.Sequence) > 0:
		described["sequence_body"] = toJSON(body.Sequence[0])
	default:
		described["value"] = toJSON(body.Value)
	}
	return described
}

func fromJSON(value any) any {
	if number, ok := value.(json.Number); ok {
		if whole, err := number.Int64(); err == nil {
			return whole
		}
		return must(number.Float64())
	}
	fields, _ := value.(object)
	if text, ok := fields["$binary"]; ok {
		return must(base64.StdEncoding.DecodeString(text.(string)))
	}
	if count, ok := fields["$time"]; ok {
		return time.UnixMilli(fromJSON(count).(int64))
	}
	return convertItems(value, fromJSON)
}

func toJSON(value any) any {
	switch typed := value.(type) {
	case []byte:
		return object{"$binary": typed}
	case time.Time:
		return object{"$time": typed.UnixMilli()}
	}
	return convertItems(value, toJSON)
}

// convertItems leaves alone what is not a list or a map.
func convertItems(value any, convert func(any) any) any {
	switch typed := value.(type) {
	case []any:
		items := make([]any, len(typed))
		for index, item := range typed {
			items[index] = convert(item)
		}
		return items
	case object:
		fields := object{}
		for name, field := range typed {
			fields[name] = convert(field)
		}
		return fields
	}
	return value
}

// must is for faults of the test that sent the command.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	natsPatience    = 2 * time.Minute
	natsConnections = 8
)

// A partition is a stream with one subject. Keys only choose the stream, since JetStream is faster without them.
type jetStream struct{ job }

func (n jetStream) connect() jetstream.JetStream {
	return must(jetstream.New(must(nats.Connect(n.Address)), jetstream.WithDefaultTimeout(natsPatience)))
}

// Gives them in turn.
func (n jetStream) connections() func() jetstream.JetStream {
	all, turn := make([]jetstream.JetStream, natsConnections), 0
	for i := range all {
		all[i] = n.connect()
	}
	return func() jetstream.JetStream {
		turn++
		return all[turn%len(all)]
	}
}

func (n jetStream) stream(partition int) string { return fmt.Sprintf("%s-%d", n.Topic, partition) }

func (n jetStream) create() {
	js := n.connect()
	for partition := range n.Partitions {
		must(js.CreateStream(context.Background(), jetstream.StreamConfig{
			Name: n.stream(partition), Storage: jetstream.FileStorage, AllowAtomicPublish: true, AllowBatchPublish: true}))
	}
}

func (n jetStream) delete() {
	js := n.connect()
	for partition := range n.Partitions {
		check(js.DeleteStream(context.Background(), n.stream(partition)))
	}
}

// An atomic batch is the only way to have events share a sync. Without syncs, a fast batch is quicker.
func (n jetStream) batching() producer {
	connection := n.connections()
	return newLanes(n.job, 8, 1000, func(partition int) func([]event) {
		js, subject, body := connection(), n.stream(partition), blankBody(n.job)
		return func(batch []event) {
			last := len(batch) - 1
			switch {
			case last == 0:
				must(js.Publish(context.Background(), subject, batch[0].stamp(body)))
			case n.Synced:
				atomic := must(jetstreamext.NewBatchPublisher(js, jetstreamext.BatchFlowControl{AckTimeout: natsPatience}))
				for _, e := range batch[:last] {
					check(atomic.Add(subject, e.stamp(body)))
				}
				must(atomic.Commit(context.Background(), subject, batch[last].stamp(body)))
			default:
				fast := must(jetstreamext.NewFastPublisher(js,
					jetstreamext.FastPublishFlowControl{Flow: 1000, AckTimeout: natsPatience}))
				for _, e := range batch[:last] {
					must(fast.Add(subject, e.stamp(body)))
				}
				must(fast.Commit(context.Background(), subject, batch[last].stamp(body)))
			}
		}
	})
}

func (n jetStream) oneAtATime() func(event) {
	js, body := n.connect(), blankBody(n.job)
	return func(e event) {
		must(js.Publish(context.Background(), n.stream(e.key(n.job)%n.Partitions), e.stamp(body)))
	}
}

func (n jetStream) read(ctx context.Context, take func([][]byte)) {
	connection := n.connections()
	for partition := range n.Partitions {
		consumer, err := connection().OrderedConsumer(ctx, n.stream(partition), jetstream.OrderedConsumerConfig{})
		if ctx.Err() != nil {
			return
		}
		bodies := make([][]byte, 1)
		must(must(consumer, err).Consume(func(message jetstream.Msg) {
			bodies[0] = message.Data()
			take(bodies)
		}, jetstream.PullMaxMessages(max(8000/n.Partitions, 100))))
	}
}

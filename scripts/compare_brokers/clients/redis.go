package main

import (
	"context"
	"fmt"
	"time"
	"unsafe"

	"github.com/redis/rueidis"
)

// A partition is a stream, whose entries have the key as their one field.
type redis struct{ job }

func (r redis) connect() rueidis.Client {
	return must(rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{r.Address}, ForceSingleClient: true, DisableCache: true, PipelineMultiplex: -1,
		ConnWriteTimeout:   2 * time.Minute,
		ReadBufferEachConn: 64 << 10, WriteBufferEachConn: 64 << 10}))
}

func (r redis) stream(partition int) string { return fmt.Sprintf("%s-%d", r.Topic, partition) }

func (r redis) create() {} // The first entry makes a stream.

func (r redis) delete() {
	client := r.connect()
	for partition := range r.Partitions {
		check(client.Do(context.Background(), client.B().Del().Key(r.stream(partition)).Build()).Error())
	}
}

func (r redis) add(client rueidis.Client, stream, key string, body []byte) rueidis.Completed {
	return client.B().Xadd().Key(stream).Id("*").FieldValue().FieldValue(key, rueidis.BinaryString(body)).Build()
}

// Redis takes 16 KiB from each connection between syncs, so it needs many for its syncs to be well shared.
func (r redis) batching() producer {
	keys := make([]string, r.Keys)
	for key := range keys {
		keys[key] = keyText(key)
	}
	return newLanes(r.job, 128, 256, func(partition int) func([]event) {
		client, stream := r.connect(), r.stream(partition)
		var bodies [][]byte
		var commands []rueidis.Completed
		return func(batch []event) {
			for len(bodies) < len(batch) {
				bodies = append(bodies, blankBody(r.job))
			}
			commands = commands[:0]
			for i, e := range batch {
				commands = append(commands, r.add(client, stream, keys[e.key(r.job)], e.stamp(bodies[i])))
			}
			for _, answer := range client.DoMulti(context.Background(), commands...) {
				check(answer.Error())
			}
		}
	})
}

func (r redis) oneAtATime() func(event) {
	client, body := r.connect(), blankBody(r.job)
	return func(e event) {
		key := e.key(r.job)
		check(client.Do(context.Background(), r.add(client, r.stream(key%r.Partitions), keyText(key), e.stamp(body))).Error())
	}
}

func (r redis) read(ctx context.Context, take func([][]byte)) {
	client := r.connect()
	for partition := range r.Partitions {
		go func() {
			stream, after := r.stream(partition), "0"
			var bodies [][]byte
			for {
				command := client.B().Xread().Count(500).Block(0).Streams().Key(stream).Id(after).Build()
				answer := client.Do(ctx, command)
				if ctx.Err() != nil {
					return
				}
				bodies = bodies[:0]
				for _, entry := range must(answer.AsXReadSlices())[stream] {
					body := entry.FieldValues[0].Value
					bodies, after = append(bodies, unsafe.Slice(unsafe.StringData(body), len(body))), entry.ID
				}
				take(bodies)
			}
		}()
	}
}

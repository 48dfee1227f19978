package main

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

type kafka struct{ job }

func (k kafka) client(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(k.Address),
		kgo.DefaultProduceTopic(k.Topic),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.MetadataMinAge(20 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.RequestRetries(1000),
		kgo.UnknownTopicRetries(1000),
		kgo.DisableClientMetrics(),
	}, options...)...))
}

// Returns once every partition has a leader that answers.
func (k kafka) create() {
	ctx, admin := context.Background(), kadm.NewClient(k.client())
	must(admin.CreateTopic(ctx, int32(k.Partitions), 1, nil, k.Topic))
	for ; ; time.Sleep(5 * time.Millisecond) {
		if ends, err := admin.ListEndOffsets(ctx, k.Topic); err == nil && ends.Error() == nil {
			return
		}
	}
}

func (k kafka) delete() { must(kadm.NewClient(k.client()).DeleteTopic(context.Background(), k.Topic)) }

type kafkaProducer struct {
	job
	clients []*kgo.Client
	routes  []kgo.Record // By key.
	spare   sync.Pool
	done    func(*kgo.Record, error)
}

func (k kafka) batching() producer {
	p := &kafkaProducer{job: k.job, routes: make([]kgo.Record, k.Keys)}
	// Kafka takes one request at a time from a connection, so several let it sync several partitions at once.
	connections, linger, memory := 2, 10*time.Millisecond, 32<<20
	if k.Partitions > 8 {
		connections, linger, memory = 4, 400*time.Millisecond, 512<<20
	} else if k.Synced {
		connections = 4
	}
	options := []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(1 << 20),
		kgo.MaxBufferedRecords(memory / k.Size / connections),
	}
	if k.Rate == 0 {
		options = append(options, kgo.ProducerLinger(linger))
	}
	for range connections {
		p.clients = append(p.clients, k.client(options...))
	}
	partitioner := kgo.StickyKeyPartitioner(nil).ForTopic(k.Topic)
	for key := range p.routes {
		route := &p.routes[key]
		route.Key = []byte(keyText(key))
		route.Partition = int32(partitioner.Partition(route, k.Partitions))
	}
	blank := blankBody(k.job)
	p.spare.New = func() any { return &kgo.Record{Value: append([]byte(nil), blank...)} }
	p.done = func(record *kgo.Record, err error) {
		check(err)
		p.spare.Put(record)
	}
	return p
}

func (p *kafkaProducer) enqueue(e event) {
	route, record := &p.routes[e.key(p.job)], p.spare.Get().(*kgo.Record)
	*record = kgo.Record{Key: route.Key, Partition: route.Partition, Value: e.stamp(record.Value)}
	p.clients[int(route.Partition)%len(p.clients)].Produce(context.Background(), record, p.done)
}

func (p *kafkaProducer) close() {
	for _, client := range p.clients {
		check(client.Flush(context.Background()))
	}
}

func (k kafka) oneAtATime() func(event) {
	client, body := k.client(), blankBody(k.job)
	return func(e event) {
		record := kgo.Record{Key: []byte(keyText(e.key(k.job))), Value: e.stamp(body)}
		check(client.ProduceSync(context.Background(), &record).FirstErr())
	}
}

// Lets the client reuse its records.
type fetchBuffers struct{ records sync.Pool }

func (f *fetchBuffers) GetRecords(count int) []kgo.Record {
	if spare, ok := f.records.Get().(*[]kgo.Record); ok && cap(*spare) >= count {
		return (*spare)[:count]
	}
	return make([]kgo.Record, count)
}

func (f *fetchBuffers) PutRecords(records []kgo.Record) { f.records.Put(&records) }

// A client has one fetch under way at a time, so several share the partitions.
func (k kafka) read(ctx context.Context, take func([][]byte)) {
	readers := min(4, k.Partitions)
	for reader := range readers {
		starts := map[int32]kgo.Offset{}
		for partition := reader; partition < k.Partitions; partition += readers {
			starts[int32(partition)] = kgo.NewOffset().At(0)
		}
		client := k.client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{k.Topic: starts}),
			kgo.FetchMaxPartitionBytes(4<<20), kgo.DisableFetchCRCValidation(), kgo.WithPools(&fetchBuffers{}))
		go func() {
			var bodies [][]byte
			for fetches := client.PollFetches(ctx); ctx.Err() == nil; fetches = client.PollFetches(ctx) {
				check(fetches.Err())
				bodies = bodies[:0]
				fetches.EachRecord(func(record *kgo.Record) { bodies = append(bodies, record.Value) })
				take(bodies)
				fetches.EachRecord((*kgo.Record).Recycle)
			}
		}()
	}
}

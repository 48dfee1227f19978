// The clients of braid's peers. The one argument is a job in JSON, and the result is printed as JSON.
// native_client.cc does the same jobs with braid's own SDKs.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
)

type job struct {
	Do         string // create, send, read or delete.
	Protocol   string // kafka, nats or redis.
	Address    string
	Topic      string
	Partitions int
	Synced     bool
	Size       int
	Keys       int
	Events     uint64  // A send stops at this many, and a read expects this many.
	Seconds    float64 // A send also stops after this long.
	Rate       float64 // Events a second, with a reader alongside. 0 is as fast as possible.
	Producers  int     // If set, each has a connection and sends one event at a time.
}

type result struct {
	Events  uint64  `json:"events"`
	Seconds float64 `json:"seconds"`
	P99     float64 `json:"p99"` // With a rate: seconds from when an event was due until it was read.
}

type broker interface {
	create()
	delete()
	batching() producer
	// The function returns once its event is acknowledged.
	oneAtATime() func(event)
	// Gives bodies from the start, perhaps from several goroutines, until the context ends.
	read(ctx context.Context, take func(bodies [][]byte))
}

type producer interface {
	enqueue(event)
	// Returns once all is acknowledged.
	close()
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	var j job
	check(json.Unmarshal([]byte(os.Args[len(os.Args)-1]), &j))
	debug.SetGCPercent(400) // The client's collector would otherwise take the broker's share of the cores.
	b, known := map[string]broker{"kafka": kafka{j}, "nats": jetStream{j}, "redis": redis{j}}[j.Protocol]
	if !known {
		check(fmt.Errorf("there is no protocol %q", j.Protocol))
	}
	var r result
	switch {
	case j.Do == "create":
		b.create()
	case j.Do == "delete":
		b.delete()
	case j.Do == "read":
		r = readAll(j, b)
	case j.Do != "send":
		check(fmt.Errorf("there is no job %q", j.Do))
	case j.Producers > 0:
		r = sendOneAtATime(j, b)
	case j.Rate > 0:
		r = sendSteadily(j, b)
	default:
		r = sendFast(j, b)
	}
	check(json.NewEncoder(os.Stdout).Encode(r))
}

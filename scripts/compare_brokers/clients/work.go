package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	eventsBetweenClockReadings = 256
	readerHeadStart            = 500 * time.Millisecond
	silenceMax                 = 60 * time.Second
)

// An event is its number, with which its body starts.
type event uint64

func (e event) key(j job) int { return int((uint64(e) * 0x9E3779B97F4A7C15 >> 32) % uint64(j.Keys)) }

func (e event) stamp(body []byte) []byte {
	binary.LittleEndian.PutUint64(body, uint64(e))
	return body
}

func blankBody(j job) []byte {
	body := make([]byte, j.Size)
	must(rand.Read(body))
	return body
}

func keyText(key int) string { return fmt.Sprintf("key-%06d", key) }

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

func (j job) due(start time.Time, e event) time.Time { return start.Add(seconds(float64(e) / j.Rate)) }

func sendFast(j job, b broker) result {
	p := b.batching()
	start := time.Now()
	var sent uint64
	for ; sent < j.Events && (sent%eventsBetweenClockReadings != 0 || time.Since(start) < seconds(j.Seconds)); sent++ {
		p.enqueue(event(sent))
	}
	p.close()
	return result{Events: sent, Seconds: time.Since(start).Seconds()}
}

func sendOneAtATime(j job, b broker) result {
	var next atomic.Uint64
	var all sync.WaitGroup
	senders := make([]func(event), j.Producers)
	for i := range senders {
		senders[i] = b.oneAtATime()
		senders[i](event(next.Add(1) - 1)) // Untimed, since some clients connect only now.
	}
	start := time.Now()
	for _, send := range senders {
		all.Go(func() {
			for time.Since(start) < seconds(j.Seconds) {
				send(event(next.Add(1) - 1))
			}
		})
	}
	all.Wait()
	timed := float64(next.Load()) - float64(j.Producers)
	return result{Events: next.Load(), Seconds: time.Since(start).Seconds() * float64(next.Load()) / timed}
}

func sendSteadily(j job, b broker) result {
	p := b.batching()
	start := time.Now().Add(readerHeadStart)
	delays := make([]time.Duration, j.Events)
	var reading sync.WaitGroup
	reading.Go(func() {
		readEach(j, b, func(e event, now time.Time) { delays[e] = now.Sub(j.due(start, e)) })
	})
	runtime.LockOSThread()
	for now, e := time.Now(), event(0); uint64(e) < j.Events; e++ {
		for due := j.due(start, e); now.Before(due); {
			if now = time.Now(); now.Before(due) {
				// Go's own sleep is rounded up to a millisecond.
				pause := syscall.NsecToTimespec(int64(due.Sub(now)))
				_ = syscall.Nanosleep(&pause, nil) // If it is interrupted, the loop sleeps again.
			}
		}
		p.enqueue(e)
	}
	p.close()
	elapsed := time.Since(start)
	reading.Wait()
	delays = delays[len(delays)/5:] // The first fifth is the client's warm-up.
	slices.Sort(delays)
	return result{Events: j.Events, Seconds: elapsed.Seconds(), P99: delays[len(delays)*99/100].Seconds()}
}

func readAll(j job, b broker) result {
	start := time.Now()
	readEach(j, b, func(event, time.Time) {})
	return result{Events: j.Events, Seconds: time.Since(start).Seconds()}
}

// Returns once every event has come, and ends the program at one that is repeated, unknown or missing.
func readEach(j job, b broker, arrived func(event, time.Time)) {
	ctx, finish := context.WithCancel(context.Background())
	var mutex sync.Mutex
	seen := make([]bool, j.Events)
	var count atomic.Uint64
	watchdog := time.AfterFunc(silenceMax, func() {
		check(fmt.Errorf("only %d of %d events arrived", count.Load(), j.Events))
	})
	go b.read(ctx, func(bodies [][]byte) {
		now := time.Now()
		mutex.Lock()
		defer mutex.Unlock()
		for _, body := range bodies {
			if len(body) != j.Size {
				check(fmt.Errorf("a body has %d bytes, not %d", len(body), j.Size))
			}
			number := binary.LittleEndian.Uint64(body)
			if number >= j.Events || seen[number] {
				check(fmt.Errorf("event %d came twice, or was never sent", number))
			}
			seen[number] = true
			arrived(event(number), now)
		}
		if len(bodies) > 0 {
			watchdog.Reset(silenceMax)
		}
		if count.Add(uint64(len(bodies))) == j.Events {
			finish()
		}
	})
	<-ctx.Done()
	watchdog.Stop()
}

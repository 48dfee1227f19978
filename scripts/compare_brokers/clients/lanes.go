package main

import "sync"

// A producer for clients that leave batching to their caller. Each lane has one batch under way at a time, of all that
// arrived meanwhile. A key keeps to one lane, and a lane to one partition, so each key stays in order.
type lanes struct {
	job
	queues  []chan event
	working sync.WaitGroup
}

// `open` gives what sends a batch to a partition and waits for its acknowledgement.
func newLanes(j job, count, batchMax int, open func(partition int) func([]event)) *lanes {
	l := &lanes{job: j, queues: make([]chan event, max(count/j.Partitions, 1)*j.Partitions)}
	for lane := range l.queues {
		queue, send := make(chan event, batchMax), open(lane%j.Partitions)
		l.queues[lane] = queue
		l.working.Go(func() {
			var batch []event
			for first := range queue {
				for batch = append(batch[:0], first); len(batch) < batchMax && len(queue) > 0; {
					batch = append(batch, <-queue)
				}
				send(batch)
			}
		})
	}
	return l
}

func (l *lanes) enqueue(e event) { l.queues[e.key(l.job)%len(l.queues)] <- e }

func (l *lanes) close() {
	for _, queue := range l.queues {
		close(queue)
	}
	l.working.Wait()
}

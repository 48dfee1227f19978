// The Go SDK behind the contract in ../driver.py.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/Azure/go-amqp"
)

type object = map[string]any

type command struct {
	ID     int
	Op     string
	Client clientSettings
	Target int

	Events    []givenEvent
	Mode      string
	Key       *string
	Partition *string
	PauseMs   int `json:"pause_ms"`

	Group      string
	Start      json.RawMessage
	Count      *int
	OwnerLevel *int64 `json:"owner_level"`
	Prefetch   int32

	Partitions []string
	Body       string

	StorageConnectionString string `json:"storage_connection_string"`
	Container               string
	Owner                   string
	BalanceMs               int `json:"balance_ms"`
	ExpiryMs                int `json:"expiry_ms"`
}

var operations = map[string]func(context.Context, *command) (object, error){
	"hub":       describeHub,
	"partition": describePartition,
	"send":      send,
	"receive":   receive,
	"process":   process,
	"flood":     flood,
	"drain":     drain,
}

var outputLock sync.Mutex

func (c *command) say(field string, value any) {
	outputLock.Lock()
	defer outputLock.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(object{"id": c.ID, field: value}); err != nil {
		log.Fatal(err)
	}
}

// describeError names an error by the SDK's code, or else the AMQP condition, or else its type.
func describeError(err error) object {
	kind := fmt.Sprintf("%T", err)
	if known, ok := errors.AsType[*azeventhubs.Error](err); ok {
		kind = string(known.Code)
	} else if remote, ok := errors.AsType[*amqp.Error](err); ok {
		kind = string(remote.Condition)
	}
	return object{"kind": kind, "message": err.Error()}
}

func main() {
	input := json.NewDecoder(os.Stdin)
	input.UseNumber()
	stops := map[int]context.CancelFunc{}
	for {
		c := new(command)
		if err := input.Decode(c); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if c.Op == "stop" {
			stops[c.Target]()
			c.say("result", object{})
			continue
		}
		ctx, stop := context.WithCancel(context.Background())
		stops[c.ID] = stop
		go func() {
			if result, err := operations[c.Op](ctx, c); err != nil {
				c.say("error", describeError(err))
			} else {
				c.say("result", result)
			}
		}()
	}
}

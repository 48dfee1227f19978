// franz-go behind the contract in ../driver.py.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

type object = map[string]any

type command struct {
	ID     int
	Op     string
	Target int
	Client struct {
		Address  string
		Password string
		CAFile   string `json:"ca_file"`
	}
	Settings map[string]string

	Topic      string
	Group      string
	Records    []record
	Configs    map[string]*string
	Partitions int
	Time       int64
	Offset     int64
}

var outputLock sync.Mutex

func (c *command) say(field string, value any) {
	outputLock.Lock()
	defer outputLock.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(object{"id": c.ID, field: value}); err != nil {
		log.Fatal(err)
	}
}

func describe(err error) object {
	return object{"kind": fmt.Sprintf("%T", err), "message": err.Error()}
}

func (c *command) connect(options ...kgo.Opt) (*kgo.Client, error) {
	logger := kgo.BasicLogger(os.Stderr, kgo.LogLevelWarn, nil)
	options = append(options, kgo.SeedBrokers(c.Client.Address), kgo.WithLogger(logger))
	for name, value := range c.Settings {
		options = append(options, optionsFor(name, value)...)
	}
	if c.Client.Password != "" {
		authority, err := os.ReadFile(c.Client.CAFile)
		if err != nil {
			return nil, err
		}
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM(authority)
		login := plain.Auth{User: "$ConnectionString", Pass: c.Client.Password}
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: trusted}), kgo.SASL(login.AsMechanism()))
	}
	return kgo.NewClient(options...)
}

func run(ctx context.Context, c *command) {
	operation := administer
	switch c.Op {
	case "produce":
		operation = produce
	case "consume":
		operation = consume
	}
	if result, err := operation(ctx, c); err != nil {
		c.say("error", describe(err))
	} else {
		c.say("result", result)
	}
}

func main() {
	input := json.NewDecoder(os.Stdin)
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
		go run(ctx, c)
	}
}

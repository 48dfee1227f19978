"""One way to drive every Event Hubs SDK, so that a scenario is written once.

Each SDK has a folder here with a thin program around the unmodified SDK, and an `sdk.py` that has:

    command()   The program's arguments, after building it if need be.
    LACKS       What the SDK does not offer, of "websockets", "last_enqueued", "inclusive_offset", "inclusive_time",
                "value_bodies" (and sequence bodies), "absent_ids" (an event with no message id), "buffered" (a buffered
                producer), "usual_hash" or "usual_hash_beyond_ascii" (that puts keys where the broker does) and
                "buffered_keys" (and sends them).
    ERRORS      For each failure in test_errors.py, a regular expression for the start of "KIND: MESSAGE".
    RETRIED     Those of the failures that the SDK retries whatever a broker says.
    QUICK_START   Perhaps: those of the arguments that give up speed to start sooner.

The program reads commands from standard input, a JSON object a line, runs each in the background, and exits when the
input ends. Each line that it prints (whole, and flushed) has the `id` of its command, and one of:

    result   The command is done, and its client closed. It is the last line, and {} if there is nothing to say.
    error    {kind, message}: the SDK's own name for the error (its class, code or condition), and its text. It is the
             last line, instead of a result.
    event    An event that was received.
    warning  {kind, message}: an error that a processor reported, and lived through.
    token    The expiry, in seconds since 1970, of a token that the SDK has just asked for.
    begun    From an SDK that is slow to connect: a flood or drain is now connected, and has handled so many events.
    done     true: a flood or drain has done its work, and will now close its client.

A command has `id`, `op` and `client`, and makes a client of its own. What is absent is left to the SDK's default.

    client     connection_string, hub, and perhaps:
               retries, retry_delay_ms   A fixed delay.
               ca_file                   Trust this authority. The host is then `localhost`.
               websockets                true: go through wss://HOST:PORT/$servicebus/websocket, with the string's port.
               token_seconds             Give the SDK a credential that signs tokens of this life with the string's key.

    op         Takes                                  Result
    hub                                               name, created, partitions (a list of strings)
    partition  partition                              hub, partition, first, last, last_offset, last_enqueued, empty
    send       events, mode, key or partition         sent (a count)
    receive    group, partition, start, count, owner_level, last_enqueued, prefetch
    process    group, storage_connection_string, container, owner, balance_ms, expiry_ms
    flood      partitions, count, body
    drain      group, partitions, count, body
    stop       target (the id of a receive or process, which then gives its result); no client

`send` has these modes. In all but the last, `pause_ms` is a wait after each call of the SDK, with the client kept open.
    single     One call for each event.
    batch      One batch of them all. An event that the batch refuses is an error.
    full       One batch, with as many copies of the only event as it takes.
    buffered   The buffered producer, then a flush. Each event's own `key` is used, if it has one.

`receive` prints events until it has `count`, or is stopped, or the SDK reports an error. `start` is "earliest",
"latest", or one of {offset}, {sequence} and {time}, with `inclusive` true or false.

`process` runs the SDK's event processor with its stock Blob checkpoint store, in a container that it makes if need be.
It balances every `balance_ms`, takes a claim for dead after `expiry_ms`, and starts at the earliest event where there
is no checkpoint. It prints each event, and then checkpoints it. `owner` is its identifier, where the SDK takes one.

`flood` and `drain` are for scripts/load-test to time, so they print no events. They work on all the hub's `partitions`
at once. `flood` sends `count` events with that `body` to each, in full batches, one at a time for each partition.
`drain` receives them from the earliest, and fails at one with the wrong sequence number or body.

Partitions and offsets are strings, and times are milliseconds since 1970. An event has one of `body` (UTF-8 text, in a
data section), `value` (a value section) and `sequence_body` (a list, in a sequence section), and perhaps `properties`,
`message_id`, `correlation_id` and `content_type`. Values are JSON's own (a whole number is an integer type), or
{"$binary": BASE64} or {"$time": MILLISECONDS}. A received event has null or nothing for what it lacks, and also
`partition`, `sequence`, `offset`, `enqueued` and `key`, and if asked, `last_enqueued`: {sequence, offset, enqueued}.
"""

import collections
import importlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

from support.commands import Process
from support.waiting import TIMEOUT, wait_until

SDKS = sorted(path.parent.name for path in Path(__file__).parent.glob("*/sdk.py"))


def facts(name):
    """Of an SDK here, or of a client in tests/kafka_clients."""
    return importlib.import_module(f"{'clients' if name in SDKS else 'kafka_clients'}.{name}.sdk")


def without_proxies():
    """So that an SDK talks to the broker and nothing else."""
    return {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}


def become_program(name):
    """At the SDK's full speed, for scripts/load-test."""
    sdk = facts(name)
    words = [str(word) for word in sdk.command() if word not in getattr(sdk, "QUICK_START", [])]
    os.execvpe(words[0], words, without_proxies())


class SdkError(Exception):
    pass


class Call:
    """A command, and what has been said of it so far."""

    def __init__(self, driver, number, op):
        self.driver = driver
        self.id = number
        self.op = op

    def said(self, field):
        return [line[field] for line in self.driver.lines(self.id) if field in line]

    def ended(self):
        return bool(self.said("result") or self.said("error"))

    def result(self, timeout=TIMEOUT):
        wait_until(self.ended, f"the end of {self.driver.name}'s {self.op}", timeout)
        for error in self.said("error"):
            raise SdkError(f"{error['kind']}: {error['message']}")
        return self.said("result")[0]

    def events(self, count, timeout=TIMEOUT):
        """Waits for at least so many."""
        wait_until(lambda: len(self.said("event")) >= count or self.ended(), f"{count} events", timeout)
        if len(self.said("event")) < count:
            self.result()
            raise AssertionError(f"the {self.op} ended before {count} events: {self.said('event')}")
        return self.said("event")

    def all_events(self, timeout=TIMEOUT):
        self.result(timeout)
        return self.said("event")

    def stop(self):
        self.driver.start("stop", target=self.id).result()
        return self.result()


class Driver:
    """A running program of one SDK."""

    def __init__(self, name, output_stem, ca_file, wrapper=()):
        self.name = name
        self.facts = facts(name)
        env = without_proxies() | {"NODE_EXTRA_CA_CERTS": str(ca_file)}  # Node.js takes an authority only here.
        self.process = Process([*wrapper, *map(str, self.facts.command())], output_stem, env, stdin=subprocess.PIPE)
        self.calls = []
        self._numbers = itertools.count(1)
        self._lines = collections.defaultdict(list)
        self._bytes_read = 0
        self._killed = False

    def start(self, op, **fields):
        self.calls.append(Call(self, next(self._numbers), op))
        command = {"id": self.calls[-1].id, "op": op} | {k: v for k, v in fields.items() if v is not None}
        self.process.popen.stdin.write(json.dumps(command).encode() + b"\n")
        self.process.popen.stdin.flush()
        return self.calls[-1]

    def lines(self, number):
        assert self._killed or self.process.running(), f"the {self.name} driver ended:\n{self.process.stderr}"
        with self.process.stdout_path.open("rb") as output:
            output.seek(self._bytes_read)
            for text in itertools.takewhile(lambda text: text.endswith(b"\n"), output):
                self._bytes_read += len(text)
                line = json.loads(text)
                self._lines[line["id"]].append(line)
        return self._lines[number]

    def idle(self):
        return self.process.running() and all(call.ended() for call in self.calls)

    def kill(self):
        self._killed = True
        self.process.close()


class Client:
    """One SDK's view of one hub."""

    def __init__(self, driver, connection_string, hub, **options):
        self.driver = driver
        self.options = {"connection_string": connection_string, "hub": hub} | options

    def start(self, op, **fields):
        return self.driver.start(op, client=self.options, **fields)

    def hub(self):
        return self.start("hub").result()

    def partition(self, partition):
        return self.start("partition", partition=partition).result()

    def start_send(self, *events, mode="batch", **fields):
        """An event may be given as its body alone."""
        events = [{"body": event} if isinstance(event, str) else event for event in events]
        return self.start("send", events=events, mode=mode, **fields)

    def send(self, *events, **fields):
        return self.start_send(*events, **fields).result()["sent"]

    def listen(self, partition="0", start="earliest", group="$Default", **fields):
        return self.start("receive", partition=partition, start=start, group=group, **fields)

    def receive(self, count, **fields):
        return self.listen(count=count, **fields).all_events()


if __name__ == "__main__":
    become_program(sys.argv[1])

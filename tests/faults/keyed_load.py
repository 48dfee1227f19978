"""Several `braid send` processes fed with numbered events, and the check of what a hub then holds."""

import array
import fcntl
import json
import subprocess
import termios
from collections import defaultdict

KEYS = 50
LINE_BYTES = 256


def line_of(producer, number):
    # Every producer uses every key, so a key's order is that of each producer's events.
    start = f'{{"key":"key-{number * 7 % KEYS}","producer":{producer},"number":{number},"padding":"'
    return start.ljust(LINE_BYTES - 3, "x") + '"}\n'


class KeyedLoad:
    def __init__(self, broker, hub, producers):
        arguments = ["send", hub, "--format", "jsonl", "--key-path", "/key", "--json"]
        self.senders = [broker.spawn(*arguments, stdin=subprocess.PIPE) for _ in range(producers)]
        self.fed = [0] * producers

    def feed(self, count):
        """Gives each producer this many more events."""
        for producer, sender in enumerate(self.senders):
            numbers = range(self.fed[producer], self.fed[producer] + count)
            sender.popen.stdin.write("".join(line_of(producer, number) for number in numbers).encode())
            sender.popen.stdin.flush()
            self.fed[producer] += count

    def taken(self):
        """How many events the producers have read from their pipes."""
        unread = 0
        for sender in self.senders:
            size = array.array("i", [0])
            fcntl.ioctl(sender.popen.stdin, termios.FIONREAD, size)
            unread += size[0]
        return sum(self.fed) - -(-unread // LINE_BYTES)

    def finish(self):
        """Requires that every event was acknowledged."""
        for sender, fed in zip(self.senders, self.fed, strict=True):
            sender.popen.stdin.close()
            assert sender.wait() == 0, sender.stderr
            assert sender.json_lines()[-1]["sent"] == fed

    def check(self, events):
        """Requires every event that was fed exactly once and unchanged, each key in one partition and in order."""
        next_sequence = defaultdict(int)
        homes = {}
        read = defaultdict(list)
        for event in events:
            assert event["sequence"] == next_sequence[event["partition"]]
            next_sequence[event["partition"]] += 1
            assert homes.setdefault(event["key"], event["partition"]) == event["partition"]
            body = json.loads(event["body"])
            assert event["body"] + "\n" == line_of(body["producer"], body["number"])
            read[body["producer"], event["key"]].append(body["number"])
        expected = defaultdict(list)
        for producer, fed in enumerate(self.fed):
            for number in range(fed):
                expected[producer, f"key-{number * 7 % KEYS}"].append(number)
        wrong = [lane for lane in expected.keys() | read.keys() if read[lane] != expected[lane]]
        assert not wrong, f"{len(wrong)} keys differ; (producer, key) {wrong[0]} was read as {read[wrong[0]]}"

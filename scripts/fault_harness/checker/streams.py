"""Whether writers, readers and queries all saw one log, in which each acknowledged event is once and in order."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fault_harness.checker import spans
from fault_harness.checker.anomaly import Anomaly, Kind
from fault_harness.checker.spans import Span
from fault_harness.history import AUDIT, GARBLED, UNTOLD, Finished, Plan, Query, Read, Record, Seek, Write


class Run(NamedTuple):
    partition: int
    sequence: int
    number: int
    events: int

    @property
    def numbers(self) -> Span:
        return self.number, self.number + self.events


@dataclass
class Key:
    """Spans of one key's numbers."""

    sent: defaultdict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))  # By outcome.
    resent: bool = False  # Its writer is not idempotent.
    read: set[Span] = field(default_factory=set)
    # By partition and by sequence less number, which a run's events have in common.
    placed: defaultdict[tuple[int, int], set[Span]] = field(default_factory=lambda: defaultdict(set))

    def runs(self) -> list[Run]:
        """In the order of the log."""
        return sorted(
            Run(partition, first + shift, first, end - first)
            for (partition, shift), seen in self.placed.items()
            for first, end in spans.merged(seen)
        )

    def unordered(self) -> list[Span]:
        """What may be found after later events: writes that were given up, and second copies."""
        return spans.merged(self.sent["unknown"] + [span for span, _ in self.repeats()])

    def repeats(self) -> Iterator[tuple[Span, Run]]:
        numbers_end = 0
        for run in sorted(self.runs(), key=lambda run: run.number):
            if run.number < numbers_end:
                yield (run.number, min(run.numbers[1], numbers_end)), run
            numbers_end = max(numbers_end, run.numbers[1])


class Streams:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.keys: defaultdict[tuple[str, str], Key] = defaultdict(Key)
        self.covered: defaultdict[tuple[str, str, int], list[Span]] = defaultdict(list)  # By reader.
        self.positions: dict[tuple[str, str, int], int] = {}  # By client.
        self.ends: defaultdict[tuple[str, int], int] = defaultdict(int)
        self.found: list[Anomaly] = []
        self.audited = False

    def add(self, record: Record) -> None:
        match record:
            case Write(hub=hub, key=key, number=number, events=count):
                self.keys[hub, key].sent[sys.intern(record.outcome)].append((number, number + count))
                self.keys[hub, key].resent = record.client in self.plan.resending
                if record.sequence != UNTOLD:
                    self._place(hub, key, record.partition, record.sequence, number, count)
            case Read(client, reader, hub, partition, sequence, key, number, count):
                self._see(client, hub, key, [partition, sequence, number, count])
                self._follow(record)
                spans.add(self.covered[reader, hub, partition], sequence, count)
            case Seek(client, hub, partition):
                self.positions.pop((client, hub, partition), None)
            case Finished(driver):
                self.audited = self.audited or driver == AUDIT
            case Query():
                for run in record.runs:
                    self._see(record.client, record.hub, record.key, run)

    def anomalies(self) -> Iterator[Anomaly]:
        yield from self.found
        if not self.audited:
            yield Anomaly(Kind.FAILURE, "the run ended before its audit")
        partitions: defaultdict[tuple[str, int], list[tuple[Run, str]]] = defaultdict(list)
        for (hub, name), key in self.keys.items():
            yield from _check_outcomes(f"{hub}, key {name}", key)
            yield from _check_order(f"{hub}, key {name}", key)
            for run in key.runs():
                partitions[hub, run.partition].append((run, name))
        for (hub, partition), placed in partitions.items():
            yield from _check_positions(f"{hub}/{partition}", placed)
        for (hub, partition), end in self.ends.items():
            yield from self._check_coverage(hub, partition, end)

    def unordered(self, hub: str, key: str) -> list[Span]:
        return self.keys[hub, key].unordered()

    def _place(self, hub: str, key: str, partition: int, sequence: int, number: int, count: int) -> None:
        self.keys[hub, key].placed[partition, sequence - number].add((number, number + count))
        self.ends[hub, partition] = max(self.ends[hub, partition], sequence + count)

    def _see(self, client: str, hub: str, key: str, run: list[int]) -> None:
        partition, sequence, number, count = run
        if number == GARBLED:
            self.found.append(Anomaly(Kind.INVENTED, f"{hub}/{partition}: {client} got a garbled event at {sequence}"))
        else:
            self.keys[hub, key].read.add((number, number + count))
            self._place(hub, key, partition, sequence, number, count)

    def _follow(self, read: Read) -> None:
        place = read.client, read.hub, read.partition
        expected = self.positions.get(place, read.sequence)
        self.positions[place] = read.sequence + read.events
        if read.sequence != expected:
            kind = Kind.SKIPPED if read.sequence > expected else Kind.REORDERED
            detail = f"{read.hub}/{read.partition}: {read.client} got {read.sequence} when {expected} was next"
            self.found.append(Anomaly(kind, detail))

    def _check_coverage(self, hub: str, partition: int, end: int) -> Iterator[Anomaly]:
        retained = (max(0, end - self.plan.kept[hub]), end) if self.audited else (0, 0)
        for gap in spans.outside(spans.merged(self.covered[AUDIT, hub, partition]), retained):
            yield Anomaly(Kind.LOST, f"{hub}/{partition}: sequences {spans.text(gap)} were gone at the end")
        for reader in self.plan.readers[hub]:
            covered = spans.merged(self.covered[reader, hub, partition])
            # A reader that stops short has skipped nothing, and is for the check of progress to name.
            for gap in spans.outside(covered, (0, covered[-1][1] if covered else 0)):
                yield Anomaly(Kind.SKIPPED, f"{hub}/{partition}: {reader} never got sequences {spans.text(gap)}")


def _check_outcomes(title: str, key: Key) -> Iterator[Anomaly]:
    read, refused = spans.merged(key.read), spans.merged(key.sent["refused"])
    sent = spans.merged(itertools.chain(*key.sent.values()))
    for span in spans.merged(key.sent["acknowledged"]):
        for gap in spans.outside(read, span):
            yield Anomaly(Kind.LOST, f"{title}: numbers {spans.text(gap)} were acknowledged, and never read")
    for span in read:
        for part in spans.within(refused, span):
            yield Anomaly(Kind.REFUSED, f"{title}: numbers {spans.text(part)}")
        for part in spans.outside(sent, span):
            yield Anomaly(Kind.INVENTED, f"{title}: numbers {spans.text(part)}")


def _check_order(title: str, key: Key) -> Iterator[Anomaly]:
    for span, run in () if key.resent else key.repeats():
        yield Anomaly(Kind.DUPLICATE, f"{title}: numbers {spans.text(span)}, once at {run.partition}/{run.sequence}")
    runs = key.runs()
    if runs and runs[0].partition != runs[-1].partition:
        yield Anomaly(Kind.REORDERED, f"{title}: it is in partitions {runs[0].partition} and {runs[-1].partition}")
    excused, highest = spans.merged(key.sent["unknown"]), -1  # A write that was given up may arrive late.
    for run in runs:
        for first, _ in spans.outside(excused, run.numbers):
            if first < highest:
                where = f"{run.partition}/{run.sequence + first - run.number}"
                yield Anomaly(Kind.REORDERED, f"{title}: number {first} is at {where}, after number {highest}")
        highest = max(highest, run.numbers[1] - 1)
        excused = spans.merged([*excused, run.numbers])  # A second copy is a duplicate, and not also out of order.


def _check_positions(title: str, placed: list[tuple[Run, str]]) -> Iterator[Anomaly]:
    end, holder = 0, ""
    for run, key in sorted(placed):
        events = f"numbers {spans.text(run.numbers)} of {key}"
        if run.sequence < end:
            yield Anomaly(Kind.CLASH, f"{title}: sequence {run.sequence} is among {events}, and among {holder}")
        end, holder = max((end, holder), (run.sequence + run.events, events))

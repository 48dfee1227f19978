"""Whether each query of a history or a row saw every write that was acknowledged before it."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator

from fault_harness.checker import spans
from fault_harness.checker.anomaly import Anomaly, Kind
from fault_harness.checker.high_water import HighWater
from fault_harness.history import Get, Put, Query, Record, Write


class Histories:
    def __init__(self, unordered: Callable[[str, str], list[spans.Span]]) -> None:
        """`unordered` gives the numbers that may be found after later ones, by hub and key."""
        self.unordered = functools.cache(unordered)
        self.acknowledged: defaultdict[tuple[str, str], list[tuple[float, int, int]]] = defaultdict(list)
        self.queries: list[Query] = []

    def add(self, record: Record) -> None:
        match record:
            case Write(outcome="acknowledged", number=number):
                self.acknowledged[record.hub, record.key].append((record.end, number, number + record.events))
            case Query():
                self.queries.append(record)

    def anomalies(self) -> Iterator[Anomaly]:
        for query in self.queries:
            yield from self._check(query)

    def _check(self, query: Query) -> Iterator[Anomaly]:
        title = f"{query.hub}, key {query.key}: {query.client}'s query at {query.start:.3f}"
        given = [(number, number + count) for _, _, number, count in query.runs]
        in_order = [part for span in given for part in spans.outside(self.unordered(query.hub, query.key), span)]
        if any(before[1] > after[0] for before, after in itertools.pairwise(in_order)):
            yield Anomaly(Kind.REORDERED, f"{title} gave numbers {', '.join(map(spans.text, given))}")
        oldest = 0
        if sum(end - first for first, end in given) >= query.limit:
            if not in_order:
                return
            oldest = min(in_order)[0]
        seen = spans.merged(given)
        writes = self.acknowledged[query.hub, query.key]
        for span in spans.merged((max(first, oldest), end) for time, first, end in writes if time < query.start):
            for gap in spans.outside(seen, span):
                yield Anomaly(Kind.STALE, f"{title} missed numbers {spans.text(gap)}")


class Rows:
    def __init__(self) -> None:
        self.puts: defaultdict[str, list[Put]] = defaultdict(list)
        self.gets: defaultdict[str, list[Get]] = defaultdict(list)

    def add(self, record: Record) -> None:
        match record:
            case Put():
                self.puts[record.row].append(record)
            case Get():
                self.gets[record.row].append(record)

    def anomalies(self) -> Iterator[Anomaly]:
        for row, gets in self.gets.items():
            yield from _check_row(self.puts[row], gets)


def _check_row(puts: list[Put], gets: list[Get]) -> Iterator[Anomaly]:
    """A value is stale if its put ended before another began, and that was acknowledged before the get began."""
    replaced = HighWater((put.end, put.start) for put in puts if put.outcome == "acknowledged")
    refused = {put.value for put in puts if put.outcome == "refused"}
    spells: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    spells[""].append((-math.inf, -math.inf))
    for put in puts:
        if put.outcome != "refused":
            spells[put.value].append((put.start, put.end if put.outcome == "acknowledged" else math.inf))
    ended = {value: HighWater(each) for value, each in spells.items()}
    for get in gets:
        detail = f"{get.row}: {get.client} got {get.value or 'no row'} at {get.start:.3f}"
        if get.value not in ended:
            yield Anomaly(Kind.REFUSED if get.value in refused else Kind.INVENTED, detail)
        elif ended[get.value].before(get.end) < replaced.before(get.start):
            yield Anomaly(Kind.STALE, detail)

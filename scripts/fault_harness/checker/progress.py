"""Whether every client went on after each fault, and every reader reached the end."""

from collections.abc import Iterator

from fault_harness.checker.anomaly import Anomaly, Kind
from fault_harness.history import (
    UNTOLD,
    Checkpoint,
    Commit,
    Faults,
    Plan,
    Put,
    Query,
    Read,
    Record,
    Write,
)


class Progress:
    """After a fault, a caller owes a call that began later and succeeded. A reader owes, in each partition, an event
    past all that was known to be there, since it may have fetched those before. The next fault could mend a client that
    is stuck, so all this is due before then."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.ends = {(hub, partition): 0 for hub in plan.readers for partition in range(plan.partitions)}
        self.reached = {(reader, *place): 0 for place in self.ends for reader in plan.readers[place[0]]}
        self.found: list[Anomaly] = []
        self.slowest = 0.0, ""  # The longest wait, and whose.
        self._expect(None)

    def add(self, record: Record) -> None:
        match record:
            case Faults():
                self.found.extend(self._unpaid())
                self._expect(record)
            case Read(reader=reader, hub=hub, partition=partition):
                end = record.sequence + record.events
                self.ends[hub, partition] = max(self.ends[hub, partition], end)
                if (place := (reader, hub, partition)) in self.reached:
                    self.reached[place] = max(self.reached[place], end)
                    if end > self.readers_owing.get(place, end):
                        del self.readers_owing[place]
                        self._paid(_name(place), record.end)
            case Write(outcome="acknowledged", hub=hub, partition=partition):
                if record.sequence != UNTOLD:
                    self.ends[hub, partition] = max(self.ends[hub, partition], record.sequence + record.events)
                self._answered(record.client, record.start, record.end)
            case Commit(outcome="acknowledged") | Put(outcome="acknowledged") | Query() | Checkpoint():
                self._answered(record.client, record.start, record.end)

    def owing(self) -> list[str]:
        return sorted(self.callers_owing) + [_name(place) for place in self.readers_owing]

    def behind(self, ends: dict[tuple[str, int], int]) -> list[str]:
        return [_name(place) for place, end in self.reached.items() if end < ends[place[1:]]]

    def anomalies(self) -> Iterator[Anomaly]:
        yield from self.found
        yield from self._unpaid()
        for name in self.behind(self.ends):
            yield Anomaly(Kind.STUCK, f"{name} never reached the end")

    def _expect(self, faults: Faults | None) -> None:
        self.faults = faults
        self.callers_owing = set(self.plan.callers)
        self.readers_owing = {place: self.ends[place[1:]] for place in self.reached}

    def _answered(self, client: str, start: float, end: float) -> None:
        if client in self.callers_owing and (not self.faults or start > self.faults.end):
            self.callers_owing.remove(client)
            self._paid(client, end)

    def _paid(self, name: str, time: float) -> None:
        if self.faults:
            wait = time - self.faults.end
            self.slowest = max(self.slowest, (wait, f"{name}, {self._occasion()}"))
            if wait > self.plan.deadline:
                self.found.append(Anomaly(Kind.STUCK, f"{name} took {wait:.0f} s, {self._occasion()}"))

    def _unpaid(self) -> Iterator[Anomaly]:
        for name in self.owing():
            yield Anomaly(Kind.STUCK, f"{name} got nothing done {self._occasion()}")

    def _occasion(self) -> str:
        return f"after {' + '.join(self.faults.kinds)} at {self.faults.end:.3f}" if self.faults else "from the start"


def _name(place: tuple[str, str, int]) -> str:
    return "{} in {}/{}".format(*place)

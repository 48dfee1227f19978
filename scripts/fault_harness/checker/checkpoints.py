"""Whether a group's checkpoints only go forward. No driver resets a group."""

from collections import defaultdict
from collections.abc import Iterator

from fault_harness.checker.anomaly import Anomaly, Kind
from fault_harness.checker.high_water import HighWater
from fault_harness.history import Checkpoint, Commit, Record


class Checkpoints:
    def __init__(self) -> None:
        self.committed: defaultdict[tuple[str, str, int], list[tuple[float, int]]] = defaultdict(list)
        self.held: defaultdict[tuple[str, str, int], list[tuple[float, int]]] = defaultdict(list)

    def add(self, record: Record) -> None:
        match record:
            case Commit(outcome="acknowledged") | Checkpoint():
                place = record.group, record.hub, record.partition
                self.held[place].append((record.start, record.sequence))
                if isinstance(record, Commit):
                    self.committed[place].append((record.end, record.sequence))

    def anomalies(self) -> Iterator[Anomaly]:
        for (group, hub, partition), held in self.held.items():
            committed = HighWater(self.committed[group, hub, partition])
            for start, sequence in held:
                if sequence < committed.before(start):
                    detail = f"at {sequence} after {start:.3f}, though {committed.before(start)} was acknowledged"
                    yield Anomaly(Kind.CHECKPOINT, f"{hub}/{partition}: group {group} was {detail}")

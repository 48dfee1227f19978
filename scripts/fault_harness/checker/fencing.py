"""Whether an owner that was paused past its lease acknowledged anything under its old ownership."""

from collections import defaultdict
from collections.abc import Iterator

from fault_harness.checker.anomaly import Anomaly, Kind
from fault_harness.history import UNTOLD, Queued, Record, Write


class Fencing:
    """A write that began during the pause, and was acknowledged during it, shows that the partition had a new owner.
    The old one knows nothing of that write, so what it stored by itself would not come after it."""

    def __init__(self) -> None:
        self.acknowledged: defaultdict[tuple[str, int], list[tuple[float, float, int]]] = defaultdict(list)
        self.queued: list[Queued] = []

    def add(self, record: Record) -> None:
        match record:
            case Write(outcome="acknowledged", sequence=sequence) if sequence != UNTOLD:
                write = record.start, record.end, sequence + record.events - 1
                self.acknowledged[record.hub, record.partition].append(write)
            case Queued():
                self.queued.append(record)

    def anomalies(self) -> Iterator[Anomaly]:
        for hub, partition, outcome, sequence, paused, woken in self.queued:
            title = f"{hub}/{partition}: the owner that woke at {woken:.3f}"
            meanwhile = [last for start, end, last in self.acknowledged[hub, partition] if paused < start < end < woken]
            if not meanwhile:
                yield Anomaly(Kind.FAILURE, f"{title} was never seen to lose the partition")
            elif outcome == "acknowledged" and sequence <= max(meanwhile):
                yield Anomaly(Kind.UNFENCED, f"{title} acknowledged {sequence}, after another had {max(meanwhile)}")

"""Whether the broker's memory or open files grow. A kill resets both, so only its longest life is judged."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fault_harness.checker.anomaly import Anomaly, Kind
from fault_harness.history import Record, Sample

JUDGED_SECONDS_MIN = 600  # In a shorter life, the caches and the retention are still filling.
MEMORY_ALLOWANCE = 0.05
FILES_ALLOWANCE = 10


class Level(NamedTuple):
    memory: int
    files: int


def level_of(samples: list[Sample]) -> Level:
    """By medians, which the bursts after faults do not move."""
    return Level(*(statistics.median_low(getattr(each, name) for each in samples) for name in Level._fields))


class Growth:
    def __init__(self) -> None:
        self.lives: defaultdict[tuple[int, int], list[Sample]] = defaultdict(list)

    def add(self, record: Record) -> None:
        if isinstance(record, Sample):
            self.lives[record.node, record.life].append(record)

    def longest(self) -> list[Sample]:
        return max(self.lives.values(), key=lambda life: life[-1].end - life[0].end, default=[])

    def seconds(self) -> float:
        life = self.longest()
        return life[-1].end - life[0].end if life else 0

    def judged(self) -> bool:
        return self.seconds() >= JUDGED_SECONDS_MIN

    def levels(self, parts: int) -> list[Level]:
        life = self.longest()
        cuts = [life[len(life) * part // parts : len(life) * (part + 1) // parts] for part in range(parts)]
        return [level_of(samples) for samples in cuts if samples]

    def anomalies(self) -> Iterator[Anomaly]:
        if not self.judged():
            return
        _warming_up, middle, last = self.levels(3)
        if last.memory > middle.memory * (1 + MEMORY_ALLOWANCE):
            yield Anomaly(Kind.GROWTH, f"memory went from {middle.memory >> 20} to {last.memory >> 20} MiB")
        if last.files > middle.files + FILES_ALLOWANCE:
            yield Anomaly(Kind.GROWTH, f"open files went from {middle.files} to {last.files}")

"""The rows of the table: which figures each one compares, and its target."""

from dataclasses import dataclass
from enum import Enum
from statistics import median

from compare_brokers.servers import Braid, Kafka
from compare_brokers.works import TOP_RATE, Results, Sample

MACHINE = "machine"
LIMIT_SHARE = 0.8  # A rate this close to the machine's limit meets its row, whatever the peers do.
BANDWIDTH = ("append", "loopback")
LIMITS = {
    "loopback": "Loopback TCP",
    "append": "Appending to one file, with a sync every 8 MiB",
    "synced_write": "The same, at its best",
    "write": "Appending with no sync, at its best",
    "cold_read": "Reading what is not cached, at its best",
}


class Figure(Enum):
    BYTES = "MB/s", 1e-6, "value"
    EVENTS = "events/s", 1, "value"
    TIME = "ms", 1e3, "value"
    PROCESSOR = "s/GB", 1, "processor"
    CLIENT_PROCESSOR = "s/GB", 1, "client_processor"
    MEMORY = "MB", 1e-6, "memory"

    def __init__(self, unit: str, scale: float, field: str) -> None:
        self.unit, self.scale, self.field = unit, scale, field

    @property
    def is_rate(self) -> bool:
        return self in (Figure.BYTES, Figure.EVENTS)

    def of(self, samples: list[Sample]) -> list[float]:
        return [getattr(sample, self.field) * self.scale for sample in samples]


@dataclass(frozen=True)
class Row:
    tier: str
    title: str
    work: str  # braid's.
    target: float  # Of the ratio: at least this for a rate, and at most this for any other figure.
    figure: Figure = Figure.BYTES
    peer_work: str = ""  # If it is not the same.
    against: str = ""  # One peer, the machine, or braid itself in `peer_work`. By default the best peer.
    limits: tuple[str, ...] = ()

    def is_measured(self, results: Results) -> bool:
        return Braid.name in results.get(self.work, {}) and bool(self.rivals(results))

    def limit(self, results: Results) -> list[Sample]:
        measured = [results[name][MACHINE] for name in self.limits if name in results]
        return min(measured, key=lambda samples: median(self.figure.of(samples)), default=[])

    def rivals(self, results: Results) -> dict[str, list[Sample]]:
        if self.against == MACHINE:
            return {MACHINE: limit} if (limit := self.limit(results)) else {}
        measured = results.get(self.peer_work or self.work, {})
        wanted = [self.against] if self.against else [name for name in measured if name != Braid.name]
        return {name: measured[name] for name in wanted if name in measured}

    def ratio(self, results: Results) -> tuple[float, str]:
        """braid's median over that of its best rival, who is named."""
        medians = {name: median(self.figure.of(samples)) for name, samples in self.rivals(results).items()}
        best = (max if self.figure.is_rate else min)(medians, key=medians.__getitem__)
        return median(self.figure.of(results[self.work][Braid.name])) / medians[best], best

    def verdict(self, results: Results) -> str:
        ratio, _ = self.ratio(results)
        if ratio >= self.target if self.figure.is_rate else ratio <= self.target:
            return "met"
        if limit := self.limit(results):
            share = median(self.figure.of(results[self.work][Braid.name])) / median(self.figure.of(limit))
            if min(share, ratio) >= LIMIT_SHARE:  # A peer that beats the probe shows that the limit is higher.
                return f"met, at {share:.0%} of the limit"
        return "missed"


def processor_rows(tier: str, work: str, kafka_work: str) -> list[Row]:
    return [
        Row(tier, f"Processor time to {title}", f"{work} {name}", target, Figure.PROCESSOR, peer_work, Kafka.name)
        for title, name, target, peer_work in (
            ("take from Kafka's client, index off", "kafka client no index", 0.5, kafka_work),
            ("take from Kafka's client, index on", "kafka client", 1, kafka_work),
            ("give to Kafka's client", "kafka client no index read", 0.5, f"{kafka_work} read"),
        )
    ]


SYNCED, UNSYNCED, ACROSS = "Synced", "Unsynced", "braid synced, Kafka unsynced"
SYNCING, WRITING = ("synced_write", "loopback"), ("write", "loopback")

ROWS = [
    Row(SYNCED, "Produce 100 B, 4 partitions", "synced 100 4", 3, limits=SYNCING),
    Row(SYNCED, "Produce 100 B, 256 partitions", "synced 100 256", 3, limits=SYNCING),
    Row(SYNCED, "Produce 1 KiB, 4 partitions", TOP_RATE, 3, limits=SYNCING),
    Row(SYNCED, "Produce 1 KiB, 256 partitions", "synced 1024 256", 3, limits=SYNCING),
    Row(SYNCED, "Share of the one-file limit, index off", "synced no index", 0.7, against=MACHINE, limits=BANDWIDTH),
    Row(SYNCED, "Share of the one-file limit, index on", TOP_RATE, 0.5, against=MACHINE, limits=BANDWIDTH),
    Row(SYNCED, "1,000 producers, an event at a time", "crowd", 3, Figure.EVENTS),
    Row(SYNCED, "End-to-end p99 at half the best peer's rate", "latency", 0.5, Figure.TIME),
    Row(SYNCED, "Tail readers' p99 during a replay from disk", "tail replay", 2, Figure.TIME, "tail", Braid.name),
    Row(SYNCED, "Cold start to first acknowledgement", "cold start", 0.1, Figure.TIME, against=Kafka.name),
    *processor_rows(SYNCED, "synced", TOP_RATE),
    Row(UNSYNCED, "Produce 100 B", "unsynced 100", 1.5, limits=WRITING),
    Row(UNSYNCED, "Produce 1 KiB", "unsynced 1024", 1.5, limits=WRITING),
    Row(UNSYNCED, "Catch-up read of 100 B from the cache", "unsynced 100 read", 1.5, limits=("loopback",)),
    Row(UNSYNCED, "Catch-up read of 1 KiB from the cache", "unsynced 1024 read", 1.5, limits=("loopback",)),
    Row(UNSYNCED, "Catch-up read of 1 KiB from the disk", "unsynced 1024 disk", 1.5, limits=("cold_read", "loopback")),
    *processor_rows(UNSYNCED, "unsynced", "unsynced 1024"),
    Row(ACROSS, "Produce 1 KiB", TOP_RATE, 1, peer_work="unsynced 1024", against=Kafka.name, limits=SYNCING),
    # The synced Kafka never gives back what it took for 256 partitions, which would flatter braid.
    Row(ACROSS, "Peak memory, 1 KiB", TOP_RATE, 0.1, Figure.MEMORY, "unsynced 1024", Kafka.name),
    Row(ACROSS, "Peak memory, 100 B", "synced 100 4", 0.1, Figure.MEMORY, "unsynced 100", Kafka.name),
]

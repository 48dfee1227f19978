import enum
from typing import NamedTuple


class Kind(enum.StrEnum):
    LOST = "lost write"
    DUPLICATE = "duplicate"
    CLASH = "two events at one position"
    REORDERED = "reordering"
    REFUSED = "read of a refused write"
    INVENTED = "read of what was never sent"
    SKIPPED = "skipped events"
    CHECKPOINT = "checkpoint went back"
    STALE = "stale query"
    UNFENCED = "acknowledged by a former owner"
    STUCK = "no progress"
    GROWTH = "growth"
    FAILURE = "failure"


class Anomaly(NamedTuple):
    kind: Kind
    detail: str

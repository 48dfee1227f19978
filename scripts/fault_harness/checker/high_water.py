import bisect
import itertools
from collections.abc import Iterable


class HighWater:
    """The highest value that had been reached by each time."""

    def __init__(self, times_and_values: Iterable[tuple[float, float]]) -> None:
        points = sorted(times_and_values)
        self.times = [time for time, _ in points]
        self.highest = list(itertools.accumulate((value for _, value in points), max))

    def before(self, time: float) -> float:
        index = bisect.bisect_left(self.times, time)
        return self.highest[index - 1] if index else float("-inf")

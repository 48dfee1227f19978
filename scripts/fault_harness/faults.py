"""The order in which a seed brings faults. The faults themselves are in single/ and cluster/."""

import abc
import contextlib
import random
import time
from collections.abc import Sequence

from fault_harness.history import Faults

Fault = contextlib.AbstractContextManager[None]


class Injector(abc.ABC):
    def __init__(self, seed: int, opening: Sequence[list[str]]) -> None:
        """Every run begins with the `opening` occasions, in any order."""
        self.random = random.Random(seed)
        self.opening = self.random.sample(opening, len(opening))

    def inject(self, kills: bool) -> Faults:
        """Begins some faults one after another, and returns once they are undone, in the reverse order."""
        opening = bool(self.opening)
        kinds = self.opening.pop() if opening else self.choose(kills)
        seconds = self.seconds(kinds, opening)
        start = time.monotonic()
        with contextlib.ExitStack() as undo:
            for kind in kinds:
                undo.enter_context(self.fault(kind, opening))
                until = time.monotonic() + seconds / len(kinds)
                while time.monotonic() < until:
                    self.keep_up()
                    time.sleep(0.05)
        self.finish()
        return Faults(kinds, start, time.monotonic())

    @abc.abstractmethod
    def choose(self, kills: bool) -> list[str]: ...

    @abc.abstractmethod
    def seconds(self, kinds: list[str], opening: bool) -> float: ...

    @abc.abstractmethod
    def fault(self, kind: str, opening: bool) -> Fault: ...

    @abc.abstractmethod
    def keep_up(self) -> None:
        """Called often while the faults last."""

    @abc.abstractmethod
    def finish(self) -> None:
        """Called once all are undone. What they ended is running again when it returns."""

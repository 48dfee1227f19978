"""What a run needs of the thing that it tests: one broker, or a cluster."""

from collections.abc import Sequence
from typing import Protocol

from fault_harness.broker import Broker
from fault_harness.faults import Injector


class Subject(Protocol):
    @property
    def brokers(self) -> Sequence[Broker]: ...

    @property
    def addresses(self) -> list[dict[str, str]]:
        """Where clients reach each broker, by listener."""

    @property
    def injector(self) -> Injector: ...

    def start(self) -> None: ...

    def unsettled(self) -> list[str]:
        """The parts that have yet to recover."""

    def crash(self, tampering: bool) -> None:
        """Ends every broker, before the audit. With `tampering`, it leaves nothing that would mend damage."""

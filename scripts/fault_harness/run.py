"""One run: clients under faults, and then an audit of what is left."""

import contextlib
import http.client
import json
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fault_harness import workload
from fault_harness.broker import REAL_TIMERS, Broker
from fault_harness.disks import Disk, MemoryDisk, RealDisk
from fault_harness.errors import HarnessError
from fault_harness.faults import Injector
from fault_harness.history import AUDIT, Failure, Finished
from fault_harness.proxy import Proxy
from fault_harness.recorder import DriverProcess, Recorder

HISTORY = "history.jsonl"
WITHOUT_KILLS = 0.3, 0.85  # This part of a run, so that a leak has time to show.
CALM_SECONDS = 1.5  # At most, between the clients' recovery and the next fault.


@dataclass(frozen=True)
class Options:
    binary: Path  # braid-soak-driver is beside it.
    directory: Path  # Empty. The history and the logs are left in it.
    seed: int
    seconds: float
    rate: float = 65_000  # Bulk events a second.
    deadline: float = 120
    real_disk: bool = False
    faults: bool = True


def run(options: Options, tamper: Callable[[Path], None] | None = None) -> Path:
    """Returns the history. `tamper` gets the data directory before the audit, while the broker is down."""
    with contextlib.ExitStack() as stack:
        plan = workload.plan(options.deadline)
        recorder = stack.enter_context(contextlib.closing(Recorder(options.directory / HISTORY, plan)))
        conductor = Conductor(options, recorder, stack)
        try:
            conductor.drive()
            conductor.audit(tamper)
        except (HarnessError, OSError, http.client.HTTPException) as error:
            recorder.record(Failure("harness", str(error)))
    return options.directory / HISTORY


class Conductor:
    def __init__(self, options: Options, recorder: Recorder, stack: contextlib.ExitStack) -> None:
        self.options = options
        self.recorder = recorder
        self.stack = stack
        self.drivers: list[DriverProcess] = []
        self.native_driver = options.binary.with_name("braid-soak-driver")
        for program in (options.binary, self.native_driver, options.binary.with_name(REAL_TIMERS)):
            if not program.is_file():
                raise HarnessError(f"{program} is missing: run scripts/build braid-soak-driver")
        disk: Disk = (RealDisk if options.real_disk else MemoryDisk)(options.directory / "disk")
        stack.callback(disk.close)
        self.broker = Broker(options.binary, options.directory, disk, options.deadline)
        stack.callback(self.broker.close)
        self.proxy = Proxy(self.broker.ports)
        stack.callback(self.proxy.close)
        self.broker.configure(self.proxy.addresses)

    def drive(self) -> None:
        self.broker.start()
        self._start_sampling()
        start = time.monotonic()
        self._start_native("native", self.options.seed, self.options.rate)
        for protocol in ("amqp", "kafka", "http"):
            self._start_python(protocol)
        self._await(self.recorder.owing, "to begin")
        injector = Injector(self.broker, self.proxy, self.options.seed)
        while self.options.faults and (injector.opening or time.monotonic() < start + self.options.seconds):
            if not injector.opening:
                time.sleep(injector.random.uniform(0, CALM_SECONDS))
            share = (time.monotonic() - start) / self.options.seconds
            self.recorder.record(injector.inject(kills=not WITHOUT_KILLS[0] < share < WITHOUT_KILLS[1]))
            self._await(self.recorder.owing, "to go on")
        for driver in self.drivers:
            driver.finish()
        self._await(
            lambda: [each.name for each in self.drivers if not self.recorder.has_finished(each.name)], "to finish"
        )
        self._await(lambda: self.recorder.behind(self.broker.ends()), "to reach the end")

    def audit(self, tamper: Callable[[Path], None] | None) -> None:
        while self.drivers:
            self.drivers.pop().close()
        if tamper:
            self.broker.stop()  # After a kill, the journal would mend the newest damage.
            tamper(self.broker.disk.seen_from_outside / "data")
        else:
            self.broker.kill()
        self.broker.start()
        self._start_native(f"native-{AUDIT}")
        self._start_python(AUDIT)
        self._await(lambda: [each.name for each in self.drivers if not each.has_ended()], "to end")
        self.recorder.record(Finished(AUDIT))
        self.broker.stop()

    def _start_native(self, name: str, *arguments: object) -> None:
        self._start(name, [self.native_driver, self.proxy.addresses["native"], *arguments])

    def _start_python(self, name: str) -> None:
        module = [sys.executable, "-m", "fault_harness.drivers"]
        self._start(name, [*module, name, self.options.seed, json.dumps(self.proxy.addresses)])

    def _start(self, name: str, command: list[object]) -> None:
        driver = DriverProcess(name, [str(word) for word in command], self.recorder, self.options.directory)
        self.stack.callback(driver.close)
        self.drivers.append(driver)

    def _start_sampling(self) -> None:
        ended = threading.Event()

        def sample() -> None:
            while not ended.wait(0.5):
                if taken := self.broker.sample():
                    self.recorder.record(taken)

        thread = threading.Thread(target=sample)
        thread.start()
        self.stack.callback(thread.join)
        self.stack.callback(ended.set)

    def _await(self, awaited: Callable[[], list[str]], what: str) -> None:
        deadline = time.monotonic() + self.options.deadline
        while names := awaited():
            self.broker.require_running()
            for driver in self.drivers:
                driver.has_ended()  # Raises if it crashed.
            if time.monotonic() > deadline:
                raise HarnessError(f"waited {self.options.deadline:g} s for {', '.join(names)} {what}")
            time.sleep(0.05)

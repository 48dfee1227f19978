"""A broker's process. It has the same addresses and data directory each time that it starts."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

from fault_harness import api, workload
from fault_harness.errors import HarnessError
from fault_harness.history import Sample
from fault_harness.options import Options
from fault_harness.waiting import wait_for

LISTENERS = ("native", "http", "amqp", "kafka", "blob")
DIES_WITH_HARNESS = ["setpriv", "--pdeathsig", "KILL"]


def plain_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(("BRAID_", "AWS_"))}


class Broker:
    """The owner sets `wrapper`, a command to run it under, and `variables`, before it is started."""

    def __init__(self, options: Options, name: str, data: Path, addresses: dict[str, str], number: int = 0) -> None:
        self.binary = options.binary
        self.deadline = options.deadline
        self.name = name
        self.data = data
        self.addresses = addresses
        self.number = number
        self.log, self.config, self.ready = (options.directory / f"{name}.{kind}" for kind in ("log", "yaml", "ready"))
        self.wrapper: list[str] = []
        self.variables: dict[str, str] = {}
        self.process: subprocess.Popen[bytes] | None = None
        self.life = 0

    def configure(self, settings: workload.Settings) -> None:
        self.config.write_text(json.dumps(settings, indent=1))

    def start(self) -> None:
        self.launch()
        self.await_ready()

    def launch(self) -> None:
        self.ready.unlink(missing_ok=True)
        command = [*self.wrapper, str(self.binary), "serve", "--data", str(self.data)]
        command += ["--ready-file", str(self.ready), "--config", str(self.config)]
        self.life += 1
        with self.log.open("a") as log:
            print(f"-- start {self.life}, at {time.monotonic():.3f}", file=log, flush=True)
            # In its own session, so that Ctrl-C reaches only the harness.
            self.process = subprocess.Popen(
                command, env=plain_environment() | self.variables, stdout=log, stderr=log, start_new_session=True
            )

    def await_ready(self) -> None:
        def ready() -> bool:
            self.require_running()
            return self.ready.exists()

        wait_for(ready, f"{self.name} to be ready", self.deadline)

    def require_running(self) -> None:
        if self.process and self.process.poll() is not None:
            status = self.process.returncode
            raise HarnessError(f"{self.name} ended by itself, with status {status}:\n{self._last_words()}")

    def pause(self) -> None:
        """Returns once every thread has stopped."""
        assert self.process
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self) -> None:
        assert self.process
        self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self.require_running()
        self._end(signal.SIGKILL)

    def stop(self) -> None:
        if status := self._end(signal.SIGTERM):
            raise HarnessError(f"{self.name} stopped with status {status}:\n{self._last_words()}")

    def close(self) -> None:
        self._end(signal.SIGKILL)

    def call(self, method: str, path: str, body: object = None) -> api.Answer | None:
        return api.call(self.addresses["http"], self.deadline, method, path, body)

    def partitions(self, hub: str) -> list[dict[str, int]]:
        answer = self.call("GET", f"/hubs/{hub}")
        if not (answer and answer.ok):
            raise HarnessError(f"{self.name} did not show the hub {hub}: {answer}")
        return list(answer.body["partitions"])

    def ends(self) -> dict[tuple[str, int], int]:
        """The next sequence in each partition of the streams."""
        return {(hub, each["id"]): each["next"] for hub in workload.GROUPS for each in self.partitions(hub)}

    def sample(self) -> Sample | None:
        """None unless it is running. Its memory is what it has allocated, without mapped files."""
        life, process = self.life, self.process
        if process is None:
            return None
        try:
            status = Path(f"/proc/{process.pid}/status").read_text()
            memory = sum(int(status.split(f"{name}:")[1].split()[0]) << 10 for name in ("RssAnon", "VmSwap"))
            return Sample(life, memory, len(os.listdir(f"/proc/{process.pid}/fd")), time.monotonic(), self.number)
        except (OSError, IndexError):
            return None

    def _end(self, number: int) -> int:
        process, self.process = self.process, None
        if process is None:
            return 0
        process.send_signal(number)
        try:
            return process.wait(self.deadline)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()

    def _last_words(self) -> str:
        return self.log.read_text(errors="replace")[-3000:]

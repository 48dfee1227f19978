"""The broker under test, with a wall clock of its own. It has the same ports and data each time that it starts."""

import contextlib
import email.utils
import http.client
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from fault_harness import workload
from fault_harness.disks import Disk
from fault_harness.errors import HarnessError
from fault_harness.history import Sample
from fault_harness.proxy import HOST

LISTENERS = ("native", "http", "amqp", "kafka", "blob")
REAL_TIMERS = "braid-real-timers.so"  # Beside the binary. See native/real_timers.cc.
SANITIZER_OPTIONS = "verify_asan_link_order=0"  # AddressSanitizer would refuse to come after the preloaded libraries.


def plain_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("BRAID_")}


def find_faketime() -> Path:
    for folder in ("lib/*", "lib", "lib64"):
        for library in Path("/usr").glob(f"{folder}/faketime/libfaketimeMT.so.1"):
            return library
    raise HarnessError("libfaketime is missing: run scripts/install-dependencies --test")


class Broker:
    def __init__(self, binary: Path, directory: Path, disk: Disk, deadline: float) -> None:
        self.binary = binary
        self.directory = directory
        self.disk = disk
        self.deadline = deadline
        self.log = directory / "broker.log"
        self.preload = f"{binary.with_name(REAL_TIMERS)}:{find_faketime()}"
        self.process: subprocess.Popen[bytes] | None = None
        self.life = 0
        self.set_clock(0)
        # Bound and never listening, so that nothing else gets the ports while the broker is down.
        self._reserved = {name: socket.socket() for name in LISTENERS}
        for each in self._reserved.values():
            each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            each.bind((HOST, 0))
        self.ports: dict[str, int] = {name: each.getsockname()[1] for name, each in self._reserved.items()}

    def configure(self, advertised: dict[str, str]) -> None:
        settings = json.loads(json.dumps(workload.SETTINGS))
        settings |= {name: {"bind": port, "advertise": advertised[name]} for name, port in self.ports.items()}
        settings["kafka"]["join_delay"] = "100ms"
        settings["storage"]["disk_reserve"] = f"{self.disk.reserve}B"
        (self.directory / "braid.yaml").write_text(json.dumps(settings, indent=1))

    def start(self) -> None:
        ready = self.directory / "ready.json"
        ready.unlink(missing_ok=True)
        faked = {
            "LD_PRELOAD": self.preload,
            "FAKETIME_TIMESTAMP_FILE": self.directory / "clock",
            "FAKETIME_CACHE_DURATION": 1,
            "FAKETIME_DONT_FAKE_MONOTONIC": 1,
            "FAKETIME_FORCE_MONOTONIC_FIX": 0,
            "NO_FAKE_STAT": 1,
            "ASAN_OPTIONS": f"{SANITIZER_OPTIONS} {os.environ.get('ASAN_OPTIONS', '')}",
        }
        command = [*self.disk.wrapper, "setpriv", "--pdeathsig", "KILL", "env"]
        command += [f"{name}={value}" for name, value in faked.items()]
        command += [str(self.binary), "serve", "--data", str(self.disk.data), "--ready-file", str(ready)]
        command += ["--config", str(self.directory / "braid.yaml")]
        self.life += 1
        started = time.monotonic()
        with self.log.open("a") as log:
            print(f"-- start {self.life}, at {started:.3f}", file=log, flush=True)
            # In its own session, so that Ctrl-C reaches only the harness.
            self.process = subprocess.Popen(
                command, env=plain_environment(), stdout=log, stderr=log, start_new_session=True
            )
        while not ready.exists():
            self.require_running()
            if time.monotonic() > started + self.deadline:
                raise HarnessError(f"the broker was not ready after {self.deadline:g} s")
            time.sleep(0.01)

    def require_running(self) -> None:
        if self.process and self.process.poll() is not None:
            raise HarnessError(
                f"the broker ended by itself, with status {self.process.returncode}:\n{self._last_words()}"
            )

    def signal(self, number: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(number)

    def kill(self) -> None:
        self.require_running()
        self._end(signal.SIGKILL)

    def stop(self) -> None:
        if status := self._end(signal.SIGTERM):
            raise HarnessError(f"the broker stopped with status {status}:\n{self._last_words()}")

    def close(self) -> None:
        self._end(signal.SIGKILL)
        for each in self._reserved.values():
            each.close()

    def set_clock(self, seconds_ahead: int) -> None:
        """It takes effect within a second or two."""
        self.seconds_ahead = seconds_ahead
        (self.directory / "clock.new").write_text(f"{seconds_ahead:+d}\n")
        (self.directory / "clock.new").replace(self.directory / "clock")

    def clock(self) -> float:
        """As it tells it in the Date of a Blob reply."""
        with contextlib.closing(self._connect("blob")) as connection:
            connection.request("GET", "/any/checkpoints?restype=container")
            return email.utils.parsedate_to_datetime(connection.getresponse().headers["Date"]).timestamp()

    def refuses_writes(self) -> bool:
        """For lack of space. It is asked to delete a row that no client has."""
        with contextlib.closing(self._connect("http")) as connection:
            connection.request("DELETE", f"/api/v1/hubs/{workload.TABLE}/rows?key=probe")
            return connection.getresponse().status == http.HTTPStatus.INSUFFICIENT_STORAGE

    def ends(self) -> dict[tuple[str, int], int]:
        """The next sequence in each partition of the streams."""
        ends = {}
        with contextlib.closing(self._connect("http")) as connection:
            for hub in workload.GROUPS:
                connection.request("GET", f"/api/v1/hubs/{hub}")
                for number, partition in enumerate(json.load(connection.getresponse())["partitions"]):
                    ends[hub, number] = partition["next"]
        return ends

    def sample(self) -> Sample | None:
        """None unless it is running. Its memory is what it has allocated, without mapped files."""
        life, process = self.life, self.process
        if process is None:
            return None
        try:
            status = Path(f"/proc/{process.pid}/status").read_text()
            memory = sum(int(status.split(f"{name}:")[1].split()[0]) << 10 for name in ("RssAnon", "VmSwap"))
            return Sample(life, memory, len(os.listdir(f"/proc/{process.pid}/fd")), time.monotonic())
        except (OSError, IndexError):
            return None

    def _connect(self, listener: str) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(HOST, self.ports[listener], timeout=self.deadline)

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
        finally:
            for name in ("faketime_shm", "sem.faketime_sem"):  # libfaketime removes these only at a clean exit.
                Path(f"/dev/shm/{name}_{process.pid}").unlink(missing_ok=True)

    def _last_words(self) -> str:
        return self.log.read_text(errors="replace")[-3000:]

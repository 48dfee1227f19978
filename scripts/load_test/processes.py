"""The programs that a load test runs. Each is bounded in time, and ends with the `with` block that started it."""

import contextlib
import ctypes
import http.client
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RUN_SECONDS_MAX = 1800
START_SECONDS_MAX = 120
IDLE_SHARE = 0.03  # Of a core.


class LoadTestError(Exception):
    pass


@dataclass(frozen=True)
class Setup:
    binary: Path
    directory: Path  # Empty, and on the disk that is being measured.
    scale: float
    repeats: int

    def scaled(self, amount: float, least: int = 1) -> int:
        return max(least, round(amount * self.scale))

    def probe(self, *arguments: object) -> float:
        with running(self.binary.with_name("braid-probe"), *arguments) as process:
            return float(output_of(process))

    def spawn_key_probe(self, *arguments: object) -> contextlib.AbstractContextManager[subprocess.Popen[str]]:
        return running(self.binary.with_name("braid-key-probe"), *arguments)

    def key_probe(self, *arguments: object) -> Any:
        with self.spawn_key_probe(*arguments) as process:
            return json.loads(output_of(process))


@contextlib.contextmanager
def running(
    *command: object, stderr: int = subprocess.PIPE, variables: dict[str, str] | None = None
) -> Iterator[subprocess.Popen[str]]:
    # Without the caller's BRAID_* variables, so that what is measured is the defaults, on loopback.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("BRAID_", "AWS_"))}
    environment |= variables or {}
    words = [str(word) for word in command]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, env=environment, text=True, stdin=pipe, stdout=pipe, stderr=stderr) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(process: subprocess.Popen[str], text: str = "") -> str:
    output, messages = process.communicate(text, timeout=RUN_SECONDS_MAX)
    if process.returncode != 0:
        raise LoadTestError(f"{process.args!r} exited {process.returncode}:\n{output}{messages}")
    return output


def processor_seconds(process: subprocess.Popen[str]) -> float:
    """Used so far by all its threads, in the kernel too."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) != 0:
        raise LoadTestError(f"{process.args!r} has ended")
    return time.clock_gettime(clock.value)


def call(
    connection: http.client.HTTPConnection, method: str, path: str, body: bytes | None = None
) -> http.client.HTTPResponse:
    """A request to the HTTP API that must succeed."""
    connection.request(method, f"/api/v1{path}", body)
    response = connection.getresponse()
    if response.status not in (http.HTTPStatus.OK, http.HTTPStatus.CREATED):
        raise LoadTestError(f"{method} {path} gave {response.status}: {response.read(1000).decode(errors='replace')}")
    return response


class Broker:
    """A broker with the default settings but for `options`, in a new directory that is removed afterwards."""

    def __init__(self, setup: Setup, *options: object, variables: dict[str, str] | None = None) -> None:
        self.setup = setup
        self.options = options
        self.variables = variables
        self.binary = setup.binary
        self.directory = Path(tempfile.mkdtemp(dir=setup.directory))
        self.address = ""
        self.http_address = ""
        self.amqp_address = ""
        self.kafka_address = ""
        self.connection_string = ""
        self.cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Broker":
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self.start()
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()
        shutil.rmtree(self.directory)

    def start(self) -> float:
        """Returns the seconds until it was ready. A later start has the same native port."""
        ready, log = self.directory / "ready.json", self.directory / "log"
        ready.unlink(missing_ok=True)
        ports = (
            ["--native-bind", self.address, "--http-bind", "127.0.0.1:0", "--amqp-bind", "127.0.0.1:0"]
            + ["--kafka-bind", "127.0.0.1:0", "--blob-bind", "127.0.0.1:0"]
            if self.address
            else ["--free-ports"]
        )
        command = [self.binary, "serve", "--data", self.directory / "data", "--ready-file", ready, *ports]
        started = time.monotonic()
        with log.open("w") as messages:
            process = running(*command, *self.options, stderr=messages.fileno(), variables=self.variables)
            self.process = self.cleanup.enter_context(process)
        while not ready.exists():
            if self.process.poll() is not None or time.monotonic() - started > START_SECONDS_MAX:
                raise LoadTestError(f"the broker did not start:\n{self.messages()}")
            time.sleep(0.002)
        seconds = time.monotonic() - started
        addresses = json.loads(ready.read_text())
        self.address, self.http_address, self.amqp_address = addresses["native"], addresses["http"], addresses["amqp"]
        self.kafka_address, self.connection_string = addresses["kafka"], addresses["connection_string"]
        return seconds

    def stop(self) -> None:
        self.process.terminate()
        if self.process.wait(START_SECONDS_MAX) != 0:
            raise LoadTestError(f"the broker did not stop cleanly:\n{self.messages()}")

    def messages(self) -> str:
        return (self.directory / "log").read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def spawn(self, *arguments: object) -> contextlib.AbstractContextManager[subprocess.Popen[str]]:
        return running(self.binary, *arguments, "--broker", self.address, "--json")

    def run(self, *arguments: object) -> Any:
        with self.spawn(*arguments) as process:
            return json.loads(output_of(process) or "null")

    def spawn_key_probe(
        self, command: str, *arguments: object
    ) -> contextlib.AbstractContextManager[subprocess.Popen[str]]:
        return self.setup.spawn_key_probe(command, self.address, *arguments)

    def key_probe(self, command: str, *arguments: object) -> Any:
        return self.setup.key_probe(command, self.address, *arguments)

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection(self.http_address, timeout=START_SECONDS_MAX))

    def get(self, path: str) -> Any:
        with self.connect() as connection:
            return json.load(call(connection, "GET", path))

    def post(self, path: str, body: object) -> Any:
        with self.connect() as connection:
            return json.load(call(connection, "POST", path, json.dumps(body).encode()))

    def partitions(self, hub: str) -> Any:
        """Not by the command `hub show`, which would also have the broker measure the shards."""
        return self.get(f"/hubs/{hub}")["partitions"]

    def events_stored(self, hub: str) -> int:
        return sum(partition["next"] for partition in self.partitions(hub))

    def bytes_unindexed(self, hub: str) -> float:
        partitions = [each for each in self.partitions(hub) if each["next"]]
        return float(sum(each["bytes"] * (1 - each["indexed"] / each["next"]) for each in partitions))

    def await_idle(self) -> None:
        """Until a second passes with almost no work, so that a load's compactions are over, and its files synced."""
        for _ in range(RUN_SECONDS_MAX):
            before = self.processor_seconds()
            time.sleep(1)
            if self.processor_seconds() - before <= IDLE_SHARE:
                subprocess.run(["sync", "--file-system", self.directory], check=True)
                return
        raise LoadTestError("the broker never became idle")

    def processor_seconds(self) -> float:
        if self.process.poll() is not None:
            raise LoadTestError(f"the broker has ended:\n{self.messages()}")
        return processor_seconds(self.process)

    def bytes_read(self) -> int:
        """By this process so far, whether from the disk or the page cache."""
        return int(Path(f"/proc/{self.process.pid}/io").read_text().partition("rchar:")[2].split()[0])

    def resident_bytes(self) -> int:
        return self._status_bytes("VmRSS")

    def peak_resident_bytes(self) -> int:
        return self._status_bytes("VmHWM")

    def _status_bytes(self, field: str) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        if f"{field}:" not in status:
            raise LoadTestError(f"the broker has ended:\n{self.messages()}")
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024

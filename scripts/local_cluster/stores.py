"""A real etcd and a real MinIO. Each keeps its address and its data when it is started again."""

import contextlib
import http.client
import os
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from local_cluster.programs import StartError, free_addresses, program

BUCKET = "events"
START_SECONDS_MAX = 60


class Server:
    """`wrapper` is a command to run it under. With `health` empty, it is up once it takes connections."""

    def __init__(self, name: str, directory: Path, address: str, health: str, wrapper: Sequence[str]) -> None:
        self.name = name
        self.data = directory / name
        self.log = directory / f"{name}.log"
        self.address = address
        self.health = health
        self.wrapper = wrapper
        self.arguments: list[str] = []
        self.env: dict[str, str] = {}
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        command = [*self.wrapper, "setpriv", "--pdeathsig", "KILL", program(self.name), *self.arguments]
        with self.log.open("a") as log:
            # In its own session, so that Ctrl-C reaches only its starter, which stops the nodes first.
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | self.env, start_new_session=True
            )
        deadline = time.monotonic() + START_SECONDS_MAX
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise StartError(f"{self.name} did not start:\n{self.log.read_text(errors='replace')[-3000:]}")
            time.sleep(0.02)

    def signal(self, number: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(number)

    def kill(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()
            process.wait()

    def _answers(self) -> bool:
        with contextlib.suppress(OSError, http.client.HTTPException):
            if not self.health:
                host, port = self.address.rsplit(":", 1)
                socket.create_connection((host, int(port)), timeout=2).close()
                return True
            with contextlib.closing(http.client.HTTPConnection(self.address, timeout=2)) as connection:
                connection.request("GET", self.health)
                return connection.getresponse().status == http.HTTPStatus.OK
        return False


class Etcd(Server):
    def __init__(self, directory: Path, address: str = "", wrapper: Sequence[str] = (), tls: bool = False) -> None:
        """With `tls`, the caller adds the certificate to `arguments`."""
        free, peers = free_addresses(2)
        super().__init__("etcd", directory, address or free, "" if tls else "/health", wrapper)
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.arguments = [
            f"--data-dir={self.data}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls=http://{peers}",
            # It is alone, so an election has nobody to wait for.
            "--heartbeat-interval=20",
            "--election-timeout=200",
        ]


class Minio(Server):
    def __init__(self, directory: Path, address: str = "", wrapper: Sequence[str] = (), tls: bool = False) -> None:
        """With `tls`, the caller puts public.crt and private.key in `certificates`."""
        health = "" if tls else "/minio/health/cluster"
        super().__init__("minio", directory, address or free_addresses(1)[0], health, wrapper)
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.certificates = directory / "minio-certificates"
        self.user, self.secret = "braid", secrets.token_hex(16)
        (self.data / BUCKET).mkdir(parents=True, exist_ok=True)
        self.arguments = ["server", f"--address={self.address}", f"--certs-dir={self.certificates}", str(self.data)]
        self.env = {
            "MINIO_ROOT_USER": self.user,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }


@dataclass(frozen=True)
class Stores:
    etcd: Etcd
    minio: Minio

    def variables(self, prefix: str = "braid") -> dict[str, str]:
        """With BRAID_CLUSTER_NODE_ID, these make a broker a node of the cluster that has this prefix."""
        return {
            "BRAID_CLUSTER_ETCD_ENDPOINTS": self.etcd.url,
            "BRAID_CLUSTER_ETCD_PREFIX": prefix,
            "BRAID_CLUSTER_BUCKET_ENDPOINT": self.minio.url,
            "BRAID_CLUSTER_BUCKET_NAME": BUCKET,
            "BRAID_CLUSTER_BUCKET_PREFIX": prefix,
            "AWS_ACCESS_KEY_ID": self.minio.user,
            "AWS_SECRET_ACCESS_KEY": self.minio.secret,
        }

    @contextlib.contextmanager
    def running(self) -> Iterator["Stores"]:
        with contextlib.ExitStack() as stack:
            for server in (self.etcd, self.minio):
                stack.callback(server.kill)
                server.start()
            yield self


def running_stores(directory: Path) -> contextlib.AbstractContextManager[Stores]:
    """On free ports of the loopback."""
    return Stores(Etcd(directory), Minio(directory)).running()

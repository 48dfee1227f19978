"""A real etcd and a real MinIO on free ports, and nodes that use them."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

from support.waiting import TIMEOUT, wait_until

# Where scripts/install-dependencies puts them.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "braid"
PLACES = f"{CACHE}/etcd-server/usr/bin:{CACHE}/minio/bin"
BUCKET = "events"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def answers(url):
    with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=TIMEOUT):
        return True
    return False


@contextlib.contextmanager
def running(name, *arguments, log, health, env=None):
    program = shutil.which(name, path=PLACES) or shutil.which(name)
    assert program, f"{name} is missing: run scripts/install-dependencies --test"
    with log.open("w") as output:
        process = subprocess.Popen([program, *arguments], stdout=output, stderr=output, env=os.environ | (env or {}))
    try:
        wait_until(lambda: process.poll() is not None or answers(health), f"{name} to start")
        assert process.poll() is None, log.read_text()
        yield
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def stores(directory):
    """Gives the variables that make a broker a node of a cluster on them."""
    etcd, peers, minio = (f"http://{free_address()}" for _ in range(3))
    user, secret = "tester", secrets.token_hex(16)
    (directory / "minio" / BUCKET).mkdir(parents=True)
    with (
        running(
            "etcd",
            f"--data-dir={directory}/etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peers}",
            log=directory / "etcd.log",
            health=f"{etcd}/health",
        ),
        running(
            "minio",
            "server",
            f"--address={minio.removeprefix('http://')}",
            f"--certs-dir={directory}/certificates",
            directory / "minio",
            log=directory / "minio.log",
            health=f"{minio}/minio/health/cluster",
            env={"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": secret, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"},
        ),
    ):
        yield {
            "BRAID_CLUSTER_ETCD_ENDPOINTS": etcd,
            "BRAID_CLUSTER_BUCKET_ENDPOINT": minio,
            "BRAID_CLUSTER_BUCKET_NAME": BUCKET,
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": secret,
        }

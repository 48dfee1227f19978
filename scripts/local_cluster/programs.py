"""Finding the servers that scripts and tests start, and addresses for them."""

import os
import shutil
import socket
from pathlib import Path

# Where scripts/install-dependencies puts them.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "braid"
INSTALLED = f"{CACHE}/prometheus/usr/bin:{CACHE}/etcd-server/usr/bin:{CACHE}/etcd-client/usr/bin:{CACHE}/minio/bin"


class StartError(Exception):
    pass


def program(name: str) -> str:
    path = shutil.which(name, path=INSTALLED) or shutil.which(name)
    if path is None:
        raise StartError(f"{name} is missing: run scripts/install-dependencies --test")
    return path


def free_addresses(count: int) -> list[str]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{held.getsockname()[1]}" for held in sockets]
    for held in sockets:
        held.close()
    return addresses

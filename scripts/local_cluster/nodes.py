"""The brokers of scripts/cluster."""

import json
import os
import subprocess
import time
from pathlib import Path

from local_cluster.programs import StartError
from local_cluster.stores import START_SECONDS_MAX, Stores

FIRST_PORTS = {"native": 7400, "cluster": 7401, "http": 5300, "amqp": 5672, "kafka": 9092, "blob": 10000}
PORT_STEP = 10


class Node:
    """Node 1 has a broker's usual ports, and each later one has them PORT_STEP higher."""

    def __init__(self, binary: Path, directory: Path, stores: Stores, number: int, free_ports: bool) -> None:
        self.number = number
        self.log = directory / f"node-{number}.log"
        self.ready_file = directory / f"node-{number}.json"
        self.addresses: dict[str, str] = {}
        ports = [f"--{name}-bind={port + PORT_STEP * (number - 1)}" for name, port in FIRST_PORTS.items()]
        command = ["setpriv", "--pdeathsig", "KILL", str(binary), "serve", "--host=127.0.0.1"]
        command += [f"--cluster-node-id={number}", f"--data={directory}/node-{number}"]
        command += [f"--ready-file={self.ready_file}", *(["--free-ports"] if free_ports else ports)]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        self.ready_file.unlink(missing_ok=True)
        with self.log.open("w") as log:
            # In its own session, so that Ctrl-C reaches only its starter.
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=inherited | stores.variables(), start_new_session=True
            )

    def await_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS_MAX
        while not self.ready_file.exists():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise StartError(f"node {self.number} did not start:\n{self.last_messages()}")
            time.sleep(0.02)
        self.addresses = json.loads(self.ready_file.read_text())

    def last_messages(self) -> str:
        return self.log.read_text(errors="replace")[-3000:].rstrip()

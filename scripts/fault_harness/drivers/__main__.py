"""PROTOCOL SEED NODES: runs a protocol's clients. A line of input finishes the writers, and its end the rest."""

import functools
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable

from fault_harness.drivers import http_clients
from fault_harness.drivers.events import Client, Driver, record
from fault_harness.history import AUDIT, Failure, Finished
from fault_harness.workload import PARTITIONS

Roles = dict[str, Callable[[Client], None]]


def roles_of(protocol: str) -> tuple[Roles, Roles]:
    """The writers, and the rest. Each SDK is slow to import, and is loaded only by its own process."""
    if protocol == "amqp":
        from fault_harness.drivers import amqp_clients

        return {"mixed": amqp_clients.write}, {
            f"member-{each + 1}": functools.partial(amqp_clients.consume, each) for each in range(PARTITIONS)
        }
    if protocol == "kafka":
        from fault_harness.drivers import kafka_clients

        return {"mixed": kafka_clients.write}, {"member-1": kafka_clients.consume, "member-2": kafka_clients.consume}
    return {"mixed": http_clients.write, "rows": http_clients.use_rows}, {
        "member-1": http_clients.consume,
        "member-2": http_clients.consume,
        "reader": http_clients.follow,
        "checkpoints": http_clients.watch_checkpoints,
    }


def play(role: Callable[[Client], None], client: Client) -> None:
    try:
        role(client)
    except Exception:
        record(Failure(client.name, traceback.format_exc()))


def main(protocol: str, seed: int, driver: Driver) -> None:
    if protocol == AUDIT:
        play(http_clients.audit, Client(AUDIT, driver, seed))
        return
    writers, others = roles_of(protocol)
    threads = {
        name: threading.Thread(target=play, args=(role, Client(f"{protocol}-{name}", driver, seed, node)))
        for node, (name, role) in enumerate((writers | others | {"query": http_clients.query}).items(), seed)
    }
    for thread in threads.values():
        thread.start()
    if sys.stdin.readline():
        driver.finishing.set()
        for name in writers:
            threads[name].join()
        record(Finished(protocol))
        sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Driver(json.loads(sys.argv[3])))

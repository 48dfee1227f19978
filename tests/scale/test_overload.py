"""Clients that offer, or ask for, far more than the broker's memory. They are slowed, and nothing is lost."""

import select
import socket
from collections import Counter
from pathlib import Path

import pytest

from scale.clients import (
    PROTOCOLS,
    HttpClient,
    KafkaClient,
    NativeClient,
    RestClient,
    ShutAmqpClient,
    all_at_once,
    bodies_in,
    check_health,
)
from scale.memory import KIB, SMALL, budget, check_memory
from support.waiting import wait_until
from support.wire import Wire

pytestmark = pytest.mark.slow
LARGE = b"0123456789abcdef" * 200 * KIB


@pytest.fixture
def narrow_sockets(monkeypatch):
    """Or the kernel would hold megabytes for each client that does not read, in place of the broker."""

    def connect(address, timeout, _source=None):
        link = socket.socket()
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KIB)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 4 * KIB)
        link.settimeout(timeout)
        link.connect(address)
        return link

    monkeypatch.setattr(socket, "create_connection", connect)


def thread_work(broker):
    """Clock ticks, by the name of the thread."""
    work = Counter()
    for stat in Path(f"/proc/{broker.pid}/task").glob("*/stat"):
        name, _, rest = stat.read_text().partition("(")[2].rpartition(") ")
        work[name] += sum(map(int, rest.split()[11:13]))
    return work


def finish_while_healthy(broker, futures):
    wait_until(lambda: check_health(broker) or all(future.done() for future in futures), "the clients", timeout=300)
    return [future.result() for future in futures]


def wait_until_held_up(broker):
    """Until the broker has done all that it can for clients that do not read."""
    seen = []

    def at_rest():
        threads = Path(f"/proc/{broker.pid}/task").glob("*/stat")
        seen.append(all(stat.read_text().rpartition(") ")[2].startswith("S") for stat in threads))
        return seen[-3:] == [True] * 3

    wait_until(at_rest, "the broker to come to rest")


def check_others_are_served(broker, keep, hub):
    check_health(broker)
    assert "braid_ready 1" in broker.request("GET", "/metrics").body
    assert broker.api.get("/hubs")["hubs"]
    for protocol in PROTOCOLS:
        producer = keep(protocol(broker, hub, 1))
        producer.send(b"meanwhile")
        producer.expect_stored()


@pytest.mark.parametrize("protocol", [*PROTOCOLS, RestClient])
def test_producers_faster_than_the_disk_are_slowed_and_lose_nothing(start_small, keep, protocol):
    slow_disk = ["strace", "-Df", "--seccomp-bpf", "-o/dev/null", "-etrace=fdatasync"]
    broker = start_small(wrapper=[*slow_disk, "-einject=fdatasync:delay_exit=30ms"])
    partitions, sends, bodies = 4, 10, [bytes([letter]) * 64 * KIB for letter in b"abcdefgh"]
    admin = keep(Wire(broker.address))
    hub = admin.call("hub.create", name="flood", partition_count=partitions)
    clients = [keep(protocol(broker, hub, number % partitions)) for number in range(100)]
    offered = len(clients) * sends * sum(map(len, bodies))
    allowed = budget(SMALL, hubs=1, partitions=partitions, connections=102, busy=101, stored=offered)
    assert offered > 1.5 * allowed

    def flood(client):
        for _ in range(sends):
            client.send(*bodies)
        for _ in range(sends):
            client.expect_stored()

    finish_while_healthy(broker, all_at_once(clients, flood))
    for partition in range(partitions):
        assert list(bodies_in(admin, hub, partition)) == bodies * (sends * len(clients) // partitions)
    check_memory(broker, allowed)


def test_producers_faster_than_the_index_are_slowed_and_lose_nothing(start_small):
    events, broker = 1_500_000, start_small("--keys-lag-bytes-max", "1MiB")
    load = "--events", events, "--size", 32, "--keys", events, "--producers", 16
    bench = broker.spawn("bench", "--hub", "keyed", *load, "--json")
    lags = []

    def look():
        check_health(broker)
        lags.extend(hub["index_lag"] for hub in broker.api.get("/hubs", detail=True)["hubs"])
        return not bench.running()

    wait_until(look, "the bench to end", timeout=300)
    assert bench.wait() == 0, "it fails if an event is lost, repeated, out of order or damaged"
    assert bench.json_lines()[0]["index"]["events"] == events
    assert 0 < max(lags) < events / 4
    check_memory(broker, budget(SMALL, hubs=1, partitions=4, connections=20, busy=17, clients=64))


def hub_of_one_large_event(broker, keep):
    hub = keep(Wire(broker.address)).call("hub.create", name="large", partition_count=2)
    producer = keep(HttpClient(broker, hub, 0))
    producer.send(LARGE)
    producer.expect_stored()
    return hub


@pytest.mark.parametrize("protocol", [*PROTOCOLS, ShutAmqpClient])
def test_readers_that_do_not_read_stay_in_the_budget_and_get_all_later(start_small, keep, narrow_sockets, protocol):
    broker = start_small()
    hub = hub_of_one_large_event(broker, keep)
    clients = [keep(protocol(broker, hub, 0)) for _ in range(120)]
    allowed = budget(SMALL, hubs=1, partitions=2, connections=130)
    assert len(clients) * len(LARGE) > 1.5 * allowed

    for client in clients:
        client.ask_for(0)
    wait_until_held_up(broker)
    check_others_are_served(broker, keep, hub)
    assert all(finish_while_healthy(broker, all_at_once(clients, lambda client: LARGE in client.hear())))
    check_memory(broker, allowed)


@pytest.mark.parametrize("protocol", [*PROTOCOLS, ShutAmqpClient])
def test_readers_that_never_read_are_dropped_so_that_others_can(start_small, keep, narrow_sockets, protocol):
    broker = start_small(stall_timeout="2s")
    hub = hub_of_one_large_event(broker, keep)
    for _ in range(5):  # Their replies are more than limits.reply_memory has room for.
        keep(protocol(broker, hub, 0)).ask_for(0)
    wait_until_held_up(broker)
    reader = keep(NativeClient(broker, hub, 0))
    reader.ask_for(0)
    assert LARGE in reader.hear()


def test_opening_a_window_frame_by_frame_does_not_keep_memory_that_others_wait_for(start_small, keep):
    broker = start_small(stall_timeout="2s")
    hub = hub_of_one_large_event(broker, keep)
    slow = [keep(ShutAmqpClient(broker, hub, 0)) for _ in range(5)]
    for client in slow:
        client.ask_for(0)
    wait_until_held_up(broker)
    keep(NativeClient(broker, hub, 0)).ask_for(0)
    with pytest.raises(ConnectionError):
        for frames in range(2, 40):  # Too few for the message.
            for client in slow:
                client.allow(frames)
            while ready := select.select([client.link.socket for client in slow], [], [], 0.4)[0]:
                if not all(each.recv(2**20) for each in ready):
                    raise ConnectionResetError


@pytest.mark.parametrize(("protocol", "hubs"), [(NativeClient, 1), (HttpClient, 1), (KafkaClient, 3)])
def test_large_answers_that_nobody_reads_stay_in_the_budget(start_small, keep, narrow_sockets, protocol, hubs):
    width = 16_384
    broker = start_small("--limits-partitions-max", width)
    admin = keep(Wire(broker.address))
    hub, *_ = [admin.call("hub.create", name=f"wide-{number}", partition_count=width) for number in range(hubs)]
    first, *clients = [keep(protocol(broker, hub, 0)) for _ in range(300)]
    first.ask_for_partitions()
    answer = first.hear()
    allowed = budget(SMALL, hubs=hubs, partitions=hubs * width, connections=310)
    assert len(clients) * len(answer) > allowed

    for client in clients:
        client.ask_for_partitions()
    wait_until_held_up(broker)
    check_others_are_served(broker, keep, admin.call("hub.create", name="other", partition_count=2))
    # Kafka's answer lists the new hub too, if it was made after that.
    heard = all_at_once(clients, lambda client: len(client.hear()) >= len(answer))
    assert all(finish_while_healthy(broker, heard))
    check_memory(broker, allowed)


def test_huge_rest_batches_are_parsed_off_the_network_threads_and_in_the_budget(start_small, keep):
    broker, events = start_small(), 400_000
    hub = keep(Wire(broker.address)).call("hub.create", name="rest", partition_count=1)
    clients = [keep(RestClient(broker, hub, 0)) for _ in range(8)]

    def send(client):
        client.send(*[b"x"] * events)
        client.expect_stored()

    finish_while_healthy(broker, all_at_once(clients, send))
    assert broker.events_written("rest") == len(clients) * events
    work = thread_work(broker)
    assert work["braid-parse"] > work["braid-io"]
    check_memory(broker, budget(SMALL, hubs=1, partitions=1, connections=10, busy=8))

"""A disk that is really full: a small tmpfs, in a mount namespace that only these tests can see."""

import errno
import subprocess
from pathlib import Path

import pytest

CONFIG = """
storage: {segment_bytes: 256KiB}
hubs: [{name: kept, partitions: 2}, {name: filler, partitions: 2}]
"""
KEPT = [f"event {number}" for number in range(100)]


class SmallDisk:
    def __init__(self, holder, mount_point):
        self.data = mount_point / "data"
        self.wrapper = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        self.ballast = Path(f"/proc/{holder.pid}/root{mount_point}/ballast")

    def fill(self):
        """Takes every free byte, as another program might, whatever the broker's reserve."""
        with self.ballast.open("ab", buffering=0) as ballast, pytest.raises(OSError) as failure:
            for _ in range(1024):
                ballast.write(bytes(64 << 10))
        assert failure.value.errno == errno.ENOSPC


@pytest.fixture
def disk(tmp_path):
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    script = 'mount -t tmpfs -o size=32m tmpfs "$1" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", mount_point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n", "these tests need user namespaces: try `unshare -rm true`"
        yield SmallDisk(holder, mount_point)


@pytest.fixture
def broker(disk, start_broker):
    broker = start_broker(config=CONFIG, data=disk.data, wrapper=disk.wrapper)
    broker.run("send", "kept", "--key", "k", input="\n".join(KEPT))
    return broker


def bodies(broker, hub):
    return [event["body"] for event in broker.run("read", hub, "--json").json_lines()]


def numbered_lines(count):
    return [f"{number:<999}x" for number in range(count)]


def send_until_refused(broker, lines):
    result = broker.run("send", "filler", "--key", "k", "--broker-timeout", "2s", input="\n".join(lines), status=1)
    assert "disk is full" in result.stderr


def test_a_disk_filled_by_events_refuses_writes_serves_reads_and_recovers_when_a_hub_is_deleted(broker):
    lines = numbered_lines(40_000)
    send_until_refused(broker, lines)
    stored = bodies(broker, "filler")
    assert len(stored) > 20_000
    assert stored == lines[: len(stored)]
    assert bodies(broker, "kept") == KEPT
    assert broker.run("consume", "kept", "--group", "g", "--count", 10).stdout.count("\n") == 10

    broker.run("hub", "delete", "filler", "--yes")
    broker.run("send", "kept", "--key", "k", input="\n".join(lines[:10_000]))
    broker.kill()
    assert bodies(broker.start(), "kept") == KEPT + lines[:10_000]


def test_a_producer_waits_out_a_disk_filled_by_others(broker, disk, tmp_path):
    disk.fill()
    lines = numbered_lines(3000)
    send_until_refused(broker, lines)
    assert broker.request("GET", "/health").status == 200
    assert bodies(broker, "kept") == KEPT

    (tmp_path / "lines").write_text("\n".join(lines))
    sender = broker.spawn("send", "kept", "lines", "--key", "k")
    send_until_refused(broker, lines)
    assert sender.running()
    disk.ballast.unlink()
    assert sender.wait() == 0
    broker.kill()
    assert bodies(broker.start(), "kept") == KEPT + lines


@pytest.mark.parametrize("ending", [None, "stop", "kill"])
def test_with_not_one_byte_free_a_hub_can_be_deleted_to_make_room(broker, disk, ending):
    broker.run("send", "filler", input="\n".join(numbered_lines(10_000)))
    disk.fill()
    if ending:
        getattr(broker, ending)()
        disk.fill()
        broker.start()
    assert bodies(broker, "kept") == KEPT
    broker.run("hub", "delete", "filler", "--yes")
    broker.run("send", "kept", "--key", "k", input="more")
    assert bodies(broker, "kept") == [*KEPT, "more"]


def test_a_table_whose_key_store_meets_a_full_disk_comes_back_whole(broker, disk):
    broker.run("hub", "create", "rows", "--table")
    broker.run("send", "rows", "--key", "k", input="row")
    disk.fill()
    broker.stop()
    disk.fill()  # The catalog's WAL has gone.
    broker.start()
    assert broker.request("GET", "/health").status == 503
    assert "key store" in broker.run("query", "rows", "--key", "k", "--broker-timeout", "1s", status=1).stderr
    assert bodies(broker, "rows") == ["row"]
    disk.ballast.unlink()
    assert broker.run("query", "rows", "--key", "k", "--json").json()["body"] == "row"
    assert broker.request("GET", "/health").status == 200

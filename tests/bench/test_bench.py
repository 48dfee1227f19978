"""`braid bench` against a real broker, at sizes too small to say anything of speed."""

import signal
from collections import Counter

import pytest

from support.waiting import wait_until


def hub_names(broker):
    return [hub["name"] for hub in broker.run("hub", "list", "--json").json_lines()]


def faults(result):
    return result["lost"], result["duplicated"], result["reordered"], result["damaged"]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--producers 3 --consumers 2 --skew 1.2",
        "--keys 0 --size 16 --consumers 9",
        "--one-at-a-time --producers 2 --durability buffered",
        "--rate 5000 --partitions 64",
    ],
)
def test_every_mode_sends_reads_back_and_cleans_up(broker, options):
    result = broker.run("bench", "--events", 1001, "--json", *options.split()).json()
    assert (result["events"], result["read"]["events"]) == (1001, 1001)
    assert faults(result) == (0, 0, 0, 0)
    assert result["read"]["mode"] == ("alongside" if "--consumers" in options else "catch_up")
    assert result["bytes_per_second"] == pytest.approx(result["events_per_second"] * result["size"], rel=0.05)
    latency = result["latency_ms"]
    assert 0 < latency["p50"] <= latency["p99"] <= latency["p999"] <= latency["max"]
    assert hub_names(broker) == []


def test_a_named_hub_is_made_and_kept_and_others_events_are_ignored(broker):
    arguments = ["bench", "--hub", "trial", "--events", 2000, "--size", 20, "--keys", 10, "--skew", 1]
    assert "0 lost, 0 duplicated, 0 reordered" in broker.run(*arguments).stdout
    keys = Counter(event["key"] for event in broker.run("read", "trial", "--json").json_lines())
    assert (len(keys), keys.total(), keys.most_common(1)[0][0]) == (10, 2000, "key-0")

    both = [broker.spawn(*arguments, "--rate", 4000, "--consumers", count, "--json") for count in (0, 1)]
    for bench in both:
        assert bench.wait() == 0
        assert bench.json_lines()[0]["read"]["events"] == 2000
    assert broker.events_written("trial") == 6000
    assert "exists, durable with 4 partitions" in broker.run(*arguments, "--partitions", 8, status=1).stderr


def test_a_run_waits_for_the_index_unless_there_is_none(broker):
    result = broker.run("bench", "--hub", "on", "--events", 50_000, "--size", 20, "--json").json()
    assert result["index"]["seconds"] >= result["seconds"]
    assert sum(each["indexed"] for each in broker.run("hub", "show", "on", "--json").json()["partitions"]) == 50_000
    assert "with its index on" in broker.run("bench", "--hub", "on", "--no-index", status=1).stderr

    assert broker.run("bench", "--hub", "off", "--no-index", "--events", 10, "--json").json()["index"] is None
    assert broker.run("hub", "show", "off", "--json").json()["index"] is False


def test_latency_counts_from_when_a_send_was_due(broker):
    # All are due at once and go one by one, so the last has waited for the whole run.
    result = broker.run("bench", "--events", 200, "--rate", 10**9, "--one-at-a-time", "--json").json()
    timed_from_sending = broker.run("bench", "--events", 200, "--one-at-a-time", "--json").json()
    assert result["latency_ms"]["max"] > result["seconds"] * 1000 / 2
    assert timed_from_sending["latency_ms"]["p50"] < timed_from_sending["seconds"] * 1000 / 50


def test_a_rate_is_not_exceeded(broker):
    assert broker.run("bench", "--events", 51, "--rate", 100, "--producers", 2, "--json").json()["seconds"] >= 0.5


def test_events_that_are_gone_are_reported_and_exit_1(start_broker):
    broker = start_broker(
        config="storage: {segment_bytes: 64KiB}\nhubs: [{name: h, partitions: 1, retention_bytes: 1KB}]"
    )
    bench = broker.spawn("bench", "--hub", "h", "--events", 20_000, "--rate", 4000, "--json")
    wait_until(lambda: broker.events_written("h") > 200, "a whole segment")
    bench.pause()
    wait_until(lambda: broker.run("hub", "show", "h", "--json").json()["partitions"][0]["first"], "retention")
    bench.resume()
    assert bench.wait() == 1
    (result,) = bench.json_lines()
    assert result["lost"] == 20_000 - result["read"]["events"] > 0
    assert "retention" in bench.stderr


def test_an_interrupted_or_failed_run_deletes_its_hub(broker):
    bench = broker.spawn("bench", "--rate", 1, "--events", 1000, "--consumers", 1)
    wait_until(lambda: hub_names(broker), "the temporary hub")
    assert bench.stop(signal.SIGINT) == 1
    assert "limits.event_bytes_max" in broker.run("bench", "--size", "3MiB", status=1).stderr
    assert hub_names(broker) == []


@pytest.mark.parametrize("options", ["--size 15", "--events 0", "--producers 0", "--skew 1 --keys 0", "--hub a/b"])
def test_wrong_usage_names_the_option(broker, options):
    assert options.split()[0] in broker.run("bench", *options.split(), status=2).stderr

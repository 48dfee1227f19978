"""Hot keys as a user meets them: through the real binary, `keys top` and `hub show`."""

import contextlib
import json

import pytest

from support.waiting import wait_until
from support.wire import QUERY, Cursor, Wire, page_events, query_body


def top(broker, hub, *options):
    return broker.run("keys", "top", hub, "--json", *options).json_lines()


def show(broker, hub):
    return broker.run("hub", "show", hub, "--json").json()


def send_keys(broker, hub, keys):
    broker.run("send", hub, "--key-path", "/k", input="".join(f'{{"k":"{key}"}}\n' for key in keys))


def skewed(rng, events=100_000):
    keys = ["busy"] * (events * 3 // 10) + [f"k{rng.randrange(100_000)}" for _ in range(events * 7 // 10)]
    rng.shuffle(keys)
    return keys


@contextlib.contextmanager
def reader(broker, hub):
    """Gives a function that queries a key many times, pipelined on one connection, and returns the last bodies."""
    with contextlib.closing(Wire(broker.address)) as wire:
        hub_id = wire.call("hub.show", hub=hub)["id"]

        def read(key, times=1):
            requests = [wire.send(QUERY, query_body(hub_id, key.encode())) for _ in range(times)]
            pages = [page_events(wire.reply(request)) for request in requests]
            return [body for _, body, _ in pages[-1]]

        yield read


def test_a_key_with_30_percent_of_the_writes_is_named_with_its_partition_and_a_cure(broker, rng):
    broker.run("hub", "create", "orders", "--key-path", "/k")
    send_keys(broker, "orders", skewed(rng))
    home = broker.run("query", "orders", "--key", "busy", "--limit", 1, "--json").json()["partition"]

    first, *others = top(broker, "orders")
    assert (first["key"], first["partition"], first["class"], first["copies"]) == ("busy", home, "hot_write", 0)
    assert first["share"] == pytest.approx(0.3, abs=0.02)
    assert first["rate"] > 100 and first["bytes_in"] > 10 * first["events_in"]
    assert {key["class"] for key in others} == {"ordinary"}
    assert max(key["share"] for key in others) < 0.005
    assert top(broker, "orders", "--partition", home)[0]["share"] == pytest.approx(0.3 / 0.475, abs=0.03)
    assert "busy" not in [key["key"] for key in top(broker, "orders", "--partition", (home + 1) % 4)]

    largest = top(broker, "orders", "--by", "bytes")[0]
    assert (largest["key"], largest["class"], largest["events"]) == ("busy", "hot_write", 30_000)
    assert top(broker, "orders")[0]["bytes"] == largest["bytes"]

    shown = show(broker, "orders")
    assert [partition["id"] for partition in shown["partitions"] if partition["hot"]] == [home]
    assert [key["key"] for key in shown["hot_keys"]] == ["busy"]
    text = broker.run("hub", "show", "orders").stdout
    assert "--key-path /k --key-path /FIELD" in text and "order only within each composite key" in text


def test_a_hot_key_ages_out_after_it_stops(start_broker, rng):
    broker = start_broker("--heat-half-life", "200ms", "--heat-hot-writes", 10)
    broker.run("hub", "create", "orders", "--no-index")
    watch = broker.spawn("keys", "top", "orders", "--watch", "--interval", "100ms", "--json")

    def seen_hot():
        send_keys(broker, "orders", skewed(rng, 5000))
        return [key for key in watch.json_lines() if key["class"] == "hot_write"]

    hot = wait_until(seen_hot, "the watch to show a hot key")[-1]
    assert (hot["key"], hot["bytes"]) == ("busy", None)
    wait_until(lambda: not top(broker, "orders"), "every key to age out")
    shown = show(broker, "orders")
    assert shown["hot_keys"] == [] and not any(partition["hot"] for partition in shown["partitions"])
    assert len({key["time"] for key in watch.json_lines()}) > 1
    assert watch.stop() == 0


@pytest.mark.parametrize("keys", [8, 100_000])
def test_a_uniform_load_shows_no_hot_key(broker, rng, keys):
    broker.run("hub", "create", "orders")
    send_keys(broker, "orders", (rng.randrange(keys) for _ in range(50_000)))
    assert {key["class"] for key in top(broker, "orders")} == {"ordinary"}
    assert show(broker, "orders")["hot_keys"] == []


@pytest.mark.parametrize("kind", [["--table"], []], ids=["table", "history"])
@pytest.mark.standalone("it counts one node's copies")
def test_a_hammered_key_is_served_from_a_copy_for_each_thread_and_is_never_stale(start_broker, kind):
    broker = start_broker("--threads", 5)
    broker.run("hub", "create", "users", *kind)
    broker.run("send", "users", "--key", "star", input="0\n")
    with reader(broker, "users") as read:
        for _ in range(100):
            read("star")
        for version in range(1, 11):
            read("star", 300)
            broker.run("send", "users", "--key", "star", input=f"{version}\n")
            assert read("star")[-1] == str(version).encode()
        read("nobody")

    star, nobody = top(broker, "users", "--by", "reads")
    assert (star["key"], star["class"], star["copies"]) == ("star", "hot_read", 5)
    assert (nobody["class"], nobody["copies"], nobody["events_out"]) == ("ordinary", 0, 0)
    assert star["events_out"] >= star["rate"] > 0
    served = sum(star["copy_reads"])
    assert served >= 3000 and star["store_reads"] < 30
    assert star["copy_reads"] == pytest.approx([served / 5] * 5, rel=0.1)
    (hot,) = show(broker, "users")["hot_keys"]
    assert hot["class"] == "hot_read" and "5 copies serve" in hot["advice"]


def test_a_key_that_is_hot_both_ways_has_the_class_of_each_ranking(start_broker):
    broker = start_broker("--heat-copies", 0)
    broker.run("hub", "create", "users", "--table")
    broker.run("send", "users", "--key", "star", input="row\n" * 20_000)
    with reader(broker, "users") as read:
        assert read("star", 500) == [b"row"]
    assert top(broker, "users")[0]["class"] == "hot_write"
    assert [(key["class"], key["copies"]) for key in top(broker, "users", "--by", "reads")] == [("hot_read", 0)]
    write, read = show(broker, "users")["hot_keys"]
    assert "new table" in write["advice"] and "heat.copies" in read["advice"]


def test_copies_outlast_neither_the_index_nor_the_hub(broker):
    for body in ("first", "second"):
        broker.run("hub", "create", "log")
        broker.run("send", "log", "--key", "star", input=f"{body}\n")
        with reader(broker, "log") as read:
            assert read("star", 200) == read("star", 200) == [body.encode()]
            broker.run("hub", "update", "log", "--no-index")
            assert top(broker, "log", "--by", "reads")[0]["copies"] == 0
            broker.run("send", "log", "--key", "star", input="unseen\n")
            broker.run("hub", "update", "log", "--index")
            assert read("star", 200) == [body.encode(), b"unseen"]
        broker.run("hub", "delete", "log", "--yes")


def test_consumers_count_for_their_partition_and_for_no_key(broker):
    broker.run("hub", "create", "orders")
    broker.run("send", "orders", "--partition", 2, input="event\n" * 20_000)
    broker.run("read", "orders")
    shown = show(broker, "orders")
    assert [(each["hot"], each["events_in"] > 0, each["bytes_out"] > 0) for each in shown["partitions"]] == [
        (partition == 2,) * 3 for partition in range(4)
    ]
    assert shown["hot_keys"] == top(broker, "orders") == top(broker, "orders", "--by", "reads") == []


def test_with_tracking_off_only_sizes_are_ranked(start_broker):
    broker = start_broker("--heat-track", "false")
    broker.run("hub", "create", "orders")
    broker.run("send", "orders", "--key", "busy", input="event\n" * 2000)
    with reader(broker, "orders") as read:
        read("nobody", 200)
    assert "heat.track is false" in broker.run("keys", "top", "orders", status=1).stderr
    assert [key["class"] for key in top(broker, "orders", "--by", "bytes")] == ["ordinary"]
    assert show(broker, "orders")["hot_keys"] == []


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--heat-track", "perhaps", "neither true nor false"),
        ("--heat-half-life", "0s", "out of range: use 100ms to 1h"),
        ("--heat-hot-share", "0.1", "such as 10%"),
        ("--heat-hot-share", "101%", "use 1% to 100%"),
        ("--heat-hot-reads", "0", "out of range: use 1 to"),
        ("--heat-copies", "5000", "use 0 to 1024, or auto"),
        ("--heat-copy-memory", "1KB", "use 64 KiB to"),
    ],
)
def test_a_bad_setting_is_refused_with_what_is_allowed(braid, flag, value, words):
    result = braid.run("serve", "--free-ports", flag, value, status=None)
    assert result.status != 0 and flag in result.stderr and words in result.stderr


@pytest.mark.standalone("it counts one node's copies")
def test_copies_are_served_while_their_shard_throttles_other_keys(broker):
    broker.run("hub", "create", "users", "--table", "--throughput", 400)
    broker.run("send", "users", "--key", "star", input="row\n")
    with contextlib.closing(Wire(broker.address)) as wire:
        hub_id = wire.call("hub.show", hub="users")["id"]

        def statuses(*keys):
            reply, found = Cursor(wire.request(QUERY, query_body(hub_id, *keys))), []
            for _ in range(*reply.unpack(">H")):
                status, size = reply.unpack(">HI")
                body = reply.take(size)
                found.append(json.loads(body)["name"] if status else f"charge {int.from_bytes(body[:4])}")
            return found

        wait_until(lambda: statuses(*[b"star"] * 20) == ["charge 0"] * 20, "the key to have copies")
        others = [str(key).encode() for key in range(900)]

        def throttled_reply():
            found = statuses(*others, b"star")
            return found if "throttled" in found else None

        assert wait_until(throttled_reply, "the shard to throttle")[-1] == "charge 0"


@pytest.mark.standalone("it counts one node's copies")
def test_a_copied_home_sees_each_post_of_a_stored_once_author_who_is_listed_first(broker):
    broker.run("feed", "create", "social", "--fanout-max", 2)
    broker.run("feed", "follow", "social", input="ann,star\nbob,star\ncat,star\nann,bob\n")
    with reader(broker, "social") as read:
        for _ in range(100):
            read("ann")
        for posts, author in enumerate(["star", "bob", "star", "star"], 1):
            broker.run("feed", "post", "social", "--author", author, input="hello\n")
            assert len(read("ann")) == len(read("ann", 50)) == posts
        broker.run("feed", "unfollow", "social", input="ann,bob\n")
        assert len(read("ann")) == 3

    (home,) = top(broker, "social", "--by", "reads")
    assert (home["key"], home["class"]) == ("ann", "hot_read") and sum(home["copy_reads"]) >= 200
    star, *others = top(broker, "social")
    assert (star["key"], star["class"], star["fanout"]) == ("star", "hot_write", 3)
    assert sorted(key["key"] for key in others if key["key"][0] != " ") == ["ann", "bob", "cat"]
    assert "stored once" in show(broker, "social")["hot_keys"][0]["advice"]


def test_idle_authors_do_not_hide_a_key_that_is_hot_by_its_rate(broker):
    broker.run("feed", "create", "social", "--fanout-max", 1)
    edges = [f"{viewer},star{number}" for number in range(12) for viewer in ("ann", "bob")]
    edges += [f"collector,author{number}" for number in range(3000)]
    broker.run("feed", "follow", "social", input="\n".join(edges))
    wait_until(lambda: top(broker, "social")[0]["key"] == "collector", "the busy viewer to top the list")
    assert [(key["class"], key["fanout"]) for key in top(broker, "social")[:2]] == [
        ("hot_write", None),
        ("hot_write", 2),
    ]
    assert broker.run("hub", "show", "social").stdout.count("with 2 followers") == 12

    broker.run("feed", "post", "social", "--author", "star0", input="hello")
    largest = broker.run("keys", "top", "social", "--by", "bytes", "--limit", 10_000, "--json").json_lines()
    assert [key["class"] for key in largest if key["key"] == "star0"] == ["hot_write"]

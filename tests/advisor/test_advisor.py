"""`braid keys test` through the real binary."""

import json
import re
from collections import Counter

import pytest

EVENTS = 4000


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def key_path_options(paths):
    return [word for path in paths for word in ("--key-path", path)]


def advise(braid, events, *paths, partitions=4):
    """By key path, best first."""
    result = braid.run(
        "keys", "test", "--json", "--partitions", partitions, *key_path_options(paths), input=as_lines(events)
    )
    return {line["key_path"]: line for line in result.json_lines()}


def user(rng):
    return f"user-{rng.randrange(800)}"


@pytest.mark.parametrize(
    ("value", "verdict", "words"),
    [
        (lambda rng, i: user(rng), "good", "spread well"),
        (lambda rng, i: 2013, "bad", "constant, always '2013'"),
        (lambda rng, i: i % 2 == 0, "bad", "boolean (true or false) in 4,000 events"),
        (lambda rng, i: ["true", "false"][i % 2], "bad", "two values, 'true' and 'false'"),
        (lambda rng, i: {"id": i}, "bad", "an object in 4,000 events, so a hub would refuse 100%"),
        (lambda rng, i: [i], "bad", "only strings and numbers"),
        (lambda rng, i: f"{i:>2049}", "bad", "over the limit of 2 KiB"),
        (lambda rng, i: i % 3, "bad", "3 values, too few for 4 partitions"),
        (lambda rng, i: i % 16, "risky", "16 values, too few to rely on"),
        (lambda rng, i: user(rng) if i % 5 < 2 else "whale", "bad", "dominates: 'whale' has 60%"),
        (lambda rng, i: user(rng) if i % 5 else "whale", "risky", "dominates: 'whale' has 20%"),
        (lambda rng, i: user(rng) if i % 20 else "N/A", "good", "'N/A' may stand for a missing value"),
        (
            lambda rng, i: f"user-{i % 800}" if i else "USER-7 ",
            "good",
            "'user-7' differs from another value only in case",
        ),
        (lambda rng, i: f"id-{i}", "risky", "orders nothing"),
        (lambda rng, i: f"hour-{i // 100}", "risky", "long stretches"),
        (lambda rng, i: f"burst-{i // 3}", "good", "spread well"),
        (lambda rng, i: user(rng) if i % 1000 else None, "good", "empty in 4 events, so a hub would refuse 0.1%"),
        (lambda rng, i: user(rng) if i % 20 else "", "risky", "refuse 5%"),
        (lambda rng, i: user(rng) if i % 2 else None, "bad", "refuse 50%"),
    ],
)
def test_each_kind_of_key_gets_its_verdict_and_reason(braid, rng, value, verdict, words):
    line = advise(braid, [{"k": value(rng, i)} for i in range(EVENTS)], "/k")["/k"]
    assert words in line["reason"]
    assert line["verdict"] == verdict
    assert line["missing"] + line["invalid"] + sum(line["partition_events"]) == line["events"] == EVENTS


@pytest.mark.parametrize("partitioner", ["eventhubs", "murmur2", "crc32"])
def test_figures_equal_those_of_a_real_send(broker, rng, partitioner):
    parts = ["a", "a:", ":a", "\\", "é", 1, 1.5, "1", None, "", *range(100, 130)]
    lines = as_lines({"x": rng.choice(parts), "y": {"z": rng.choice(parts)}} for _ in range(2000))
    hub = ("--partitions", 7, "--partitioner", partitioner)
    advice = broker.run("keys", "test", "--key-path", "/x+/y/z", *hub, "--json", input=lines).json()
    broker.run("hub", "create", "h", *hub)
    options = ("--key-path", "/x", "--key-path", "/y/z", "--missing-key", "skip", "--json")
    assert broker.run("send", "h", *options, input=lines).json()["skipped"] == advice["missing"]

    events = broker.run("read", "h", "--json").json_lines()
    keys, loads = Counter(event["key"] for event in events), Counter(event["partition"] for event in events)
    assert advice["partition_events"] == [loads[partition] for partition in range(7)]
    assert (advice["distinct"], advice["estimated"]) == (len(keys), False)
    assert keys[advice["top_key"]] == max(keys.values())
    assert advice["top_share"] == pytest.approx(max(keys.values()) / len(events))
    assert advice["skew"] == pytest.approx(max(loads.values()) * 7 / len(events))


def test_every_field_is_ranked_and_no_pairs_are_tried_beside_a_good_one(braid, rng):
    events = [{"year": 1, "id": i, "by": {"a/b": user(rng), "tags": ["x"]}, "kind": i % 3} for i in range(EVENTS)]
    events[-1]["late"] = "x"
    advice = advise(braid, events)
    assert list(advice) == ["/by/a~1b", "/id", "/kind", "/year", "/late", "/by/tags"]
    assert advice["/late"]["missing"] == EVENTS - 1


def test_of_two_even_keys_the_one_that_orders_more_is_first(braid):
    advice = advise(braid, [{"fine": i % 3400, "coarse": i % 500} for i in range(EVENTS)])
    assert [(path, line["verdict"]) for path, line in advice.items()] == [("/coarse", "good"), ("/fine", "good")]


def test_pairs_are_tried_when_no_field_is_good_from_a_file_or_a_pipe(braid, rng, tmp_path):
    events = [{"host": rng.randrange(15), "pid": rng.randrange(19), "site": "x", "id": i} for i in range(EVENTS)]
    advice = advise(braid, events)
    best = next(iter(advice.values()))
    assert (sorted(best["key_paths"]), best["verdict"], best["distinct"]) == (["/host", "/pid"], "good", 15 * 19)
    assert len(advice) == 5
    assert advise(braid, events, best["key_path"]) == {best["key_path"]: best}
    (tmp_path / "log.jsonl").write_text(as_lines(events))
    assert braid.run("keys", "test", "log.jsonl", "--json").json_lines() == list(advice.values())
    assert "--key-path {} --key-path {}\n".format(*best["key_paths"]) in braid.run("keys", "test", "log.jsonl").stdout


def test_a_plus_in_a_name_is_not_a_pair(braid):
    events = [{"a+b": 1, "c++": 2, "d+": {"e": 3}}]
    advice = advise(braid, events, "/a+b", "/c+++/a+b", "/d~2/e")
    assert {path: line["top_key"] for path, line in advice.items()} == {"/a+b": "1", "/c+++/a+b": "2:1", "/d~2/e": "3"}
    assert advise(braid, events)["/d~2/e"]["key_paths"] == ["/d+/e"]


@pytest.mark.parametrize(("events", "partitions"), [(1, 4), (3, 4), (60, 4), (2000, 1024)])
def test_a_tiny_sample_is_called_that(braid, events, partitions):
    (line,) = advise(braid, [{"k": i // 2} for i in range(events)], partitions=partitions).values()
    assert (line["verdict"], "too small to judge" in line["reason"]) == ("risky", True)


def test_chance_alone_is_not_held_against_a_key_on_many_partitions(braid):
    (line,) = advise(braid, [{"k": i % 36_000} for i in range(40_000)], partitions=1024).values()
    assert line["skew"] > 1.3
    assert line["verdict"] == "good"


@pytest.mark.parametrize(("partitions", "bars"), [(1, 1), (8, 8), (1024, 11)])
def test_the_chart_has_the_load_and_stays_short(braid, partitions, bars):
    events = [{"k": i} for i in range(20_000)]
    loads = advise(braid, events, partitions=partitions)["/k"]["partition_events"]
    text = braid.run("keys", "test", "--partitions", partitions, input=as_lines(events)).stdout
    rows = re.findall(r"^ +(\d+) +([\d,]+) +(█+)$", text, re.MULTILINE)
    assert len(rows) == bars
    for partition, count, bar in rows:
        assert count == f"{loads[int(partition)]:,}"
        assert len(bar) == pytest.approx(40 * loads[int(partition)] / max(loads), abs=0.51)
    assert {max(loads), min(loads)} <= {loads[int(row[0])] for row in rows}


def test_estimates_are_marked(braid):
    events = [{"many": i if i % 4 else "whale", "few": i % 900} for i in range(160_000)]
    advice = advise(braid, events)
    assert (advice["/few"]["estimated"], advice["/few"]["distinct"]) == (False, 900)
    assert (advice["/many"]["estimated"], advice["/many"]["top_key"]) == (True, "whale")
    assert advice["/many"]["distinct"] == pytest.approx(120_001, rel=0.03)
    assert advice["/many"]["top_share"] == pytest.approx(0.25, abs=0.001)
    text = braid.run("keys", "test", input=as_lines(events)).stdout
    assert re.search(r"/many +risky +~[\d,]+ +0 +whale +~25%", text)
    assert "~ marks an estimate" in text


@pytest.mark.parametrize("event", [dict.fromkeys(map(str, range(1001)), 1), {"n" * 1000: 1, "a": 1}])
def test_fields_past_the_limits_are_left_out_and_it_says_so(braid, event):
    result = braid.run("keys", "test", "--json", input=as_lines([event]))
    assert len(result.json_lines()) == len(event) - 1
    assert "the limits are 1000 fields, 8 levels and 1000 bytes" in result.stderr


def test_a_field_too_deep_to_be_found_can_be_named(braid):
    line = '{"a":' * 9 + "7" + "}" * 9
    assert "8 levels" in braid.run("keys", "test", input=line).stderr
    assert braid.run("keys", "test", "--key-path", "/a" * 9, "--json", input=line).json()["top_key"] == "7"


def test_a_misspelt_path_gets_a_suggestion(braid):
    line = advise(braid, [{"tailnum": 1}], "/tailnun")["/tailnun"]
    assert (line["verdict"], line["top_key"], line["missing"]) == ("bad", None, 1)
    assert "there is 'tailnum'" in line["reason"]


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_control_characters_stay_text(braid, rng, options):
    odd = "\x1b[2J\x07\r\x9b\x7f\0"
    events = [{f"{odd}name": f"{odd}{user(rng)}", "same": odd + "é" * 50} for _ in range(EVENTS)]
    result = braid.run("keys", "test", *options, input=as_lines(events))
    assert not set(result.stdout_bytes.decode()) & set("\x1b\x07\r\x9b\x7f\0")
    assert "[2J" in result.stdout
    if options:
        assert result.json_lines()[-1]["top_key"] == events[0]["same"]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", lambda text: text.replace(",", ";").encode()),
        ("a.TSV", lambda text: text.replace(",", "\t").encode("utf-16")),
        ("a.csv", lambda text: ("\n" + text + ",\n\n").encode()),
        ("a.csv", lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text).encode()),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_advice(braid, tmp_path, name, save):
    rows = [{"user": f"é{i % 70}", "paid": "yn"[i % 2]} for i in range(500)]
    (tmp_path / name).write_bytes(save("user,paid\n" + "".join("{user},{paid}\n".format(**row) for row in rows)))
    assert braid.run("keys", "test", name, "--json").json_lines() == list(advise(braid, rows).values())


@pytest.mark.parametrize(
    ("options", "text", "status", "words"),
    [
        ("absent.csv", "", 1, "cannot read 'absent.csv'"),
        ("", "\n", 1, "standard input has no events"),
        ("--format csv", "a,b\n", 1, "has no events"),
        ("", '[{"a":1},{"a":2}]', 1, "if its elements are the events, add --format json"),
        ("", "{}\n", 1, "no fields to rank"),
        ("", "a,b\n1,2\n", 1, "name its --format"),
        ("--key-path /a", '{"a":1}\n{"a":2,}\n', 1, "line 2 of standard input: not valid JSON"),
        ("", '{"a":1}\n\n7\n', 1, "line 3 of standard input: the event is not a JSON object"),
        ("", "[" * 2000 + "]" * 2000, 1, "nested deeper than the limit"),
        ("--format csv", "a,b\n1,2\n3,4\n5\n", 1, "line 4 of standard input: the row has 1 cell"),
        ("--format csv --key-path /id+/nmae", "id,name\n1,2\n", 1, "did you mean '/name'?"),
        ("--key-path id", "", 2, "write it as '/id'"),
        ("--key-path /a+/a", "", 2, "given twice"),
        ("--partitions 0", "", 2, "--partitions"),
        ("--partitioner md5", "", 2, "--partitioner"),
    ],
)
def test_bad_input_names_its_cause(braid, options, text, status, words):
    result = braid.run("keys", "test", *options.split(), input=text, status=status)
    assert words in result.stderr
    assert result.stdout == ""

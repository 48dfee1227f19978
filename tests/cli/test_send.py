"""braid send."""

import json
import os
import re
import signal
import subprocess
from collections import Counter

import pytest

from cli.helpers import bodies, create, feed, numbers, read, resume_point, rows_by_key, stored
from support.waiting import wait_until

ROWS = [{"id": "1", "name": "Zoë"}, {"id": "2", "name": "Lee, Al"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.jsonl", "".join(json.dumps(row) + "\n" for row in ROWS).encode()),
        ("array.json", json.dumps(ROWS).encode()),
        ("rows.json", json.dumps(ROWS, indent=2).encode()),
        ("rows.txt", "\r\n".join(json.dumps(row) for row in ROWS).encode("utf-8-sig")),
        ("rows.csv", 'id,name\n1,Zoë\n2,"Lee, Al"\n'.encode()),
        ("my rows.CSV", "id;name;\r\n1;Zoë;\r\n;;\r\n2;Lee, Al;\r\n".encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_extension_chooses_the_format(broker, tmp_path, name, content):
    create(broker)
    (tmp_path / name).write_bytes(content)
    assert broker.run("send", "events", name, "--key-path", "/name", "--json").json() == {"sent": 2}
    assert rows_by_key(read(broker)) == {row["name"]: [row] for row in ROWS}


def test_events_go_by_key_to_a_partition_or_round_robin(broker):
    create(broker, "events", 32)
    broker.run("send", "events", "--key", "abc", "--property", "a=b=c", "--property", "list=[1,2]", input="keyed")
    broker.run("send", "events", "--partition", 3, "--compression", "zstd", input="placed")
    broker.run("send", "events", "--key-path", "/a", "--key-path", "/b", input='{"a":"x:y","b":1.0}')
    broker.run("send", "events", input="spread\n" * 64)
    events = read(broker)
    by_body = {event["body"]: event for event in events}
    assert (by_body["keyed"]["partition"], by_body["keyed"]["properties"]) == (17, {"a": "b=c", "list": "[1,2]"})
    assert (by_body["placed"]["partition"], by_body["placed"]["key"]) == (3, None)
    assert by_body['{"a":"x:y","b":1.0}']["key"] == r"x\:y:1.0"
    assert Counter(e["partition"] for e in events if e["body"] == "spread") == dict.fromkeys(range(32), 2)
    assert "no partition 32" in broker.run("send", "events", "--partition", 32, status=1).stderr


@pytest.mark.parametrize(
    ("name", "template", "bad", "good", "place", "cause"),
    [
        ("a.txt", '{"k":1}\n\n{"k":2}\n@\n{"k":4}\n', "k=3", '{"k":3}', "4", "not a JSON"),
        ("a.jsonl", '{"k":1}\n{"k":2}\n@\n{"k":4}\n', '{"k":3', '{"k":3}', "3", "not valid JSON"),
        ("a.json", '[{"k":1},{"k":2},@,{"k":4}]', '{"k":null}', '{"k":3}', "1:18", "--missing-key"),
        ("a.csv", 'k,v\n1,"a\nb"\n2,c\n@\n4,e\n', ",d", "3,d", "5", "'/k' is empty"),
        ("key.csv", "k\n1\n2\n@\n4\n", "x" * 2049, "3", "4", "2 KiB"),
        ("big.csv", "k\n1\n2\n@\n4\n", "x" * (3 << 20), "3", "4", "2 MiB for an event (limits.event_bytes_max)"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_line_stops_it_and_resuming_completes_it(broker, tmp_path, name, template, bad, good, place, cause):
    create(broker)
    (tmp_path / name).write_text(template.replace("@", bad))
    result = broker.run("send", "events", name, "--key-path", "/k", "--json", status=1)
    assert f"line {place.split(':')[0]}" in result.stderr
    assert cause in result.stderr
    assert "2 events were acknowledged" in result.stderr
    assert result.json() == {"sent": 2, "from_line": place}
    assert stored(broker) == 2

    (tmp_path / name).write_text(template.replace("@", good))
    broker.run("send", "events", name, "--key-path", "/k", "--from-line", resume_point(result.stderr))
    assert [event["key"] for event in read(broker)] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("policy", "report", "keys"),
    [("skip", {"sent": 1, "skipped": 3}, ["a"]), ("spread", {"sent": 4, "spread": 3}, [None, None, "a", None])],
)
def test_rows_without_the_key_are_spread_or_skipped_on_request(broker, policy, report, keys):
    create(broker)
    text = '{}\n{"k":null}\n{"k":"a"}\n{"k":""}\n'
    result = broker.run("send", "events", "--key-path", "/k", "--missing-key", policy, "--json", input=text)
    assert (result.json(), result.stderr) == (report, "")
    assert [event["key"] for event in read(broker)] == keys


def test_input_that_cannot_be_used_is_refused_before_anything_is_sent(broker, tmp_path):
    create(broker)
    (tmp_path / "a.csv").write_text("tailnum,origin\nN1,EWR\n")
    for options, words in [
        (["a.csv", "--key-path", "/tailnumb", "--missing-key", "spread"], "did you mean '/tailnum'?"),
        (["a.csv", "--key-path", "/x"], "/tailnum /origin"),
        (["absent.csv"], "'absent.csv': No such file"),
        (["."], "Is a directory"),
    ]:
        assert words in broker.run("send", "events", *options, status=1).stderr
    assert stored(broker) == 0


def test_each_csv_option_reaches_the_reader(broker):
    create(broker)
    text = 'Report\ncafé:a:a\n"1:2\nTotal:9:9\n'.encode("cp1252")
    options = "--encoding windows-1252 --header-line 2 --delimiter : --auto-names --allow-ragged --no-quotes"
    broker.run("send", "events", "-", "--format", "csv", "--totals", "skip", *options.split(), input=text)
    broker.run("send", "events", "--format", "csv", "--no-header", input="1\t2\n")
    assert bodies(read(broker)) == [r'{"café":"\"1","a":"2","a_2":""}', '{"column_1":"1","column_2":"2"}']


def test_the_largest_event_is_sent_whole(broker):
    create(broker)
    body = "x" * (2 << 20)
    broker.run("send", "events", input=body + "\r\n")
    assert bodies(read(broker)) == [body]


def test_a_slow_pipe_is_sent_as_it_comes_and_a_signal_says_where_to_resume(broker):
    create(broker)
    sender = broker.spawn("send", "events", stdin=subprocess.PIPE)
    for count in (1, 2):
        feed(sender, "line\n")
        wait_until(lambda count=count: stored(broker) == count, "the line to be stored")
    feed(sender, "unfinish")
    assert sender.stop(signal.SIGINT) == 1
    assert "2 events were acknowledged" in sender.stderr
    assert resume_point(sender.stderr) == "3"
    assert stored(broker) == 2


def test_a_named_pipe_is_awaited(broker, tmp_path):
    create(broker)
    os.mkfifo(tmp_path / "pipe")
    sender = broker.spawn("send", "events", "pipe")
    (tmp_path / "pipe").write_text("late\n")
    assert sender.wait() == 0
    assert bodies(read(broker)) == ["late"]


def test_a_broker_restart_loses_and_repeats_nothing(broker):
    create(broker)
    sender = broker.spawn("send", "events", stdin=subprocess.PIPE)
    feed(sender, "0\n")
    wait_until(lambda: stored(broker) == 1, "the first line")
    feed(sender, "".join(f"{number}\n" for number in range(1, 50_000)))
    broker.kill()
    feed(sender, "50000\n")
    broker.start()
    sender.popen.stdin.close()
    assert sender.wait() == 0
    assert numbers(read(broker)) == list(range(50_001))


@pytest.mark.parametrize("ending", ["timeout", "signal"])
def test_a_silent_broker_is_reported_truthfully(broker, ending):
    create(broker)
    timeout = "1s" if ending == "timeout" else "1h"
    sender = broker.spawn("send", "events", "--broker-timeout", timeout, "--json", stdin=subprocess.PIPE)
    feed(sender, "1\n2\n")
    wait_until(lambda: stored(broker) == 2, "the first lines")
    broker.pause()
    feed(sender, f"3{' ' * 1000}\n" * 200)  # More than a pipe holds, so some of it has been read.
    if ending == "signal":
        sender.popen.send_signal(signal.SIGTERM)
    assert sender.wait() == 1
    (report,) = sender.json_lines()
    assert int(resume_point(sender.stderr)) == report["sent"] + 1 <= 3

    unanswered = int(re.search(r"may repeat (\d+) events? that got no answer", sender.stderr)[1])
    broker.resume()
    broker.restart()
    assert report["sent"] <= stored(broker) <= report["sent"] + unanswered


@pytest.mark.parametrize("name", ["a.jsonl", "a.NDJSON"])
def test_a_lone_array_in_json_lines_is_one_event(broker, tmp_path, name):
    create(broker)
    (tmp_path / name).write_text("[1,2]\n")
    broker.run("send", "events", name)
    assert bodies(read(broker)) == ["[1,2]"]


@pytest.mark.parametrize("form", ["lines", "jsonl", "csv"])
def test_a_start_past_the_end_says_where_the_input_ends(broker, form):
    create(broker)
    send = ("send", "events", "--json", "--format", form, "--from-line")
    for text in ['"a"\n1\n2\n3\n', '"a"\r\n1\r\n2\r\n3']:
        for line in (5, 99):
            result = broker.run(*send, line, input=text)
            assert result.json() == {"sent": 0}
            assert "standard input ends at line 4\n" in result.stderr
        result = broker.run(*send, 4, input=text)
        assert (result.json(), result.stderr) == ({"sent": 1, "partition": 0, "sequence": stored(broker) - 1}, "")
    assert "is empty" in broker.run(*send, 2).stderr


@pytest.mark.parametrize(("policy", "fate"), [("skip", "skipped"), ("spread", "sent without a key")])
def test_a_key_path_that_no_event_has_is_pointed_out(broker, policy, fate):
    create(broker)
    send = ("send", "events", "--key-path", "/idd", "--missing-key", policy)
    message = broker.run(*send, input='{"id":1}\n{"id":2}\n', status=1 if policy == "skip" else 0).stderr
    assert f"no event had a key at '/idd', so every one was {fate}" in message
    assert broker.run(*send).stderr == ""

"""POST /events and DELETE /rows."""

import base64
import json

import pytest

from cli.helpers import bodies, read, stored

EVENTS = "/hubs/events/events"


def b64(data):
    return base64.b64encode(data).decode()


def test_the_reply_says_where_each_event_is_and_a_key_keeps_its_order(broker, make_hub):
    sent = [{"key": f"k{number % 7}", "body": str(number), "properties": {"n": "é\n"}} for number in range(100)]
    reply = make_hub().post(EVENTS, {"events": sent})
    assert reply["sent"] == 100
    assert reply["charge"] > 0
    assert all(place["stored"] is True for place in reply["events"])
    at = {(event["partition"], event["sequence"]): event for event in read(broker)}
    found = [at[place["partition"], place["sequence"]] for place in reply["events"]]
    assert [{name: event[name] for name in sent[0]} for event in found] == sent
    assert [int(body) for body in bodies(at.values()) if int(body) % 7 == 3] == list(range(3, 100, 7))


@pytest.mark.parametrize(
    "text",
    [
        '{ "id" : 18446744073709551617, "x":[1.10, -0, 1e999], "s":"\\u00e9 } \\" ]" }',
        *("9007199254740993", '"a\\nb"', "null", "false", "{}", "[]", '[ {"a":[]} ,\n2 ]', "[" * 1000 + "]" * 1000),
    ],
    ids=lambda text: text[:20],
)
def test_json_is_stored_exactly_as_written(broker, make_hub, text):
    api = make_hub(partition_count=1)
    api.post(EVENTS, f'{{"json": {text} , "key": "k"}}'.encode())
    api.post(EVENTS, f'\ufeff {{"events":[{{"json":{text}}},{{"json":{text}\n}}]}}\r\n'.encode())
    assert bodies(read(broker)) == [text] * 3


def test_a_raw_body_is_one_event(broker, make_hub):
    api = make_hub(partition_count=1)
    api.post(EVENTS, b'{"total": 1}', raw=True, key="a/b c")
    api.post(EVENTS, b"\xff\x00", headers={"Content-Type": "image/png"}, partition=0)
    api.post(f"{EVENTS}?raw=true&key_base64=+/8=", b"")
    api.post(EVENTS, b'{"body": "as curl -d sends it"}', headers={"Content-Type": "application/x-www-form-urlencoded"})
    first, second, third, fourth = read(broker)
    assert (first["key"], first["body"], second["body_base64"]) == ("a/b c", '{"total": 1}', b64(b"\xff\x00"))
    assert (third["key_base64"], third["body"], fourth["body"]) == ("+/8=", "", "as curl -d sends it")
    assert "raw=true" in api.post(EVENTS, {"body": ""}, key="k", status=400)["detail"]
    api.post(EVENTS, b"x", headers={"Content-Type": "text/plain", "Origin": "http://site.example"}, status=403)


def test_plain_text_is_json_as_fetch_sends_it_unless_it_is_raw(broker, make_hub):
    api = make_hub(partition_count=1)
    plain = {"Content-Type": "text/plain;charset=UTF-8"}
    api.post(EVENTS, {"events": [{"body": "a"}, {"body": "b"}]}, headers=plain)
    for text in (b"hello", b"12", b"{broken"):
        assert "raw=true" in api.post(EVENTS, text, headers=plain, status=400)["detail"]
    api.post(EVENTS, b"hello", headers=plain, raw=True)
    assert bodies(read(broker)) == ["a", "b", "hello"]


def test_an_encoded_body_is_refused(broker, make_hub):
    api = make_hub()
    for path in (f"{EVENTS}?raw=true", "/hubs"):
        assert "gzip" in api.post(path, b"x", headers={"Content-Encoding": "gzip"}, status=415)["detail"]
    api.post(EVENTS, {"body": "x"}, headers={"Content-Encoding": "Identity"})
    assert stored(broker) == 1


def test_requests_without_keys_take_the_partitions_in_turn(make_hub):
    api = make_hub()
    replies = [api.post(EVENTS, {"events": [{"body": "a"}, {"body": "b"}]})["events"] for _ in range(4)]
    assert sorted([place["partition"] for place in places] for places in replies) == [[n, n] for n in range(4)]
    assert api.post(EVENTS, {"events": []}) == {"events": [], "sent": 0, "charge": 0}


def test_what_is_wrong_with_a_send_is_named_and_nothing_is_stored(broker, make_hub):
    api = make_hub()
    good = '{"key": "a", "body": "good"}'
    megabyte = json.dumps({"partition": 1, "body": "x" * 2**20})
    for event, status, words in [
        ('{"bdy": "x"}', 400, "events[1]: an event has no member 'bdy'; did you mean 'body'"),
        ('{"customer": 7}', 400, "under 'json'"),
        ('{"key": "k"}', 400, "needs one of"),
        ('{"body": 1}', 400, "'body': must be a string"),
        ('{"body": "a", "body": "b"}', 400, "given twice"),
        ('{"body": "a", "json": 1}', 400, "has a body already"),
        ('{"body_base64": "*"}', 400, "must be base64"),
        ('{"body": "", "partition": -1}', 400, "partition's number"),
        ('{"body": "", "partition": 4}', 404, "no partition 4"),
        ('{"body": "", "partition": 0, "key": "k"}', 400, "not both"),
        ('{"body": "", "properties": {"n": 1}}', 400, "'properties': 'n': must be a string"),
        ('{"body": "", "properties": {"braid.if": "absent"}}', 400, "reserved"),
        ('{"body": "", "if": "absent"}', 400, "not a table"),
        ('{"json": tru}', 400, "not valid JSON"),
        ('{"json": {"a": [1}]}', 400, "not valid JSON"),
        ('{"body": "a": "b"}', 400, "not valid JSON"),
        ('{"body": "\\ud800"}', 400, "surrogate"),
        ("[]", 400, "must be an object"),
        ('{"json": ' + "[" * 1001 + "1" + "]" * 1001 + "}", 413, "limit of 1000"),
        ('{"json": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}", 413, "limit of 1000"),
        (json.dumps({"body": "x" * (2**21 + 1)}), 413, "limits.event_bytes_max"),
        (json.dumps({"body": "", "key": "k" * 2049}), 413, "limits.key_length_max"),
        (json.dumps({"body": "", "properties": {str(n): "" for n in range(1025)}}), 413, "1024"),
        (",".join([megabyte] * 8), 413, "limits.batch_bytes_max"),
        (",".join([good] * 10_000), 413, "10000 events"),
    ]:
        assert words in api.post(EVENTS, f'{{"events": [{good}, {event}]}}'.encode(), status=status)["detail"]
    for body in ["", " ", "[]", "{", good + "}", good + good, f'{{"events": [{good}', '{"events": [], "body": ""}']:
        api.post(EVENTS, body.encode(), status=400)
    assert "16 MiB" in api.post(EVENTS, b"", headers={"Content-Length": str(2**24 + 1)}, status=413)["detail"]
    api.post("/hubs/other/events", {"body": ""}, status=404)
    assert stored(broker) == 0


def test_a_damaged_body_is_accepted_only_if_it_is_still_json(broker, make_hub, rng):
    api = make_hub(partition_count=1)
    whole = '{"events":[{"key":"k","json":{"a":[1,"b",{}],"c":null}},{"body":"x\\n","properties":{"p":"q"},"if":null}]}'
    expected = []
    for _ in range(400):
        text = whole
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(["", *'{}[]":,\\ 1']) + text[at + rng.choice([0, 1, 1, 5, 200]) :] or "}"
        response = api.request("POST", EVENTS, text.encode())
        assert response.status in (200, 400), text
        if response.status == 200:
            expected += json.loads(text)["events"]
    for event, sent in zip(read(broker), expected, strict=True):
        assert json.loads(event["body"]) == sent["json"] if "json" in sent else event["body"] == sent["body"]


def test_every_invalid_event_is_listed(broker, make_hub):
    events = [{"json": {"id": "a"}}, {"json": {"name": "b"}}, {"body": '{"id": "c", broken'}, {"json": {"id": 4}}]
    problem = make_hub(key_paths=["/id"]).post(EVENTS, {"events": events}, status=400)
    assert [fate["code"] for fate in problem["events"]] == ["cancelled", *["invalid_argument"] * 2, "cancelled"]
    assert "'/id' is missing" in problem["events"][1]["detail"]
    assert problem["detail"].startswith("events[1]: ")
    assert (problem["sent"], stored(broker)) == (0, 0)


def test_a_send_that_is_stored_in_part_says_what_became_of_each_event(broker, make_hub):
    api = make_hub(table=True, partition_count=2)
    keys = [f"k{number}" for number in range(20)]
    homes = [
        place["partition"]
        for place in api.post(EVENTS, {"events": [{"key": k, "body": "old"} for k in keys]})["events"]
    ]
    events = [{"key": key, "body": "new", "if": "absent" if key == "k5" else "exists"} for key in keys]
    problem = api.post(EVENTS, {"events": events}, status=409)
    assert 0 < problem["sent"] == homes.count(1 - homes[5])
    assert f"only {problem['sent']} of 20 events are stored: events[5]" in problem["detail"]
    for key, home, fate in zip(keys, homes, problem["events"], strict=True):
        (row,) = api.get("/hubs/events/query", key=key)["events"]
        if home == homes[5]:
            assert (fate["stored"], fate["code"], row["body"]) == (
                False,
                "conflict" if key == "k5" else "cancelled",
                "old",
            )
        else:
            assert (fate["stored"], fate["sequence"], row["body"]) == (True, row["sequence"], "new")


def test_rows_are_deleted_by_key_and_sort_key(broker, make_hub):
    api = make_hub(table=True, key_paths=["/k"], sort_key_path="/n", sort_key_type="number")
    places = api.post(EVENTS, {"events": [{"json": {"k": "a/b", "n": n}} for n in range(4)]})["events"]
    api.delete("/hubs/events/rows", key="a/b", sort_key="1.0")
    api.delete("/hubs/events/rows", key="a/b", sort_key=2, status=409, **{"if": places[0]["sequence"]})
    api.post(EVENTS, {"key": "a/b", "sort_key": 3, "deleted": True, "if": places[3]["sequence"]})
    assert "sort key" in api.delete("/hubs/events/rows", key="a/b", status=400)["detail"]
    assert [row["sort_key"] for row in api.get("/hubs/events/query", key="a/b")["events"]] == ["0", "2"]
    assert api.get(EVENTS)["events"] == read(broker)
    assert [event["sort_key"] for event in read(broker) if event.get("deleted")] == ["1", "3"]


def test_a_full_key_is_a_conflict(make_hub):
    problem = make_hub(table=True, key_bytes_max=1000).post(EVENTS, {"key": "k", "body": "x" * 2000}, status=409)
    assert problem["code"] == "key_full"


def test_a_throttled_send_says_when_to_come_back(broker, make_hub):
    api = make_hub(throughput=1)
    response = api.request("POST", EVENTS, {"body": "x" * 1_000_000})
    assert response.status == 429
    problem = json.loads(response.body)
    assert int(response.headers["Retry-After"]) >= problem["retry_after_ms"] / 1000 > 0
    assert (problem["events"][0]["code"], stored(broker)) == ("throttled", 0)


@pytest.mark.parametrize("partitioner", ["eventhubs", "murmur2", "crc32"])
def test_http_and_the_command_line_route_and_show_events_alike(broker, make_hub, rng, partitioner):
    def part():
        text = "".join(
            rng.choices(["a", "/", " ", ".", "..", ":", "\\", '"', "%", "+", "&", "é", "🧵", "\n", "\0"], k=3)
        )
        return rng.choice([text, text, rng.randrange(2**70), 1.5])

    paths = rng.choice([["/a"], ["/a", "/b/0"]])
    settings = {"partition_count": rng.randint(2, 40), "partitioner": partitioner, "key_paths": paths}
    api = make_hub(**settings)
    make_hub("twin", **settings)
    lines = [json.dumps({"a": part(), "b": [part()]}, ensure_ascii=rng.random() < 0.5) for _ in range(200)]
    broker.run("send", "twin", input="\n".join(lines))
    events = [rng.choice([f'{{"json": {line}}}', json.dumps({"body": line})]) for line in lines]
    api.post(EVENTS, f'{{"events": [{",".join(events)}]}}'.encode())

    def in_order(events):
        return sorted(events, key=lambda event: (event["partition"], event["sequence"]))

    ours = in_order(read(broker))
    assert [event | {"enqueued": 0} for event in ours] == [
        e | {"enqueued": 0} for e in in_order(read(broker, hub="twin"))
    ]
    assert in_order(api.get(EVENTS, limit=1000)["events"]) == ours
    for event in rng.sample(ours, 20):
        history = api.get("/hubs/events/query", key=event["key"], limit=1000)["events"]
        assert history == [each for each in ours if each["key"] == event["key"]]

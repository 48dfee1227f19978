"""The live tail."""

from cli.helpers import bodies, expire_everything, numbers
from support.api import Api, basic

EVENTS = "/hubs/events/events"


def test_a_tail_shows_new_events_and_resumes_from_its_last_id(make_hub, open_tail):
    api = make_hub()
    api.post(EVENTS, {"body": "old"})
    tail = open_tail()
    hostile = "one\n\nevent: problem\r\ndata: {}\n\n"
    api.post(EVENTS, {"key": "a\nb", "body": hostile})
    assert bodies(tail.events(1)) == [hostile]
    api.post(EVENTS, {"body": "two"})
    assert bodies(open_tail(headers={"Last-Event-ID": tail.last_id}).events(1)) == ["two"]
    api.get("/hubs/events/tail", cursor="wrong", status=400)
    assert api.request("HEAD", "/hubs/events/tail").status == 200


def test_a_tail_that_starts_far_back_skips_nothing(make_hub, open_tail):
    make_hub(partition_count=1).post(EVENTS, {"events": [{"body": str(number)} for number in range(100)]})
    assert numbers(open_tail(limit=2, **{"from": "earliest"}).events(6)) == list(range(6))


def test_a_tail_that_falls_behind_is_told_how_many_events_it_missed(make_hub, open_tail):
    api = make_hub(partition_count=1)
    tail = open_tail(limit=10)
    api.post(EVENTS, {"events": [{"body": str(number)} for number in range(1000)]})
    behind = tail.until("behind")
    assert behind["skipped"] == 990
    assert "faster" in behind["message"]
    assert numbers(tail.events(10)) == list(range(990, 1000))


def test_a_tail_is_told_of_events_that_expired(broker, make_hub, open_tail):
    api = make_hub(partition_count=1)
    api.post(EVENTS, {"body": "gone"})
    expire_everything(broker)
    api.post(EVENTS, {"body": "kept"})
    tail = open_tail(**{"from": 0})
    assert tail.until("behind")["skipped"] == 1
    assert bodies(tail.events(1)) == ["kept"]


def test_a_tail_that_is_not_read_hurts_nobody_and_is_then_told(make_hub, open_tail):
    api = make_hub(partition_count=1)
    tail = open_tail(limit=1)
    for _ in range(10):
        api.post(EVENTS, {"events": [{"body": "x" * 2**20}] * 7})
    assert len(api.get(EVENTS, limit=1)["events"]) == 1
    assert tail.until("behind")["skipped"] > 0


def test_a_quiet_tail_has_a_heartbeat(make_hub, open_tail):
    make_hub()
    assert open_tail().next() == (None, None)


def test_a_tail_says_why_it_ends(broker, make_hub, open_tail):
    api = make_hub()
    tail = open_tail()
    api.delete("/hubs/events")
    assert tail.until("problem")["code"] == "unknown_hub"
    assert tail.response.read() == b""
    make_hub()
    open_tail().response.close()
    tail = open_tail()
    broker.stop()
    assert "stopping" in tail.until("problem")["detail"]


def test_a_tail_and_a_poll_show_nothing_once_their_key_is_withdrawn(broker, make_hub, open_tail, start_get):
    def make_key(api, name, right):
        return basic(name, api.post("/access-keys", {"name": name, "rights": [right]}, status=201)["primary_secret"])

    admin = Api(broker.http, make_key(make_hub(), "admin", "manage"))
    reader = make_key(admin, "reader", "listen")
    poll = start_get("/events", headers=reader, wait_ms=60000)
    tail = open_tail(headers=reader)
    admin.delete("/access-keys/reader")
    admin.post(EVENTS, {"body": "secret"})
    assert poll.getresponse().status == 401
    rest = tail.response.read().decode()
    assert '"code":"unauthorized"' in rest
    assert '"sequence"' not in rest

"""A key's events or rows, and a feed's home."""

import operator

import pytest

from cli.helpers import bodies

EVENTS = "/hubs/events/events"
QUERY = "/hubs/events/query"


def paged(api, path, member="events", **parameters):
    page = api.get(path, **parameters)
    found = page[member]
    while page["cursor"] is not None:
        assert len(page[member]) <= parameters["limit"]
        page = api.get(path, cursor=page["cursor"], **parameters)
        found += page[member]
    return found


def test_any_key_can_be_asked_for(make_hub):
    api = make_hub()
    keys = ["a/b", "a b", "a+b", ".", "..", "../x", "🧵", "%2F", "?#&=", "<b>", "", "\0", "k" * 2048]
    api.post(
        EVENTS, {"events": [{"key": key, "body": key} for key in keys] + [{"key_base64": "+/8=", "body": "bytes"}]}
    )
    for key in keys:
        assert [(event["key"], event["body"]) for event in api.get(QUERY, key=key)["events"]] == [(key, key)]
    for digits in ("+/8=", "-_8"):
        assert bodies(api.get(QUERY, key_base64=digits)["events"]) == ["bytes"]


def test_a_history_has_an_order_and_a_range_of_times(make_hub):
    api = make_hub()
    for body in "abcde":
        api.post(EVENTS, {"key": "k", "body": body})
    history = paged(api, QUERY, key="k", limit=2)
    assert bodies(history) == list("abcde")
    assert paged(api, QUERY, key="k", limit=2, desc=True) == history[::-1]
    assert api.get(QUERY, key="k", since=history[1]["enqueued"], until=history[3]["enqueued"])["events"] == history[1:4]
    assert api.get(QUERY, key="k", until=history[-1]["enqueued"][:10])["events"] == history
    assert api.get(QUERY, key="k")["charge"] > 0


@pytest.mark.parametrize("kind", ["string", "number"])
def test_conditions_on_sort_keys_agree_with_a_model(make_hub, rng, kind):
    def value():
        return rng.randint(-20, 20) if kind == "number" else "".join(rng.choices("a/ 🧵", k=rng.randint(1, 3)))

    api = make_hub(table=True, sort_key_path="/s", sort_key_type=kind)
    values = [value() for _ in range(40)]
    api.post(EVENTS, {"events": [{"key": "k", "json": {"s": each}} for each in values]})
    shapes = [[], ["eq"], ["lt"], ["le"], ["gt"], ["ge"], ["gt", "le"], ["ge", "lt"]]
    for names in 3 * (shapes + ([["begins_with"]] if kind == "string" else [])):
        bounds = dict(zip(names, sorted(value() for _ in names), strict=True))
        descending = rng.random() < 0.5
        tests = [(getattr(operator, name, str.startswith), bound) for name, bound in bounds.items()]
        expected = sorted(
            {each for each in values if all(test(each, bound) for test, bound in tests)}, reverse=descending
        )
        rows = paged(api, QUERY, key="k", desc=descending, limit=rng.randint(3, 30), **bounds)
        assert [row["sort_key"] for row in rows] == [str(each) for each in expected], bounds


def test_what_is_wrong_with_a_query_is_named(make_hub):
    api = make_hub()
    api.post(EVENTS, {"events": [{"key": "k", "body": ""}] * 2})
    cursor = api.get(QUERY, key="k", limit=1)["cursor"]
    for parameters, words in [
        ({}, "'key' is missing"),
        ({"key": "k", "key_base64": "aw=="}, "not both"),
        ({"key_base64": "*"}, "not base64"),
        ({"key": "k", "eq": 1, "lt": 2}, "only one of the parameters eq, lt, le"),
        ({"key": "k", "gt": 1}, "sort key"),
        ({"key": "k", "since": "noon"}, "parameter 'since'"),
        ({"key": "k", "cursor": ""}, "'cursor' is empty"),
        ({"key": "other", "cursor": cursor}, "another query"),
    ]:
        assert words in api.get(QUERY, status=400, **parameters)["detail"]
    assert "index off" in make_hub("plain", index=False).get("/hubs/plain/query", key="k", status=400)["detail"]
    assert "not a feed" in api.get("/hubs/events/home", viewer="ann", status=400)["detail"]


def test_a_home_has_each_posts_mode(broker):
    broker.run("feed", "create", "social", "--fanout-max", 1)
    api = broker.api
    api.post("/hubs/social/follow", {"edges": [["a/n 🧵", "star"], ["bob", "star"], ["a/n 🧵", "friend"]]})
    for author, body in [("star", {"body": "1"}), ("friend", {"body": "2"}), ("star", {"body_base64": "/w=="})]:
        api.post("/hubs/social/posts", {"author": author, **body}, status=201)
    posts = paged(api, "/hubs/social/home", "posts", viewer="a/n 🧵", limit=2)
    assert [post["mode"] for post in posts] == ["stored_once", "fanned_out", "stored_once"]
    assert posts == broker.run("feed", "home", "social", "--viewer", "a/n 🧵", "--json").json_lines()
    assert api.get("/hubs/social/home", viewer="nobody")["posts"] == []
    for method, path in [("POST", "events"), ("GET", "events"), ("GET", "tail"), ("DELETE", "rows")]:
        assert "is a feed" in api.call(method, f"/hubs/social/{path}", status=400)["detail"]

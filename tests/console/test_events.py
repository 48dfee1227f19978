"""Browsing events, and the live tail."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from support.waiting import wait_until


def numbered(numbers, partition=0):
    return [{"partition": partition, "body": f"event {number}"} for number in numbers]


def expect_events(console, numbers):
    expect(console.page.locator(".preview")).to_have_text([f"event {number}" for number in numbers])


def test_events_are_browsed_from_the_newest_a_sequence_or_a_time(console, broker, create, send):
    create("orders", partition_count=2)
    send("orders", *numbered(range(70)))
    console.visit("hubs/orders/events")
    expect_events(console, range(69, 19, -1))

    console.submit("Show", {"Partition": "0", "Start at": "sequence", "Sequence": "5"})
    expect_events(console, range(5, 55))
    console.link("Next page").click()
    expect_events(console, range(55, 70))
    console.page.go_back()
    expect_events(console, range(5, 55))

    send("orders", *numbered([70], partition=1))
    (event,) = broker.api.get("/hubs/orders/events", partition=1)["events"]
    local = datetime.fromisoformat(event["enqueued"]).astimezone(ZoneInfo("Asia/Kolkata")) - timedelta(milliseconds=1)
    text = local.strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3]
    console.field("Start at").select_option("time")
    console.field("Local time").evaluate("(field, text) => field.value = text", text)
    console.submit("Show", {"Partition": ""})
    expect_events(console, [70])


def test_a_next_page_is_offered_only_if_it_has_events(console, create, send):
    create("orders")
    for added, listed, links in [(1, 1, 0), (49, 50, 0), (1, 50, 1)]:
        send("orders", *numbered(range(added)))
        console.visit("hubs/orders/events?from=earliest")
        expect(console.rows("Events")).to_have_count(listed)
        expect(console.link("Next page")).to_have_count(links)


def test_a_tail_tells_once_of_a_stopped_broker(console, broker, create):
    create("orders")
    console.visit("hubs/orders/events?live=true")
    expect(console.text("Waiting for events")).to_be_visible()
    console.allow("net::ERR_|status of 503")
    broker.stop()
    expect(console.page.locator(".notice")).to_have_text([re.compile("The broker is not answering")])
    expect(console.text("Waiting for events")).to_have_count(0)


def test_the_tail_pauses_misses_nothing_and_outlasts_a_restart(console, broker, create, send):
    create("orders")
    send("orders", *numbered([0]))
    console.visit("hubs/orders/events")
    console.link("Live tail").click()
    state = console.page.locator(".tail-bar .badge")
    expect(state).to_have_text("live")
    send("orders", *numbered([1, 2]))
    expect_events(console, [2, 1])

    console.button("0:1").click()
    expect(state).to_have_text("paused")
    send("orders", *numbered([3]))
    console.check_accessible()
    expect_events(console, [2, 1])
    console.button("Resume").click()
    expect_events(console, [3, 2, 1])
    expect(console.page.locator("pre")).to_have_text("event 1")

    console.allow("net::ERR_")
    broker.kill()
    expect(console.text("The broker is not answering")).to_be_visible()
    broker.start()
    send("orders", *numbered([4]))
    expect_events(console, [4, 3, 2, 1])
    expect(console.text("The broker is not answering")).to_have_count(0)


def test_a_tail_that_falls_behind_says_so_and_stays_bounded(console, create, send):
    create("orders")
    console.visit("hubs/orders/events?live=true")
    expect(console.page.locator(".tail-bar .badge")).to_have_text("live")
    wait_until(lambda: send("orders", *numbered(range(3000))) and console.text("fell behind").count(), "the notice")
    expect(console.page.locator(".tail-bar")).to_contain_text("skipped")
    send("orders", *numbered([*range(300), "last"]))
    expect(console.rows("Events").first).to_contain_text("event last")
    expect(console.rows("Events")).to_have_count(200)

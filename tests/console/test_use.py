"""The console by keyboard, on a phone, on a large hub, while it polls, and behind access keys."""

import re

from playwright.sync_api import expect

from support.api import Api, basic


def test_the_keyboard_reaches_a_key_among_1024_partitions(console, create, send):
    page = console.page
    create("large", partition_count=1024)
    (place,) = send("large", {"key": "needle", "body": "x"})
    console.visit("hubs/large")

    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reached {target}")

    chart = page.get_by_role("slider", name="Storage per partition")
    tab_to(chart)
    for key in ["End", "Home", *["ArrowRight"] * (place["partition"] // 16)]:
        page.keyboard.press(key)
    expect(chart).to_have_attribute("aria-valuetext", re.compile(rf"Partition {place['partition']}: [1-9]\d+ B"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=f"Keys in partition {place['partition']}")).to_be_visible()
    expect(chart).to_be_focused()
    console.submit("List keys", {"Partition": "1023"})
    expect(page.get_by_role("heading", name="Keys in partition 1023")).to_be_visible()
    page.go_back()
    expect(console.link("needle")).to_be_visible()
    chart.focus()
    tab_to(console.link("needle"))
    page.keyboard.press("Enter")
    expect(console.rows("Events")).to_have_count(1)
    tab_to(console.button("Send event"))
    page.keyboard.press("Enter")
    expect(console.field("Key")).to_be_focused()
    page.keyboard.press("Escape")
    expect(console.button("Send event")).to_be_focused()
    tab_to(console.button(f"{place['partition']}:0"))
    page.keyboard.press("Space")
    expect(page.locator("pre")).to_have_text("x")
    console.link("Events").press("Enter")
    tab_to(console.link("Live tail"))
    page.keyboard.press("Enter")
    expect(console.text("Waiting for events")).to_be_visible()


def test_polls_leave_the_reader_alone_and_stop_in_a_hidden_tab(console, broker, create, send):
    page = console.page
    create("orders", partition_count=20)
    send("orders", *({"partition": partition, "body": "x"} for partition in (3, 3, 4)))
    page.clock.install()
    console.visit("hubs/orders")
    page.get_by_role("table", name="Partitions").get_by_role("button", name="Size").click()
    console.link("Partition 4").focus()
    page.evaluate("scrollTo(0, 200)")
    send("orders", {"partition": 4, "body": "x" * 500})
    expect(console.rows("Partitions").first).to_contain_text("Partition 4")
    expect(console.link("Partition 4")).to_be_focused()
    assert page.evaluate("scrollY") == 200

    # A browser without a window has no hidden tabs.
    hide = """hidden => {
      Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
      document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate("""() => {
      window.plainFetch = fetch.bind(window);
      window.askedWhileHidden = 0;
      window.fetch = (...given) => ((askedWhileHidden += document.hidden), plainFetch(...given));
    }""")
    page.evaluate(hide, True)
    for _ in range(5):
        page.clock.run_for(3000)
        page.evaluate("() => plainFetch('/health').then(() => {})")
    assert page.evaluate("askedWhileHidden") == 0
    send("orders", {"partition": 5, "body": "x" * 5000})
    page.evaluate(hide, False)
    expect(console.rows("Partitions").first).to_contain_text("Partition 5")


def test_no_page_overflows_a_phone(console, broker, create, send):
    page = console.page
    long = "w" * 200
    create(long, description=long, table=True, key_paths=["/k"], sort_key_path=f"/{long}")
    create("social", feed=True)
    send(long, {"json": {"k": long, long: long}, "properties": {long: long}})
    broker.api.post(f"/hubs/{long}/groups/{long}/reset", {"to": "earliest"})
    broker.api.post("/hubs/social/follow", {"edges": [[long, long]]})
    broker.api.post("/hubs/social/posts", {"author": long, "body": long}, status=201)
    page.set_viewport_size({"width": 360, "height": 740})
    # Cards clip, so what overflows one would be lost without widening the page.
    overflowing = """() => [...document.querySelectorAll("html, .card, dialog")]
      .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent.slice(0, 40))"""
    tabs = ["", "/events?open=true", "/events?live=true", f"/key?key={long}&ge=a&le=z", "/groups"]
    for view in ["", f"hubs/social/home?viewer={long}", *(f"hubs/{long}{tab}" for tab in tabs)]:
        console.visit(view)
        assert page.evaluate(overflowing) == [], view
    console.button("Reset…").click()
    console.button("Preview").click()
    expect(console.rows("Preview")).to_have_count(4)
    assert page.evaluate(overflowing) == []


def test_the_theme_follows_the_system_until_it_is_chosen(console):
    def background():
        return console.page.evaluate("getComputedStyle(document.body).backgroundColor")

    console.visit()
    light = background()
    console.button("Dark theme").click()
    console.page.reload()
    expect(console.button("Light theme")).to_be_visible()
    assert background() != light


def test_signing_in_too_few_rights_a_withdrawn_key_and_signing_out(console, broker, create, send):
    page = console.page
    create("orders")
    admin = broker.api.post("/access-keys", {"name": "admin", "rights": ["manage"]}, status=201)
    api = Api(broker.http, basic("admin", admin["primary_secret"]))
    reader = api.post("/access-keys", {"name": "reader", "rights": ["listen"], "hub": "orders"}, status=201)
    console.allow("status of 40[13]")

    console.visit("hubs/orders/events?live=true")
    console.submit("Sign in", {"Key name": "reader", "Secret": "wrong"})
    expect(page.locator("form").get_by_role("alert")).not_to_be_empty()
    expect(page.get_by_text("orders")).to_have_count(0)
    console.check_accessible()
    console.submit("Sign in", {"Secret": reader["primary_secret"]})
    expect(page.locator(".tail-bar .badge")).to_have_text("live")
    api.post("/hubs/orders/events", {"body": "for readers"})
    expect(console.rows("Events")).to_contain_text(["for readers"])
    assert page.evaluate("localStorage.length + document.cookie.length") == 0

    console.button("Send event").click()
    console.button("Send").click()
    expect(console.text("Your access key does not allow this")).to_be_visible()
    api.delete("/access-keys/reader")
    expect(page.get_by_text("no longer accepts 'reader'")).to_be_visible()

    secret = admin["secondary_secret"]
    connection_string = f"Endpoint=sb://localhost/;SharedAccessKeyName=admin;SharedAccessKey={secret}"
    console.submit("Sign in", {"Connection string": connection_string})
    expect(console.text("Signed in as admin")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="orders")).to_be_visible()
    console.button("Connect").click()
    expect(console.text("SharedAccessKeyName=admin;SharedAccessKey=YOUR_SECRET;EntityPath=orders;")).to_be_visible()
    console.button("Close").click()
    console.button("Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_token_that_may_only_send_is_told_what_it_cannot_see(console, broker, create):
    create("orders")
    admin = {"BRAID_CONNECTION_STRING": broker.run("access", "create", "admin", "--rights", "manage").stdout.strip()}
    broker.run("access", "create", "sender", "--rights", "send", "--hub", "orders", env=admin)
    token = broker.run("access", "token", "sender", env=admin).stdout.strip()
    console.allow("status of 40[13]")
    console.visit()
    console.submit("Sign in", {"Connection string": token})
    expect(console.text("Signed in as sender")).to_be_visible()
    for label in ("Events in", "Events out"):
        expect(console.tile(label).locator("dd")).to_have_text(["\N{EN DASH}"] * 2)
    expect(console.text("Events a second")).to_have_count(0)
    console.link("orders").click()
    expect(console.text("Your access key does not allow this")).to_be_visible()
    console.button("Send event").click()
    console.button("Send").click()
    expect(console.page).to_have_url(re.compile("/events"))
    assert len(broker.run("read", "orders", "--json", env=admin).json_lines()) == 1

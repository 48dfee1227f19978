"""Whatever users put in keys, bodies and names is shown as it is, and is never run."""

import base64
import json
import re

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
KEYS_AS_SHOWN = {
    MARKUP.encode(): MARKUP,
    b"a/b/../c?d=e&f#g": "a/b/../c?d=e&f#g",
    b"..": "..",
    b" 1+1 = 100% ": '" 1+1 = 100% "',
    "🧵 naïve".encode(): "🧵 naïve",
    "two\nlines\u202e".encode(): r"two\nlines\u202e",
    b"\xff\xfe\x00\\>": r"\xff\xfe\x00\x5c>",
}


def test_any_key_is_listed_and_opens_its_own_history(console, create, send):
    create("odd")
    send("odd", *({"key_base64": base64.b64encode(key).decode(), "body": key.hex()} for key in KEYS_AS_SHOWN))
    console.visit("hubs/odd")
    for key, shown in KEYS_AS_SHOWN.items():
        console.link(shown).click()
        expect(console.page.locator(".subject")).to_have_text(shown)
        console.submit("Apply", {"Order": "true"})
        expect(console.page).to_have_url(re.compile("desc=true"))
        expect(console.page.locator(".preview")).to_have_text([key.hex()])
        console.link("Load and storage").click()


def test_markup_stays_text_and_numbers_stay_exact(console, broker, create, send):
    page = console.page
    create("odd", description=MARKUP, partition_count=1)
    body = f'{{"id":18446744073709551615,"id":-9007199254740993,"2":1.10,"1":"{MARKUP}"}}'
    send("odd", {"key": MARKUP, "body": body, "properties": {MARKUP: MARKUP}}, {"body_base64": "AP9B"})
    broker.run("group", "reset", "odd", f"a/b?{MARKUP}", "--to", "earliest")

    console.visit()
    expect(console.rows("Hubs")).to_contain_text(MARKUP)
    console.link("2").click()  # The hub's lag.
    expect(page.locator(".subject")).to_have_text(f"a/b?{MARKUP}")
    expect(page.locator(".description").first).to_have_text(MARKUP)
    console.link("Events").click()
    console.button("0:0").click()
    formatted = f'{{\n  "id": 18446744073709551615,\n  "id": -9007199254740993,\n  "2": 1.10,\n  "1": "{MARKUP}"\n}}'
    expect(page.locator("pre")).to_have_js_property("textContent", formatted)
    expect(page.locator("h3 + .facts")).to_have_text(MARKUP * 2)
    console.button("Text").click()
    expect(page.locator("pre")).to_have_js_property("textContent", body)
    console.button("0:1").click()
    expect(page.locator("pre").first).to_have_text("00000000 00 ff 41 ..A")
    expect(page.locator("main img, main script")).to_have_count(0)

    console.allow("TrustedHTML")
    assert page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } }") == "TypeError"


def test_the_commands_under_connect_run_as_pasted(console, broker, braid, create, paste):
    path = "/it's $(touch run) `touch run`"
    create("-odd", key_paths=[path, "/__proto__/id"])
    console.visit("hubs/-odd")
    console.button("Connect").click()
    snippets = console.page.get_by_role("dialog").locator("pre")
    expect(snippets).to_have_count(4)
    for snippet in snippets.all_text_contents()[:2]:
        paste(snippet)
    bodies = [json.loads(event["body"]) for event in broker.api.get("/hubs/-odd/events")["events"]]
    assert bodies == [{"message": "hello", path[1:]: "example", "__proto__": {"id": "example"}}] * 2
    assert not (braid.directory / "run").exists()


def test_a_wrong_url_or_name_is_explained(console, broker, create):
    create("orders")
    console.allow("status of 40[04]")
    for view, explanation in {
        "nowhere": "There is no such page",
        "hubs/missing/events": "hub 'missing'",
        "hubs/orders?partition=9": "partition 9",
        "hubs/orders/events?partition=9": "partition 9",
        "hubs/orders/events?from=soon": "'soon'",
        "hubs/orders/key?key_base64=%25": "base64",
        "hubs/../events": "cannot ask for the name '..'",
    }.items():
        console.page.goto(f"http://{broker.http}/#/{view}")
        expect(console.page.locator(".status, .empty").get_by_text(explanation).first).to_be_visible()


def random_json(rng, depth=0):
    """Its text with random space, and its text as it should be laid out."""

    def spaced(text):
        return rng.choice(["", "", " ", "\n\t", "\r\n"]) + text + rng.choice(["", " "])

    def string():
        pieces = ["a", "é", "🧵", " ", ",", ":", "{", "]", r"\"", r"\\", r"\/", r"\n", r"\ud800", r"\u00E9"]
        return '"' + "".join(rng.choices(pieces, k=rng.randrange(5))) + '"'

    if depth == 5 or rng.random() < 0.4:
        number = str(rng.randrange(-(2**64), 2**64)) + rng.choice(["", "", ".10", "e400", "E-07"])
        scalar = rng.choice([string(), number, rng.choice(["true", "false", "null", "-0"])])
        return spaced(scalar), scalar
    opener, closer = rng.choice(["[]", "{}"])
    given, lines = [], []
    for _ in range(rng.randrange(4)):
        name = string() if opener == "{" else ""
        text, formatted = random_json(rng, depth + 1)
        given.append((name and spaced(name) + ":") + text)
        lines.append("\n" + "  " * (depth + 1) + (name and name + ": ") + formatted)
    inside = ",".join(lines) + "\n" + "  " * depth if lines else ""
    return spaced(opener + spaced(",".join(given)) + closer), opener + inside + closer


def test_the_formatter_changes_only_space_and_accepts_only_json(console, rng):
    def mutated(text):
        at = rng.randrange(len(text))
        return text[:at] + rng.choice(["", *'"\\,:[]{}0-.e \n\x00\xa0']) + text[at + rng.randrange(2) :]

    console.visit()
    format_all = """async (given) => {
      const { formatJson } = await import("/console/lib/json.js");
      const parses = (text) => { try { JSON.parse(text); return true; } catch { return false; } };
      const shown = (text) => formatJson(text)?.map((token) => token.text).join("") ?? null;
      return JSON.stringify(JSON.parse(given).map((text) => [shown(text), parses(text)]));
    }"""

    def run(texts):
        return json.loads(console.page.evaluate(format_all, json.dumps(texts)))

    cases = [random_json(rng) for _ in range(500)]
    assert run([text for text, _ in cases]) == [[formatted, True] for _, formatted in cases]
    texts = ["", "[1,]", "01", *(mutated(text) for text, _ in cases for _ in range(6))]
    results = run(texts)
    assert [text for text, (shown, valid) in zip(texts, results, strict=True) if (shown is not None) != valid] == []
    assert {valid for _, valid in results} == {True, False}

    deep = "[" * 20_000 + "]" * 20_000
    ((shown, _),) = run([deep])
    assert "".join(shown.split()) == deep and len(shown) < 70 * len(deep)

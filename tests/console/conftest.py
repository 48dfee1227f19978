"""The console in a real Chromium, served by a real broker. A test also fails if the browser logged an error."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from console_tools.browser import await_loaded, chromium, visit
from support.commands import BINARY, ROOT
from support.waiting import TIMEOUT, wait_until

AXE = ROOT / "node_modules/axe-core/axe.min.js"
expect.set_options(timeout=TIMEOUT * 1000)


class Console:
    def __init__(self, page, broker):
        self.page = page
        self.broker = broker
        self.errors = []
        self.allowed = []
        page.on("console", lambda message: message.type in ("error", "warning") and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("dialog", lambda dialog: (self.errors.append(f"a script opened {dialog.message}"), dialog.dismiss()))
        ours = (f"http://{broker.http}/", "about:")
        page.on("request", lambda request: request.url.startswith(ours) or self.errors.append(f"asked {request.url}"))

    def allow(self, pattern):
        """Chromium logs each request that fails, such as with `status of 404`."""
        self.allowed.append(pattern)

    def unexpected_errors(self):
        return [error for error in self.errors if not any(re.search(each, error) for each in self.allowed)]

    def visit(self, view=""):
        visit(self.page, self.broker.http, view)

    def button(self, name):
        return self._front().get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("main").get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self._front().get_by_label(label, exact=True)

    def text(self, text):
        return self._front().get_by_text(text).filter(visible=True)

    def rows(self, table):
        return self.page.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def tile(self, label):
        return self.page.locator(".tile").filter(has=self.page.get_by_text(label, exact=True))

    def submit(self, button, fields):
        for label, value in fields.items():
            control = self.field(label)
            if control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(value)
            else:
                control.fill(value)
        self.button(button).click()

    def click_bar(self, chart, index):
        canvas = self.page.get_by_role("slider", name=chart)
        canvas.hover()  # Which waits until the chart has stopped resizing.
        center = """(canvas, index) => {
            const bar = Chart.getChart(canvas).getDatasetMeta(0).data[index];
            return bar?.height > 0 && bar.getCenterPoint();
        }"""
        canvas.click(position=wait_until(lambda: canvas.evaluate(center, index), "the bar to be drawn"))

    def check_accessible(self):
        await_loaded(self.page)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        # Only colours differ between the themes.
        for theme, options in [("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})]:
            self.page.emulate_media(color_scheme=theme)
            expect(self.page.locator("html")).to_have_css("color-scheme", theme)
            run = "async options => (await axe.run({...options, resultTypes: ['violations']})).violations"
            serious = [
                (violation["id"], [node["html"] for node in violation["nodes"][:3]])
                for violation in self.page.evaluate(run, options)
                if violation["impact"] in ("serious", "critical")
            ]
            assert serious == [], f"{self.page.url} in the {theme} theme"

    def _front(self):
        return self.page.locator("dialog[open], body:not(:has(dialog[open]))")


# Playwright keeps an event loop running in this thread, which would get in the way of other folders' tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def console(browser, broker):
    with browser.new_context(viewport={"width": 1440, "height": 900}, timezone_id="Asia/Kolkata") as context:
        context.set_default_timeout(TIMEOUT * 1000)
        opened = Console(context.new_page(), broker)
        yield opened
        assert opened.unexpected_errors() == []


@pytest.fixture
def send(broker):
    """send("orders", {"key": "a", "body": "b"}, ...) gives the place of each event."""
    return lambda hub, *events: broker.api.post(f"/hubs/{hub}/events", {"events": events})["events"]


@pytest.fixture
def create(broker):
    return lambda name, **settings: broker.api.post("/hubs", {"name": name, **settings}, status=201)


@pytest.fixture
def paste(braid):
    """Runs one of the console's snippets in a shell, and requires that it reads back what it sent."""

    def run(snippet):
        script = f'braid() {{ "$0" "$@"; }}\n{snippet}'.replace("--idle-exit 2s", "--count 1")
        command = ["sh", "-ec", script, BINARY]
        shell = subprocess.run(
            command, cwd=braid.directory, env=braid.environment(), capture_output=True, timeout=TIMEOUT
        )
        assert (shell.returncode, b"hello" in shell.stdout) == (0, True), shell

    return run

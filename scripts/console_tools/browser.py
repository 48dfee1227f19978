"""The system's Chromium, under Playwright."""

import contextlib
import shutil
from collections.abc import Iterator

from playwright.sync_api import Browser, Page, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Every part of the page has had its first answer from the broker.
LOADED = "main:has(h1):not(:has([aria-busy]))"


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        raise FileNotFoundError("there is no chromium on the PATH")
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=program, args=FLAGS)) as browser,
    ):
        yield browser


def await_loaded(page: Page) -> None:
    page.locator(LOADED).wait_for()


def visit(page: Page, address: str, view: str = "") -> None:
    """Loads the console afresh at `view`, such as hubs/orders/events, and waits for its data."""
    page.goto("about:blank")
    page.goto(f"http://{address}/#/{view}")
    await_loaded(page)

"""Prints, as JSON, the seconds from asking for each view to its data being on the screen, with nothing cached."""

import argparse
import json

from console_tools.browser import LOADED, chromium

SETTLE_MS = 1000  # A new window starts processes of its own.
# The page's clock starts with the navigation. A frame's callback runs before it is painted, so one more is let pass.
STOPWATCH = f"""
window.usable = new Promise((resolve) => {{
  const stop = () => resolve(performance.now());
  const check = () => requestAnimationFrame(document.querySelector("{LOADED}") ? stop : check);
  requestAnimationFrame(check);
}});
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="of the HTTP listener")
    parser.add_argument("views", nargs="+", help="such as hubs/orders/events")
    options = parser.parse_args()
    seconds = []
    with chromium() as browser:
        browser.new_page().goto(f"http://{options.address}/health")  # The browser's own start is not the page's.
        for view in options.views:
            with browser.new_context() as context:
                page = context.new_page()
                page.add_init_script(STOPWATCH)
                page.wait_for_timeout(SETTLE_MS)
                page.goto(f"http://{options.address}/#/{view}", wait_until="commit")
                seconds.append(page.evaluate("window.usable") / 1000)
                if failures := page.locator(".status .notice").all_inner_texts():
                    raise SystemExit(f"#/{view} shows an error: {failures[0]}")
                if page.locator("tbody tr, .posts li").count() == 0:
                    raise SystemExit(f"#/{view} shows no data")
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()

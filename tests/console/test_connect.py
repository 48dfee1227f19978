"""The commands and the connection string that the console offers."""

from playwright.sync_api import expect

from support.waiting import TIMEOUT


def test_the_snippets_fit_and_run_with_a_made_certificate(browser, braid, start_broker, paste):
    made = braid.run("tls", "create", "--json").json()
    broker = start_broker("--tls-certificate", made["certificate"], "--tls-key", made["key"])
    with browser.new_context(viewport={"width": 1200, "height": 800}, ignore_https_errors=True) as context:
        context.set_default_timeout(TIMEOUT * 1000)
        page = context.new_page()
        page.goto(f"https://{broker.http}/")
        snippets = page.locator(".snippets pre")
        expect(snippets).to_have_count(4)
        # Once there is a hub, the commands no longer make one.
        for index in range(2):
            snippet = snippets.nth(index)
            assert snippet.evaluate("box => box.scrollWidth <= box.clientWidth")
            paste(snippet.text_content())
            expect(snippets.first).not_to_contain_text("hub create")
        assert snippets.nth(2).text_content() == f"bootstrap.servers={broker.kafka}\nsecurity.protocol=SSL"
        offered = snippets.last.text_content()
        assert offered == broker.ready["connection_string"] + ";EntityPath=orders"

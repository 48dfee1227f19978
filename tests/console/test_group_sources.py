"""The Groups page says what a group's lag is counted from."""

from playwright.sync_api import expect

from support.blobs import Store


def test_a_processors_claims_and_checkpoints_are_shown_as_what_they_are(console, broker, create, send):
    create("orders", partition_count=1)
    send("orders", *[{"body": "x"}] * 3)
    store = Store(broker)
    store.claim(0, "<b>worker</b>")
    console.visit("hubs/orders/groups")
    expect(console.rows("Groups")).to_contain_text(["no checkpoints"])
    expect(console.text("lag is from what was delivered")).to_be_visible()
    expect(console.rows("Members")).to_contain_text(["<b>worker</b>"])
    store.checkpoint(0, 1)
    expect(console.text("1 event behind, with 1 member. Its processors keep their checkpoints")).to_be_visible()

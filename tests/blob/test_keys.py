"""SharedKey signatures, and the rights of the keys that they stand for."""

import base64
import email.utils
import time

import pytest
from azure.core.pipeline.transport import RequestsTransport
from azure.storage.blob import ContainerClient

from support.api import Api, basic
from support.blobs import Store, container, refusal, request
from support.waiting import wait_until

SECRET = "a-secret-that-is-not-base64!"
CONFIG = f"""
hubs: [{{name: orders}}, {{name: other}}]
access_keys:
- {{name: Admin.1, rights: manage, secret: "{SECRET}"}}
- {{name: reader, rights: listen, hub: orders, secret: "{SECRET}"}}
- {{name: sender, rights: send, secret: "{SECRET}"}}
"""


@pytest.fixture
def locked(start_broker):
    broker = start_broker(config=CONFIG)
    broker.admin = Api(broker.http, basic("Admin.1", SECRET))
    return broker


def storage_string(broker, key, *options):
    env = {"BRAID_CONNECTION_STRING": broker.ready["connection_string"]}
    return broker.run("access", "show", key, "--storage", *options, env=env).stdout.strip()


def test_the_ready_files_string_signs_every_call_and_is_not_logged(locked):
    store = Store(locked, group="$Default")
    store.checkpoint(0, -1)
    assert store.claim(0, "", store.claim(0, "me"))
    assert store.checkpoints() == {0: -1}
    blobs = container(locked)
    awkward = {"a_b": "1", "a1": "2", "ab": "3", "A_": "4"}  # Bytes and the service sort these differently.
    blobs.upload_blob("a b+é", b"", metadata=awkward)
    assert [blob.metadata for blob in blobs.list_blobs("a b+", include=["metadata"])] == [awkward]
    assert len(list(blobs.list_blobs("", results_per_page=1))) == 3
    wait_until(lambda: "access show KEY --storage" in locked.log, "the advice")
    assert SECRET not in locked.log
    assert base64.b64encode(SECRET.encode()).decode() not in locked.log


def test_with_tls_the_ready_files_string_needs_only_the_authority(braid, start_broker, tmp_path):
    made = braid.run("tls", "create", tmp_path / "tls", "--json").json()
    broker = start_broker("--tls-certificate", made["certificate"], "--tls-key", made["key"], config=CONFIG)
    assert "BlobEndpoint=https://" in broker.ready["storage_connection_string"]
    store = Store(broker, connection_verify=made["ca"])
    store.checkpoint(0, -1)
    assert store.claim(0, "me")
    assert store.checkpoints() == {0: -1}


def test_a_key_reaches_only_the_blobs_of_hubs_that_it_may_listen_to(locked):
    Store(locked, hub="other").checkpoint(0, -1)
    reader = storage_string(locked, "reader")
    Store(locked, connection_string=reader).checkpoint(1, -1)
    foreign = Store(locked, hub="other", connection_string=reader)
    assert refusal(foreign.checkpoints, words="only for hub 'orders'") == (403, "AuthorizationFailure")
    assert refusal(foreign.checkpoint, 0, -1) == (403, "AuthorizationFailure")
    blobs = container(locked, connection_string=reader)
    assert refusal(blobs.delete_blob, "localhost/other/billing/checkpoint/0") == (403, "AuthorizationFailure")
    assert list(blobs.list_blob_names()) == ["localhost/orders/billing/checkpoint/1"]
    blobs.upload_blob("probe/1", b"").delete_blob()
    assert refusal(blobs.delete_container) == (403, "AuthorizationFailure")

    sender = container(locked, connection_string=storage_string(locked, "sender"))
    assert refusal(sender.upload_blob, "a", b"", words="listen right") == (403, "AuthorizationFailure")
    assert refusal(list, sender.list_blobs()) == (403, "AuthorizationFailure")


def test_a_wrong_old_or_missing_signature_is_refused(locked):
    good = locked.ready["storage_connection_string"]
    for wrong in (good.replace("AccountKey=", "AccountKey=AAAA"), good.replace("Admin.1", "stranger")):
        assert refusal(container(locked, connection_string=wrong).create_container) == (403, "AuthenticationFailed")
    unsigned = request(locked, "PUT", "box/a")
    assert (unsigned.status, "--storage" in unsigned.body) == (403, True)
    old = {"Authorization": "SharedKey account:x", "x-ms-date": email.utils.formatdate(time.time() - 1000, usegmt=True)}
    assert "within 15m" in request(locked, "PUT", "box/a", old).body


@pytest.mark.parametrize("header", ["x-ms-meta-a", "If-None-Match"])
def test_a_request_that_was_changed_after_signing_is_refused(locked, header):
    class Changing(RequestsTransport):
        def send(self, sent, **options):
            sent.headers[header] = "changed"
            return super().send(sent, **options)

    text = locked.ready["storage_connection_string"]
    blobs = ContainerClient.from_connection_string(text, "box", transport=Changing())
    assert refusal(blobs.upload_blob, "a", b"", metadata={"a": "1"}) == (403, "AuthenticationFailed")


def test_a_rotated_secret_works_until_it_is_withdrawn(locked):
    made = locked.admin.post("/access-keys", {"name": "new", "rights": ["listen"]}, status=201)
    blobs = container(locked, connection_string=made["storage_connection_string"])
    locked.admin.post("/access-keys/new/rotate", {})
    assert storage_string(locked, "new", "--secondary") == made["storage_connection_string"]
    blobs.create_container()
    locked.admin.post("/access-keys/new/rotate", {})
    assert refusal(blobs.get_container_properties) == (403, "AuthenticationFailed")

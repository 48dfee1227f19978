"""The Blob calls, as Azure's SDK makes them."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from xml.etree import ElementTree

import pytest
from azure.core import MatchConditions

from support.blobs import Store, container, refusal, request

ORDERS = "hubs: [{name: orders, partitions: 2}]"


def test_set_up_code_can_make_a_container_and_a_first_blob_makes_one(broker):
    made, unmade = container(broker, "made"), container(broker, "unmade")
    assert not made.exists()
    made.create_container(metadata={"Team": "billing"})
    assert made.get_container_properties().metadata == {"Team": "billing"}
    assert refusal(made.create_container) == (409, "ContainerAlreadyExists")
    assert list(unmade.list_blobs()) == []
    assert refusal(unmade.get_container_properties) == (404, "ContainerNotFound")
    unmade.upload_blob("a", b"")
    assert unmade.exists()
    assert unmade.download_blob("a").readall() == b""

    made.upload_blob("a", b"")
    unmade.delete_container()
    broker.restart()
    assert (unmade.exists(), list(unmade.list_blob_names()), list(made.list_blob_names())) == (False, [], ["a"])


def test_a_failed_condition_has_the_status_and_code_that_the_stores_look_for(broker):
    blob = container(broker).get_blob_client("a")
    stale = {"etag": "0x1", "match_condition": MatchConditions.IfNotModified}
    assert refusal(blob.set_blob_metadata, {}, if_none_match="*") == (404, "BlobNotFound")
    assert refusal(blob.set_blob_metadata, {}, **stale) == (404, "BlobNotFound")
    assert refusal(blob.get_blob_properties) == (404, "BlobNotFound")
    assert refusal(blob.upload_blob, b"", overwrite=True, **stale) == (412, "ConditionNotMet")
    made = blob.upload_blob(b"")
    assert refusal(blob.upload_blob, b"") == (409, "BlobAlreadyExists")
    assert refusal(blob.set_blob_metadata, {}, if_none_match="*") == (412, "ConditionNotMet")
    assert refusal(blob.delete_blob, **stale) == (412, "ConditionNotMet")
    assert refusal(blob.get_blob_properties, if_none_match=made["etag"])[0] == 304

    when, second = made["last_modified"], datetime.timedelta(seconds=1)
    assert refusal(blob.set_blob_metadata, {}, if_unmodified_since=when - second) == (412, "ConditionNotMet")
    assert refusal(blob.get_blob_properties, if_modified_since=when)[0] == 304
    assert blob.get_blob_properties(if_modified_since=when - second, if_unmodified_since=when).etag == made["etag"]


def test_names_and_metadata_stay_text_through_every_page(broker):
    blobs = container(broker)
    names = sorted(f"<a&b> {odd}" for odd in ["+", " x", "%41", "?#", "é", "🧵", "'\"", "]]>"])
    metadata = {"Note": "<b>&amp;\"'", "a_1": "1"}
    for name in names:
        blobs.upload_blob(name, b"", metadata=metadata)
    blobs.upload_blob("other", b"")
    pages = blobs.list_blobs("<a&b> ", include=["metadata"], results_per_page=3).by_page()
    assert [[(blob.name, blob.metadata) for blob in page] for page in pages] == [
        [(name, metadata) for name in names[start : start + 3]] for start in (0, 3, 6)
    ]
    assert blobs.get_blob_client(names[0]).get_blob_properties().metadata == metadata


def test_a_page_is_bounded_in_bytes(broker):
    for number in range(40):
        assert request(broker, "PUT", f"large/{number}", {"x-ms-meta-a": "x" * 8000}).status == 201
    assert [len(list(page)) for page in container(broker, "large").list_blobs().by_page()] == [31, 9]


def test_other_calls_are_refused_in_blobs_own_form(broker):
    blobs = container(broker)
    blob = blobs.upload_blob("a", b"")
    for call, *arguments in [
        (blobs.upload_blob, "b", b"content"),
        (blob.acquire_lease,),
        (blob.create_snapshot,),
        (blob.create_append_blob,),
        (blob.set_blob_tags, {"a": "b"}),
        (blob.get_block_list,),
        (blobs.get_account_information,),
        (list, blobs.walk_blobs()),
    ]:
        assert refusal(call, *arguments, words="checkpoint stores") == (400, "UnsupportedOperation"), call
    assert list(blobs.list_blob_names()) == ["a"]


def test_bad_input_is_named_and_nothing_is_stored(start_broker):
    broker = start_broker(config=ORDERS)
    checkpoint = "box/ns/orders/g/checkpoint"
    for method, path, headers, status, words in [
        ("PUT", "Box/a", {}, 400, "'Box' cannot name a container"),
        ("PUT", "box/a%09b", {}, 400, "cannot name a blob"),
        ("PUT", "box/a%ff", {}, 400, "cannot name a blob"),
        ("PUT", "box/a%EF%BF%BF", {}, 400, "cannot name a blob"),
        ("PUT", "box/" + "a" * 1025, {}, 400, "1024 bytes"),
        ("PUT", "box/a%", {}, 400, "two hex digits"),
        ("PUT", "box/a", {"x-ms-meta-a-b": "c"}, 400, "'a-b' must be an identifier"),
        ("PUT", "box/a", {"x-ms-meta-a": "1", "x-ms-meta-A": "2"}, 400, "given once"),
        ("PUT", "box/a", {"x-ms-meta-a": "x" * 8192}, 400, "limit of 8 KiB"),
        ("PUT", "box/a", {f"x-ms-meta-a{n}": "x" for n in range(17)}, 400, "16 pairs"),
        ("PUT", "box/a", {"If-Modified-Since": "noon"}, 400, "not an HTTP date"),
        ("PUT", "box/a", {"Content-Length": "100000000"}, 400, "a blob with content"),
        ("GET", "box?restype=container&comp=list&maxresults=0", {}, 400, "maxresults"),
        ("GET", "?comp=list", {}, 400, "checkpoint stores"),
        ("PUT", "box/ns/ordres/g/ownership/0", {}, 404, "no hub 'ordres'"),
        ("PUT", f"{checkpoint}/2", {}, 404, "partition"),
        ("PUT", f"{checkpoint}/01", {}, 404, "no partition '01'"),
        ("PUT", f"{checkpoint}/0", {"x-ms-meta-offset": "0"}, 400, "past the end of partition 0"),
        ("PUT", f"{checkpoint}/0", {"x-ms-meta-offset": str(2**63 - 1)}, 400, "past the end"),
        ("PUT", "box/a", {"Host": "site.example"}, 403, "Host 'site.example'"),
        ("PUT", "box/a", {"Origin": "http://site.example"}, 403, "Origin"),
    ]:
        response = request(broker, method, path, headers)
        error = ElementTree.fromstring(response.body)
        assert (response.status, error.findtext("Code")) == (status, response.headers["x-ms-error-code"]), path
        assert words in error.findtext("Message")
        assert "did you mean 'orders'" not in response.body
    assert not container(broker, "box").exists()
    assert broker.api.get("/hubs/orders/groups")["groups"] == []


def test_of_racing_claims_exactly_one_wins(start_broker):
    broker = start_broker(config=ORDERS)
    stores = [Store(broker) for _ in range(6)]
    etag = None
    with ThreadPoolExecutor(len(stores)) as pool:
        for _ in range(10):
            claims = [pool.submit(store.claim, 0, f"owner-{n}", etag) for n, store in enumerate(stores)]
            ((winner, won),) = [(n, claim.result()) for n, claim in enumerate(claims) if claim.result()]
            owner, etag = stores[0].claims()[0]
            assert (owner, f'"{etag}"') == (f"owner-{winner}", won)


def test_a_crash_loses_no_answered_write_and_repeats_no_etag(broker):
    def write_until_refused(name):
        try:
            while True:
                number = len(etags[name])
                etags[name].append(request(broker, "PUT", f"box/{name}", {"x-ms-meta-n": number}).headers["ETag"])
                if name == "a" and number % 20 == 19:
                    broker.kill()
        except (OSError, HTTPException):
            pass

    etags = {name: [] for name in "abcd"}
    for _ in range(3):
        with ThreadPoolExecutor(len(etags)) as pool:
            list(pool.map(write_until_refused, etags))
        broker.start()
        stored = {
            blob.name: int(blob.metadata["n"]) for blob in container(broker, "box").list_blobs(include="metadata")
        }
        for name, answered in etags.items():
            assert stored.get(name, -1) in (len(answered) - 1, len(answered))
    given = [etag for answered in etags.values() for etag in answered]
    assert None not in given
    assert len(set(given)) == len(given) >= 60


@pytest.mark.parametrize("path", ["/devstoreaccount1", ""])
def test_without_keys_any_account_works_with_or_without_its_name_in_the_path(broker, path):
    text = f"AccountName=devstoreaccount1;AccountKey=YW55;BlobEndpoint=http://{broker.ready['blob']}{path}"
    container(broker, connection_string=text).upload_blob("a/b", b"")
    assert request(broker, "HEAD", "checkpoints/a/b").status == 200

"""Random calls against a dictionary, with crashes between them."""

from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from support.blobs import request

NAMES = ["a", "a/", "a/b", "a/b/c", "a0", "a b", "ab", "b", "é"]
CONTAINERS = ["box", "box-2"]


def listed(broker, box, prefix, limit):
    blobs, marker = [], ""
    while True:
        query = urlencode({"prefix": prefix, "marker": marker, "maxresults": limit, "include": "metadata"})
        page = ElementTree.fromstring(request(broker, "GET", f"{box}?restype=container&comp=list&{query}").body)
        found = [(b.findtext("Name"), b.findtext(".//Etag"), b.findtext("Metadata/n")) for b in page.iter("Blob")]
        blobs += found
        if not (marker := page.findtext("NextMarker")):
            assert len(found) <= limit
            return blobs
        assert len(found) == limit


def expected_status(call, etag, match, none_match):
    if etag is None and call != "put":
        return 404
    if match and (etag is None or match not in ("*", etag)):
        return 412
    if etag and none_match in ("*", etag):
        return 304 if call == "head" else 409 if (call, none_match, match) == ("put", "*", None) else 412
    return {"put": 201, "delete": 202}.get(call, 200)


def test_conditions_and_listings_agree_with_a_model(broker, rng):
    model, given = {}, ["0x0"]
    for step in range(500):
        box, name = place = rng.choice(CONTAINERS), rng.choice(NAMES)
        etag, value = model.get(place, (None, None))
        call = rng.choice(["put", "put", "metadata", "head", "delete"])
        match, none_match = (rng.choice([None, None, None, "*", etag, rng.choice(given)]) for _ in range(2))
        headers = {"x-ms-meta-n": str(step)}
        for header, wanted in [("If-Match", match), ("If-None-Match", none_match)]:
            if wanted:
                headers[header] = rng.choice([wanted, wanted if wanted == "*" else f'"{wanted}"'])
        method, query = ("PUT", "?comp=metadata") if call == "metadata" else (call.upper(), "")
        response = request(broker, method, f"{box}/{quote(name)}{query}", headers)
        assert response.status == expected_status(call, etag, match, none_match), (step, call, etag, headers)
        if response.status == 202:
            del model[place]
        elif response.status == 200 and call == "head":
            assert (response.headers["ETag"], response.headers["x-ms-meta-n"]) == (f'"{etag}"', value)
        elif response.status < 300:
            new = response.headers["ETag"].strip('"')
            assert new not in given
            given.append(new)
            model[place] = new, str(step)

        if step % 170 == 169:
            broker.kill()
            broker.start()
        if step % 5 == 4:
            prefix = rng.choice(["", "c", *NAMES])
            wanted = sorted((n, *kept) for (b, n), kept in model.items() if b == box and n.startswith(prefix))
            assert listed(broker, box, prefix, rng.randint(1, 4)) == wanted, step

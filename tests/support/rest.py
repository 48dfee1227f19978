"""Event Hubs' REST send."""

import contextlib
import http.client
import json
from xml.etree import ElementTree

from support.waiting import TIMEOUT

BATCH = {"Content-Type": "application/vnd.microsoft.servicebus.json; charset=utf-8"}


def post(broker, path, body=b"x", headers=None, status=201):
    """A list is sent as a batch. Returns the response, with an error's text in `detail`."""
    if isinstance(body, list):
        body, headers = json.dumps(body).encode(), BATCH | (headers or {})
    with contextlib.closing(http.client.HTTPConnection(broker.http, timeout=TIMEOUT)) as connection:
        connection.request("POST", path, body, headers or {})
        response = connection.getresponse()
        text = response.read()
    assert response.status in (status if isinstance(status, tuple) else (status,)), text
    assert response.headers["Content-Type"] == "application/xml; charset=utf-8"
    if response.status == 201:
        assert text == b""
    else:
        error = ElementTree.fromstring(text)
        assert (error.tag, error.findtext("Code")) == ("Error", str(response.status))
        response.detail = error.findtext("Detail")
    return response

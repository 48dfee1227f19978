"""What is sent by REST reaches the SDKs with its types."""

import json

from support.rest import post


def test_headers_and_user_properties_keep_their_types(broker, connect):
    client = connect("orders", "--partitions", 1)
    described = {"PartitionKey": "ann", "MessageId": "m-1", "CorrelationId": "c-é", "TimeToLive": 90}
    headers = {"BrokerProperties": json.dumps(described), "Content-Type": "text/csv", "alert": "Strong Wind"}
    headers |= {"count": "-3", "code": '"3"', "late": "true", "price": "2.5", "at": '"Sun, 06 Nov 1994 08:49:37 GMT"'}
    post(broker, "/orders/messages", b"one", headers)
    properties = {"text": "1", "whole": 2**40, "real": 0.25, "truth": False}
    second = {"Body": "two", "UserProperties": properties | {"list": [1], "huge": 2**70}}
    post(broker, "/orders/messages", [second, {"Body": "three", "BrokerProperties": {"MessageId": 7}}])

    one, two, three = client.receive(3)
    fields = ("body", "key", "message_id", "correlation_id", "content_type")
    assert [one[name] for name in fields] == ["one", "ann", "m-1", "c-é", "text/csv"]
    expected = {"alert": "Strong Wind", "count": -3, "code": "3", "late": True, "price": 2.5}
    # Some SDKs give any timestamp as its number.
    assert one["properties"].pop("at") in ({"$time": 784111777000}, 784111777000)
    # As JSON, since Python holds True equal to 1.
    for event, wanted in [
        (one, expected),
        (two, properties | {"list": "[1]", "huge": str(2**70)}),
    ]:
        assert json.dumps(event["properties"], sort_keys=True) == json.dumps(wanted, sort_keys=True)
    assert (two.get("message_id"), two.get("content_type"), three["message_id"]) == (None, None, "7")

"""The server against its own description, with schemathesis."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.api import Api, basic
from support.commands import ROOT

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "unsupported_method",
]

# Requests go to things that exist, or most would get no further than 404.
CONFIG = """
[checks.negative_data_rejection]
expected-statuses = ["4xx"]

[parameters]
"path.hub" = "rows"
"path.group" = "workers"
"path.member" = "{member}"
"path.name" = "spare"
"query.wait_ms" = 0

[[operations]]
include-tag = "feeds"
parameters = {{ "path.hub" = "social", "query.viewer" = "ann" }}

[[operations]]
include-operation-id = ["hub.update", "hub.delete"]
parameters = {{ "path.hub" = "spare" }}

[[operations]]
include-operation-id = ["group.leave", "group.heartbeat"]
parameters = {{ "path.member" = "{other_member}" }}

# With raw=true any bytes are a valid body, whatever their Content-Type, and OpenAPI has no way to say so.
[[operations]]
include-operation-id = "events.send"
parameters = {{ "query.raw" = false }}

# A tail does not end.
[[operations]]
include-operation-id = "events.tail"
enabled = false
"""


def test_the_description_that_is_served_is_the_one_in_the_sources(broker):
    served = broker.api.get("/openapi.json")
    parts = [json.loads(file.read_text()) for file in (ROOT / "broker/http/openapi").glob("*.json")]
    assert served["paths"] == {path: methods for part in parts for path, methods in part["paths"].items()}


@pytest.mark.parametrize(
    ("phases", "examples"),
    [("examples,fuzzing", 5), pytest.param("examples,coverage,fuzzing", 100, marks=pytest.mark.slow)],
)
def test_replies_are_as_described_and_no_request_breaks_the_server(broker, make_hub, tmp_path, rng, phases, examples):
    api = make_hub("rows", table=True)
    make_hub("spare")
    broker.run("feed", "create", "social")
    api.post(
        "/hubs/rows/events", {"events": [{"key": "ann", "json": {}}, {"key_base64": "/w==", "body_base64": "/w=="}]}
    )
    api.delete("/hubs/rows/rows", key="bob")
    api.post("/hubs/social/follow", {"edges": [["ann", "bob"]]})
    api.post("/hubs/social/posts", {"author": "bob", "body": "hello"}, status=201)
    members = {
        name: api.post("/hubs/rows/groups/workers/members", {"session_timeout_ms": timeout}, status=201)["member"]
        for name, timeout in [("member", 1_800_000), ("other_member", 3000)]
    }
    secret = api.post("/access-keys", {"name": "the-tests-own", "rights": ["manage"]}, status=201)["primary_secret"]
    api = Api(broker.http, basic("the-tests-own", secret))
    api.post("/access-keys", {"name": "spare", "rights": ["send"]}, status=201)
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**members))
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"http://{broker.http}/api/v1/openapi.json"]
    command += ["--url", f"http://{broker.http}", "--phases", phases, "--max-examples", examples]
    command += ["--seed", rng.getrandbits(32), "--checks", ",".join(CHECKS), "--suppress-health-check", "all"]
    command += ["--max-redirects", 0, "--request-timeout", 60, "--no-color", "--auth", f"the-tests-own:{secret}"]
    environment = broker.braid.environment({"no_proxy": "*"})
    result = subprocess.run(
        list(map(str, command)), cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=1800
    )
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    assert api.get("/hubs/rows")["events"] > 3, "no send was accepted"

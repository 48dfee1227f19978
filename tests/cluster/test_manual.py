"""docs/cluster.md stays true."""

import re

from support.api import Api, basic
from support.commands import ROOT


def test_the_manuals_file_starts_a_node(own_stores, start_broker, tmp_path):
    [config] = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/cluster.md").read_text())
    (tmp_path / "secret").write_text(secret := "a-secret-that-is-long-enough")
    for pattern, ours in [
        (r"http://etcd-\d:2379", own_stores.etcd.url),
        (r"http://minio:9000", own_stores.minio.url),
        (r"/run/secrets/braid-admin", str(tmp_path / "secret")),
        (r"0\.0\.0\.0", "127.0.0.1"),
    ]:
        config, count = re.subn(pattern, ours, config)
        assert count, pattern
    keys = {name: value for name, value in own_stores.variables().items() if name.startswith("AWS_")}
    node = start_broker("--cluster-node-id", 1, config=config, env=keys)
    assert [each["state"] for each in Api(node.http, basic("admin", secret)).get("/cluster")["nodes"]] == ["serving"]

"""`braid tls create`, and TLS on every listener, judged by OpenSSL's strict checks and by curl."""

import json
import socket
import ssl
import stat
import subprocess

from support.waiting import TIMEOUT


def test_a_made_certificate_serves_every_listener(braid, start_broker, tmp_path):
    made = braid.run("tls", "create", "--host", "events.internal", "--json").json()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "tls").glob("*.key")} == {0o600}
    broker = start_broker("--tls-certificate", made["certificate"], "--tls-key", made["key"])

    strict = ssl.create_default_context(cafile=tmp_path / made["ca"])
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    for address in (broker.address, broker.http):
        for name in ("events.internal", "localhost", "127.0.0.1"):
            with strict.wrap_socket(socket.create_connection(address.split(":"), TIMEOUT), server_hostname=name) as tls:
                assert tls.version() == "TLSv1.3"

    key = broker.run("access", "create", "admin", "--rights", "manage", "--tls-ca", made["ca"], "--json").json()
    assert "UseDevelopmentEmulator" not in key["connection_string"]
    env = {"BRAID_CONNECTION_STRING": key["connection_string"]}
    assert "BRAID_TLS_CA" in broker.run("hub", "list", env=env, status=1).stderr
    broker.run("hub", "create", "a", env=env | {"BRAID_TLS_CA": made["ca"]})
    curl = ["curl", "-fsS", "--noproxy", "*", "--cacert", tmp_path / made["ca"], "-u", f"admin:{key['primary_secret']}"]
    shown = subprocess.run([*curl, f"https://{broker.http}/api/v1/hubs/a"], capture_output=True, check=True)
    assert json.loads(shown.stdout)["name"] == "a"


def test_a_renewal_keeps_the_authority(braid, tmp_path):
    def files():
        return {path.name: path.read_bytes() for path in (tmp_path / "my certs").iterdir()}

    assert "'my certs/server.crt'" in braid.run("tls", "create", "my certs").stdout
    before = files()
    assert "--renew" in braid.run("tls", "create", "my certs", status=2).stderr
    assert "leave out any port" in braid.run("tls", "create", "my certs", "--renew", "--host", "a:1", status=1).stderr
    assert files() == before
    braid.run("tls", "create", "my certs", "--renew", "--host", "*.example")
    assert {name for name, text in files().items() if text != before[name]} == {"server.crt", "server.key"}
    subprocess.run(["openssl", "verify", "-CAfile", "ca.crt", "server.crt"], cwd=tmp_path / "my certs", check=True)

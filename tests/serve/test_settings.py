"""Settings and hubs reach the running broker. tests/config covers reading them."""

HUBS = """
hubs:
  - name: orders
    partitions: {partitions}
    retention: {retention}
    description: Keyed by customer
"""


def test_a_flag_overrides_a_variable_which_overrides_the_file(start_broker):
    config = "native: {advertise: file.example:1}"
    env = {"BRAID_NATIVE_ADVERTISE": "variable.example:2"}
    assert start_broker(config=config).address == "file.example:1"
    assert start_broker(config=config, env=env).address == "variable.example:2"
    assert start_broker("--native-advertise", "flag.example:3", config=config, env=env).address == "flag.example:3"


def test_a_bad_flag_is_wrong_usage_and_a_bad_file_or_variable_is_a_failure(braid, tmp_path):
    (tmp_path / "braid.yaml").write_text("storage:\n  segment_byts: 1MiB\n")
    expected = "braid.yaml:2: unknown key 'storage.segment_byts'; did you mean 'segment_bytes'?"
    assert expected in braid.run("serve", "--free-ports", "--config", "braid.yaml", status=1).stderr
    assert expected in braid.run("serve", "--free-ports", env={"BRAID_CONFIG": "braid.yaml"}, status=1).stderr
    assert "BRAID_THREADS: 'x'" in braid.run("serve", "--free-ports", env={"BRAID_THREADS": "x"}, status=1).stderr
    assert "--threads: 'x'" in braid.run("serve", "--free-ports", "--threads", "x", status=2).stderr
    assert not (tmp_path / "data").exists()


def test_a_misspelt_variable_gets_a_warning_without_its_value(start_broker):
    log = start_broker(env={"BRAID_THREDS": "private"}).log
    assert "BRAID_THREDS is not a setting, and is ignored; did you mean BRAID_THREADS?" in log
    assert "private" not in log


def test_raising_the_size_of_an_event_is_enough(start_broker):
    broker = start_broker("--limits-event-bytes-max", "20MiB", config="hubs: [{name: large}]")
    body = "x" * (20 << 20)
    broker.run("send", "large", input=body)
    assert broker.run("read", "large", "--json").json()["body"] == body


def test_listed_hubs_are_made_once_and_then_follow_the_file(start_broker):
    broker = start_broker(config=HUBS.format(partitions=3, retention="2d"))
    hub = broker.run("hub", "show", "orders", "--json").json()
    assert (len(hub["partitions"]), hub["retention_ms"], hub["description"]) == (3, 172_800_000, "Keyed by customer")
    broker.run("send", "orders", input="a\nb\n")
    broker.run("hub", "create", "unlisted")

    broker.config_file.write_text(HUBS.format(partitions=3, retention="none"))
    broker.restart()
    assert broker.run("hub", "show", "orders", "--json").json()["retention_ms"] is None
    assert sorted(event["body"] for event in broker.run("read", "orders", "--json").json_lines()) == ["a", "b"]

    broker.config_file.write_text("")
    broker.restart()
    assert sorted(hub["name"] for hub in broker.run("hub", "list", "--json").json_lines()) == ["orders", "unlisted"]


def test_a_restart_changes_only_the_settings_that_the_file_spells_out(start_broker):
    broker = start_broker(config=HUBS.format(partitions=3, retention="2d"))
    broker.run("hub", "update", "orders", "--retention", "none")
    broker.config_file.write_text("hubs: [{name: orders, retention_bytes: 1GB}]")
    hub = broker.restart().run("hub", "show", "orders", "--json").json()
    assert (hub["partition_count"], hub["retention_ms"], hub["retention_bytes"]) == (3, None, 10**9)
    assert "the configuration changes hub 'orders'" in broker.log
    assert "changes hub" not in broker.restart().log


def test_the_file_cannot_change_a_partition_count(braid, start_broker, tmp_path):
    broker = start_broker(config=HUBS.format(partitions=3, retention="2d"))
    broker.run("send", "orders", input="a\n")
    broker.stop()
    (tmp_path / "changed.yaml").write_text(HUBS.format(partitions=4, retention="1s"))
    result = braid.run("serve", "--free-ports", "--data", broker.data, "--config", "changed.yaml", status=1)
    assert "hub 'orders' has 3 partitions and cannot have 4" in result.stderr
    assert broker.start().run("read", "orders", "--json").json()["body"] == "a"

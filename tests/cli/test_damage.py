"""What read and consume do about damage on disk."""

import pytest

from cli.helpers import bodies, checkpoints, create

READ = ("read", "events", "--json")
CONSUME = ("consume", "events", "--json", "--group", "workers")


@pytest.fixture
def damaged(broker):
    """A broker with three batches, of which the second, with two events, is damaged."""
    create(broker)
    for batch in ("before\n", "victim\nbystander\n", "after\n"):
        broker.run("send", "events", input=batch)
    broker.stop()
    (segment,) = broker.data.rglob("*.segment")
    content = segment.read_bytes()
    assert b"victim" in content
    segment.write_bytes(content.replace(b"victim", b"vicTim"))
    return broker.start()


@pytest.mark.parametrize("policy", [(), ("--on-damaged", "error"), ("--on-expired", "skip")])
def test_damage_is_an_error_after_the_events_before_it(damaged, policy):
    for command in (READ, CONSUME):
        result = damaged.run(*command, "--count", 2, *policy, status=1)
        assert bodies(result.json_lines()) == ["before"]
        assert ".segment is damaged" in result.stderr
        assert "--on-damaged skip" in result.stderr
    assert checkpoints(damaged) == [1]


def test_skipping_damage_says_what_was_missed_and_goes_on(damaged):
    for command in (READ, (*CONSUME, "--count", 2)):
        result = damaged.run(*command, "--on-damaged", "skip")
        assert bodies(result.json_lines()) == ["before", "after"]
        assert result.stderr.count("skipped 2 events: partition 0 of hub 'events': sequences 1 to 2") == 1
    assert checkpoints(damaged) == [4]

"""Consumer groups."""

import pytest

from kafka_clients.driver import Record
from kafka_clients.helpers import create, needs
from support.waiting import wait_until

PARTITIONS = {0, 1, 2, 3}
EACH_TIME = 5
QUICK = {"heartbeat_interval_ms": 200}


class Rounds:
    """Sends a few records to each partition at a time, and knows them all."""

    def __init__(self, broker, client):
        create(broker, len(PARTITIONS))
        self.broker = broker
        self.client = client
        self.sent = []

    def send(self):
        numbers = range(len(self.sent), len(self.sent) + EACH_TIME)
        records = [Record(b"%d-%d" % (p, n), partition=p) for p in sorted(PARTITIONS) for n in numbers]
        self.client.produce(records)
        self.sent += records
        return set(records)

    def send_to(self, *members):
        records = self.send()
        wait_until(lambda: records <= {r for member in members for r in member.records()}, "a round of records")
        return records

    def committed(self):
        rows = self.broker.run("group", "show", "orders", "billing", "--json", status=None).json_lines()
        return [row["checkpoint"] for row in rows] == [len(self.sent) // len(PARTITIONS)] * len(PARTITIONS)


@pytest.fixture
def rounds(broker, client):
    return Rounds(broker, client)


def wait_for_even_shares(*members):
    def shared():
        shares = [member.partitions() for member in members]
        return set().union(*shares) == PARTITIONS and all(len(s) * len(shares) == len(PARTITIONS) for s in shares)

    wait_until(shared, f"{len(members)} members to share the partitions")


def assert_each_reads_its_own(rounds, *members):
    records = rounds.send_to(*members)
    for member in members:
        own = [record for record in rounds.sent if record in records and record.partition in member.partitions()]
        assert sorted((r for r in member.records() if r in records), key=lambda r: r.partition) == own


def test_a_group_of_two_rebalances_commits_and_resumes_after_a_restart(broker, client, rounds):
    first = client.join()
    rounds.send_to(first)
    second = client.join()
    wait_for_even_shares(first, second)
    assert_each_reads_its_own(rounds, first, second)

    second.stop()
    wait_for_even_shares(first)
    rounds.send_to(first)
    read = first.stop() + second.records()
    assert sorted(record.value for record in read) == sorted(record.value for record in rounds.sent)
    assert rounds.committed()

    unread = rounds.send()
    broker.restart()
    third = client.join()
    unread |= rounds.send_to(third)
    assert sorted(record.value for record in third.stop()) == sorted(record.value for record in unread)
    assert rounds.committed()


@pytest.mark.slow
def test_members_commit_as_they_run_and_outlive_a_crash_of_the_broker(broker, client, rounds):
    members = client.join(), client.join()
    wait_for_even_shares(*members)
    before = rounds.send_to(*members)
    wait_until(rounds.committed, "the members' own commits")
    seen = [(len(member.records()), len(member.changes())) for member in members]

    broker.kill()
    broker.start()
    rounds.send_to(*members)
    for member, (_, changes) in zip(members, seen, strict=True):
        wait_until(lambda m=member, n=changes: any("assigned" in c for c in m.changes()[n:]), "a member to join again")
    wait_for_even_shares(*members)
    rounds.send_to(*members)
    wait_until(rounds.committed, "commits after the crash")
    for member, (records, _) in zip(members, seen, strict=True):
        assert not before & set(member.stop()[records:]), "what was committed came again"


@needs("cooperative")
def test_a_cooperative_member_gives_up_only_what_moves(client, rounds):
    cooperative = QUICK | {"partition_assignment_strategy": "cooperative-sticky"}
    first = client.join(**cooperative)
    wait_for_even_shares(first)
    rounds.send_to(first)
    second = client.join(**cooperative)
    wait_for_even_shares(first, second)
    assert sorted(p for change in first.changes() for p in change.get("revoked", [])) == sorted(second.partitions())
    assert_each_reads_its_own(rounds, first, second)
    assert set(first.stop() + second.stop()) == set(rounds.sent)


@needs("static")
def test_a_static_member_comes_back_to_its_partitions_and_disturbs_nobody(client, rounds):
    members = {"leader": client.join(group_instance_id="leader", **QUICK)}
    wait_for_even_shares(*members.values())
    members["follower"] = client.join(group_instance_id="follower", **QUICK)
    wait_for_even_shares(*members.values())
    assert_each_reads_its_own(rounds, *members.values())
    for name, other in [("follower", "leader"), ("leader", "follower")]:
        partitions, changes = members[name].partitions(), members[other].changes()
        members[name].stop()
        members[name] = client.join(group_instance_id=name, **QUICK)
        assert wait_until(members[name].partitions, f"the {name}'s partitions") == partitions
        assert_each_reads_its_own(rounds, *members.values())
        assert members[other].changes() == changes
    for member in members.values():
        member.stop()

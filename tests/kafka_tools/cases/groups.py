"""Joining, leaving and describing groups."""

import struct

from kafka_tools.comparison import settled
from support.waiting import wait_until

MEMBER_ID_REQUIRED, REBALANCE_IN_PROGRESS = 79, 27


def subscription(*topics):
    names = b"".join(struct.pack(">h", len(topic)) + topic.encode() for topic in topics)
    return struct.pack(">hi", 0, len(topics)) + names + struct.pack(">i", -1)


class Member:
    """On a connection of its own, since a join that waits holds up what follows it."""

    def __init__(self, stage, group, instance=None, protocols=("range",), topics=(), protocol_type="consumer"):
        self.kafka = stage.connect()
        self.identity = {"group": group, "member": "", "instance": instance}
        self.generation = -1
        self.offer = {
            "protocol_type": protocol_type,
            "protocols": [{"name": name, "metadata": subscription(*topics)} for name in protocols],
        }

    @property
    def id(self):
        return self.identity["member"]

    def start_join(self, version=5, **fields):
        return self.kafka.send("JoinGroup", version, **(self.identity | self.offer | fields))

    def joined(self, ticket):
        reply = self.kafka.receive(ticket)
        if reply["error"] in (0, MEMBER_ID_REQUIRED):
            self.identity["member"], self.generation = reply["member"], reply["generation"]
        return reply

    def join(self, version=5, **fields):
        return self.joined(self.start_join(version, **fields))

    def enter(self, **fields):
        """Becomes the only member of a stable group."""
        assert self.join(3 if self.identity["instance"] is None else 5, **fields)["error"] == 0
        assert self.sync(self)["error"] == 0
        return self

    def send(self, api, version, **fields):
        return self.kafka.send(api, version, **(self.identity | {"generation": self.generation} | fields))

    def call(self, api, version, **fields):
        return self.kafka.receive(self.send(api, version, **fields))

    def sync(self, *members, version=3, **fields):
        # Each is given no partitions, and its place in the list as user data.
        shares = [
            {"member": member.id, "assignment": struct.pack(">hiib", 0, 0, 1, place)}
            for place, member in enumerate(members)
        ]
        return self.call("SyncGroup", version, assignments=shares, **fields)

    def heartbeat(self, version=3, **fields):
        return self.call("Heartbeat", version, **fields)

    def notice_rebalance(self):
        wait_until(lambda: self.heartbeat()["error"] == REBALANCE_IN_PROGRESS, "a rebalance")

    def leave(self, version=3, **fields):
        who = {"member": self.id, "instance": self.identity["instance"]} | fields
        return self.kafka.call("LeaveGroup", version, group=self.identity["group"], member=who["member"], members=[who])


def describe(stage, *groups, version=4, **options):
    return stage.kafka.call("DescribeGroups", version, groups=groups, **options)


def listed(stage, version=4, **options):
    reply = stage.kafka.call("ListGroups", version, **options)
    return reply | {"groups": [group for group in reply["groups"] if group["group"].startswith(stage.prefix)]}


def coordinators(stage):
    for version in range(3):
        yield f"version {version}", settled(lambda v=version: stage.kafka.call("FindCoordinator", v, key=stage.name()))
    yield "an empty name", stage.kafka.call("FindCoordinator", 2)
    yield "an unknown type", stage.call_alone("FindCoordinator", 2, key="a", type=9)


def lone_members(stage):
    for version in range(6):
        group, other = stage.name(), min(version, 3)
        member = Member(stage, group)
        if version >= 4:
            yield f"an id in version {version}", member.join(version)
        yield f"join in version {version}", member.join(version)
        yield f"sync after version {version}", member.sync(member, version=other)
        yield f"heartbeat after version {version}", member.heartbeat(other)
        yield f"describe after version {version}", describe(stage, group, version=min(version, 4))
        yield f"leave after version {version}", member.leave(other)
        yield f"leave again after version {version}", member.leave(other)


def rebalances(stage):
    group = stage.name()
    first = Member(stage, group, protocols=("range", "sticky")).enter()
    second = Member(stage, group, protocols=("sticky",))
    yield "an id for the second", second.join()
    yield "an id starts no rebalance", first.heartbeat()
    ticket = second.start_join()
    first.notice_rebalance()
    yield "while joins are gathered", describe(stage, group)
    yield "a sync while joins are gathered", first.sync(first)
    yield "the leader joins again", first.join()
    yield "the second has joined", second.joined(ticket)
    yield "before the leader's sync", describe(stage, group)
    yield "a heartbeat before the leader's sync", second.heartbeat()
    yield "the same join again before the sync", second.join()
    ticket = second.send("SyncGroup", 3)
    yield "the leader's sync", first.sync(first, second)
    yield "the second's sync", second.kafka.receive(ticket)
    yield "a sync again", second.sync()
    yield "stable", describe(stage, group)
    yield "the same join again", second.join()
    yield "it starts no rebalance", first.heartbeat()
    ticket = first.start_join()
    second.notice_rebalance()
    yield "a join after the leader's", second.join()
    yield "the leader's join starts one", first.joined(ticket)
    yield "a sync that forgets a member", [first.sync(first), second.sync()]
    yield "the leader leaves", first.leave()
    yield "the other hears of it", second.heartbeat()
    yield "and leads", second.join()
    yield "the last leaves", second.leave()
    yield "a newcomer to the empty group", Member(stage, group).join(3)


def lapses(stage):
    group = stage.name()
    silent = Member(stage, group).enter(rebalance_timeout=2000)
    yield "a member that does not join again is dropped", Member(stage, group).join(3, rebalance_timeout=2000)
    yield "its heartbeat", silent.heartbeat()
    group = stage.name()
    silent = Member(stage, group).enter(session_timeout=6000)
    wait_until(lambda: not describe(stage, group)["groups"][0]["members"], "the session to end")
    yield "a heartbeat after the session's end", silent.heartbeat()


def static_members(stage):
    group = stage.name()
    old = Member(stage, group, "a")
    yield "no id is required", old.join()
    old.sync(old)
    new = Member(stage, group, "a")
    yield "the leader returns", new.join()
    yield "it keeps its assignment", new.sync()
    yield "described", describe(stage, group)
    yield "the old one's heartbeat", old.heartbeat()
    yield "the old one's sync", old.sync()
    yield "the old one's join", old.join()
    yield "the old one's commit", old.call("OffsetCommit", 7, topics=[{"name": stage.topic(), "partitions": [{}]}])
    yield "the old one leaves", old.leave()
    yield "a heartbeat of an unknown instance", new.heartbeat(instance="b")
    yield "a heartbeat with no instance", new.heartbeat(instance=None)
    changed = Member(stage, group, "a", protocols=("sticky", "range"))
    yield "it returns with another protocol", changed.join()
    yield "an unknown instance leaves", changed.leave(member="", instance="b")
    yield "removed by its instance alone", changed.leave(member="")
    yield "afterwards", changed.heartbeat()


def group_errors(stage):
    group = stage.name()
    member = Member(stage, group).enter()
    for case, fields in {
        "an empty group name": {"group": ""},
        "a short session": {"session_timeout": 5999},
        "a long session": {"session_timeout": 1_800_001},
        "another protocol type": {"protocol_type": "connect"},
        "no shared protocol": {"protocols": [{"name": "sticky"}]},
        "an unknown member": {"member": "nobody"},
        "a member of an unknown group": {"group": stage.name(), "member": "nobody"},
        "no protocols": {"group": stage.name(), "protocols": []},
        "no protocol type": {"group": stage.name(), "protocol_type": ""},
        "a group name with spaces": {"group": f"{stage.name()} é/x"},
        "opaque metadata": {"group": stage.name(), "protocols": [{"name": "range", "metadata": b"\xff"}]},
    }.items():
        yield f"join with {case}", Member(stage, group).join(3, **fields)
    yield "join with a group name of 300 bytes", Member(stage, stage.name().ljust(300, "a")).join(3)["error"]
    for case, fields in {
        "an old generation": {"generation": 0},
        "a later generation": {"generation": 2},
        "an unknown member": {"member": "nobody"},
        "no member": {"member": ""},
        "an unknown group": {"group": stage.name()},
        "an empty group name": {"group": ""},
    }.items():
        yield f"heartbeat with {case}", member.heartbeat(**fields)
        yield f"sync with {case}", member.sync(**fields)
    for version in (0, 3):
        yield (
            f"leave an unknown group in version {version}",
            Member(stage, stage.name()).leave(version, member="nobody"),
        )
        yield f"leave an empty group name in version {version}", Member(stage, "").leave(version, member="nobody")
    yield "nobody leaves", stage.kafka.call("LeaveGroup", 3, group=group)
    yield "the member is undisturbed", member.heartbeat()


def group_administration(stage):
    kafka, busy, stopped, workers, topic = stage.kafka, stage.name(), stage.name(), stage.name(), stage.topic()
    Member(stage, busy).enter()
    Member(stage, workers, protocol_type="connect").enter()
    member = Member(stage, stopped).enter()
    member.call("OffsetCommit", 7, topics=[{"name": topic, "partitions": [{}]}])
    member.leave()
    for version in range(5):
        yield f"list in version {version}", listed(stage, version)
    for states in (["Empty"], ["stable"], ["Stable", "Empty"], ["Asleep"]):
        yield f"list {' or '.join(states)}", listed(stage, 4, states=states)
    yield "describe several", describe(stage, busy, stopped, workers, stage.name())
    yield "describe an empty name", describe(stage, "")
    yield "operations", describe(stage, busy, operations=True)
    for version in (0, 1):
        yield f"refusals in version {version}", kafka.call("DeleteGroups", version, groups=[busy, stage.name()])
    yield "delete an empty name", kafka.call("DeleteGroups", 1, groups=[""])
    yield "delete", kafka.call("DeleteGroups", 1, groups=[stopped])
    yield "describe afterwards", describe(stage, stopped)
    yield "offsets afterwards", kafka.call("OffsetFetch", 5, group=stopped)
    yield "list afterwards", listed(stage)
    fleeting = stage.name()
    Member(stage, fleeting).enter().leave()
    yield "a group that left without a commit", describe(stage, fleeting)


SCRIPTS = [coordinators, lone_members, rebalances, lapses, static_members, group_errors, group_administration]

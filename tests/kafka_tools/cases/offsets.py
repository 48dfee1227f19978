"""Committing, fetching and deleting a group's offsets."""

from kafka_tools.cases.groups import Member, describe, listed
from support.kafka_records import batch


def at(topic, offset, partition=0, **fields):
    return [{"name": topic, "partitions": [{"partition": partition, "offset": offset} | fields]}]


def committed(stage, group, topic=None, partitions=(0,), version=5):
    topics = topic and [{"name": topic, "partitions": partitions}]
    return stage.kafka.call("OffsetFetch", version, group=group, topics=topics)


def with_records(stage, partitions):
    topic = stage.topic(partitions)
    stage.settle()
    for partition in range(partitions):
        stage.kafka.produce(topic, batch(*[b"a"] * 10), partition=partition)
    return topic


def commits_without_members(stage):
    kafka, group, topic = stage.kafka, stage.name(), with_records(stage, 2)

    def commit(topics, version=7, group=group, **fields):
        reply = kafka.call("OffsetCommit", version, group=group, topics=topics, **fields)
        return {"reply": reply, "then": committed(stage, group)}

    yield "fetch from an unknown group", committed(stage, group, topic)
    yield "fetch all from an unknown group", committed(stage, group)
    for version in range(2, 8):
        yield f"commit in version {version}", commit(at(topic, version, metadata=f"note {version}"), version)
    for version in range(1, 6):
        yield f"fetch in version {version}", committed(stage, group, topic, (0, 1), version)
    yield "described", describe(stage, group)
    yield "listed", listed(stage)
    yield "fetch an unknown topic", committed(stage, group, stage.name())
    yield "fetch an unknown partition", committed(stage, group, topic, (2,))
    yield "fetch an empty list", kafka.call("OffsetFetch", 5, group=group, topics=[])
    yield "backwards", commit(at(topic, 1))
    yield "null metadata", commit(at(topic, 2, metadata=None))
    yield "the most metadata", commit(at(topic, 3, metadata="m" * 4096))
    yield "too much metadata", commit(at(topic, 4, metadata="m" * 4097))
    yield "an unknown topic beside a known one", commit(at(stage.name(), 0) + at(topic, 5))
    yield "an unknown partition", commit(at(topic, 0, partition=2))
    yield "an unknown member", commit(at(topic, 6), member="nobody", generation=1)
    yield "a generation of an unknown group", commit(at(topic, 6), group=stage.name(), member="nobody", generation=1)
    yield "past the end", commit(at(topic, 1000), group=stage.name())
    yield "offset -1", commit(at(topic, -1), group=stage.name())
    yield "offset -5", commit(at(topic, -5), group=stage.name())
    yield "an empty group name", commit(at(topic, 1), group="")["reply"]
    kafka.call("DeleteGroups", 1, groups=[""])  # Other scripts ask for it too.
    kafka.call("DeleteTopics", 3, names=[topic])
    stage.settle()
    yield "after the topic is deleted", committed(stage, group, topic)


def commits_of_members(stage):
    group, topic = stage.name(), with_records(stage, 1)
    first, second = Member(stage, group, topics=[topic]).enter(), Member(stage, group, topics=[topic])

    def commit(offset, **fields):
        return {
            "reply": first.call("OffsetCommit", 7, topics=at(topic, offset), **fields),
            "then": committed(stage, group),
        }

    yield "a member", commit(1)
    yield "an old generation", commit(2, generation=0)
    yield "an unknown member", commit(3, member="nobody")
    yield "an outsider", commit(4, member="", generation=-1)
    ticket = second.start_join(3)
    first.notice_rebalance()
    yield "while joins are gathered", commit(5)
    first.join()
    second.joined(ticket)
    yield "before the leader's sync", commit(6)
    first.sync(first, second)
    yield "after the rebalance", commit(7)


def delete_offsets(stage):
    kafka, group, read, other = stage.kafka, stage.name(), with_records(stage, 2), with_records(stage, 1)

    def delete(topic, *partitions, group=group):
        reply = kafka.call("OffsetDelete", 0, group=group, topics=[{"name": topic, "partitions": partitions}])
        return {"reply": reply, "then": committed(stage, group)}

    yield "an unknown group", delete(read, 0)
    yield "an empty group name", delete(read, 0, group="")["reply"]
    member = Member(stage, group, topics=[read]).enter()
    for topics in (at(read, 1), at(read, 2, partition=1), at(other, 3)):
        member.call("OffsetCommit", 7, topics=topics)
    yield "a topic that is being read", delete(read, 0)
    yield "a topic that is not", delete(other, 0)
    member.leave()
    yield "an empty group", delete(read, 0)
    yield "again", delete(read, 0)
    yield "an unknown topic", delete(stage.name(), 0)
    yield "an unknown partition", delete(read, 2)
    workers = stage.name()
    Member(stage, workers, protocol_type="connect").enter()
    yield "a group that is not of consumers", delete(read, 0, group=workers)


SCRIPTS = [commits_without_members, commits_of_members, delete_offsets]

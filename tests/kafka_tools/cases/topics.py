"""Making, finding and deleting topics."""

from support.kafka_records import batch

BAD_NAMES = {
    "an empty name": "",
    "a dot": ".",
    "two dots": "..",
    "a slash": "a/b",
    "a space": "a b",
    "an accent": "café",
    "250 letters": "a" * 250,
}


def named(*names):
    return [{"name": name} for name in names]


def metadata(stage):
    kafka, topic, missing = stage.kafka, stage.topic(2), stage.name()

    def own(reply):
        return reply | {"topics": [found for found in reply["topics"] if found["name"].startswith(stage.prefix)]}

    for version in range(9):
        yield f"version {version}", kafka.call("Metadata", version, topics=named(topic, missing))
        yield f"an empty list in version {version}", own(kafka.call("Metadata", version))
    yield "every topic", own(kafka.call("Metadata", 8, topics=None))
    yield "a name twice", kafka.call("Metadata", 8, topics=named(topic, topic))
    yield "creation on first use is off", kafka.call("Metadata", 8, topics=named(missing), auto_create=True)
    yield "a name in another case", kafka.call("Metadata", 8, topics=named(topic.upper()))["topics"][0]["error"]
    yield "operations", kafka.call("Metadata", 8, topics=named(topic), cluster_operations=True, topic_operations=True)
    yield "the topic of offsets", kafka.call("Metadata", 8, topics=named("__consumer_offsets"))["topics"][0]["error"]
    for case, name in BAD_NAMES.items():
        yield case, kafka.call("Metadata", 8, topics=named(name))
        yield f"{case}, to be created", kafka.call("Metadata", 8, topics=named(name), auto_create=True)


def create_topics(stage):
    kafka = stage.kafka

    def create(version=4, validate_only=False, **topic):
        """With the number of partitions that the topic then has."""
        topic = {"name": stage.name()} | topic
        (reply,) = kafka.call("CreateTopics", version, topics=[topic], validate_only=validate_only)["topics"]
        stage.settle()
        return reply | {"made": len(kafka.call("Metadata", 8, topics=named(topic["name"]))["topics"][0]["partitions"])}

    def placed(*partitions, node=1):
        return [{"partition": partition, "brokers": [node]} for partition in partitions]

    for version in (2, 3, 4):
        yield f"version {version}", create(version, partitions=3, replicas=1)
    yield "defaults", create()
    yield "only a check", create(validate_only=True)
    yield "a check that fails", create(validate_only=True, partitions=0)
    existing = stage.topic()
    yield "a name in use", create(name=existing)
    yield "a check of a name in use", create(name=existing, validate_only=True)
    yield "a name in use in another case", create(name=existing.upper(), partitions=1)
    yield "a name with a dot", create(name=f"{stage.prefix}.a")
    yield "the same with an underscore", create(name=f"{stage.prefix}_a")
    yield "249 letters", create(name=stage.name().ljust(249, "a"))
    for case, name in BAD_NAMES.items():
        yield case, create(name=name)
    yield "no partitions", create(partitions=0)
    yield "negative partitions", create(partitions=-2)
    yield "two billion partitions", create(partitions=2 * 10**9)
    yield "a check of 2000 partitions", create(partitions=2000, validate_only=True)
    yield "no replicas", create(replicas=0)
    yield "negative replicas", create(replicas=-2)
    yield "three replicas", create(partitions=1, replicas=3)
    yield "an assignment", create(assignments=placed(0, 1))
    yield "an assignment with a gap", create(assignments=placed(0, 2))
    yield "an assignment with a repeat", create(assignments=placed(0, 0))
    yield "an assignment to an unknown node", create(assignments=placed(0, node=7))
    yield "an assignment and a count", create(partitions=1, assignments=placed(0))
    twice, once = stage.name(), stage.name()
    yield "a name twice", kafka.call("CreateTopics", 4, topics=named(twice, once, twice))
    yield "no topics", kafka.call("CreateTopics", 4)


def delete_topics(stage):
    kafka = stage.kafka
    for version in (1, 2, 3):
        topic = stage.topic()
        kafka.produce(topic, batch(b"a"))
        yield f"version {version}", kafka.call("DeleteTopics", version, names=[topic, stage.name()])
    stage.settle()
    yield "again", kafka.call("DeleteTopics", 3, names=[topic])
    yield "metadata afterwards", kafka.call("Metadata", 8, topics=named(topic))
    yield "a produce afterwards", kafka.produce(topic, batch(b"a"))
    yield "a fetch afterwards", kafka.fetch(topic, 0)
    yield "made again", kafka.create(topic)
    stage.settle()
    yield "it starts empty", kafka.fetch(topic, 0)
    yield "a name twice", kafka.call("DeleteTopics", 3, names=[topic, topic])
    yield "a bad name", kafka.call("DeleteTopics", 3, names=["a/b"])
    yield "no topics", kafka.call("DeleteTopics", 3)


def create_partitions(stage):
    def grow(name, count, version=1):
        return stage.kafka.call("CreatePartitions", version, topics=[{"name": name, "count": count}])

    topic = stage.topic(2)
    for version in (0, 1):
        yield f"fewer in version {version}", grow(topic, 1, version)
        yield f"an unknown topic in version {version}", grow(stage.name(), 3, version)
    yield "as many", grow(topic, 2)
    yield "a name twice", stage.kafka.call("CreatePartitions", 1, topics=[{"name": topic, "count": 1}] * 2)
    yield "more", grow(topic, 3)


SCRIPTS = [metadata, create_topics, delete_topics, create_partitions]

"""The configs of topics and of the broker."""

GROUP, BROKER = 32, 4
SET, DELETE, APPEND, SUBTRACT = range(4)
SET_ON_TOPIC = 1
VALUES = [
    ("cleanup.policy", "compact"),
    ("cleanup.policy", "compact,delete"),
    ("cleanup.policy", "delete, compact"),
    ("cleanup.policy", ""),
    ("cleanup.policy", "shred"),
    ("retention.ms", "-1"),
    ("retention.ms", "0"),
    ("retention.ms", "9223372036854775807"),
    ("retention.ms", "-2"),
    ("retention.ms", "soon"),
    ("retention.ms", None),
    ("retention.bytes", "1"),
    ("min.compaction.lag.ms", "-1"),
    ("delete.retention.ms", "1000"),
    ("segment.bytes", "52428800"),
    ("segment.bytes", "1"),
    ("segment.bytes", "4294967296"),
    ("min.insync.replicas", "0"),
    ("min.cleanable.dirty.ratio", "0.01"),
    ("min.cleanable.dirty.ratio", "2"),
    ("compression.type", "zstd"),
    ("compression.type", "rar"),
    ("message.timestamp.type", "CreateTime"),
    ("message.timestamp.type", "LogAppendTime"),
    ("unclean.leader.election.enable", "maybe"),
    ("remote.storage.enable", "true"),
    ("no.such.config", "1"),
]


def describe(stage, name, version=3, keys=None, kind=2, **options):
    resources = [{"type": kind, "name": name, "keys": keys}]
    (result,) = stage.kafka.call("DescribeConfigs", version, resources=resources, **options)["results"]
    return result | {"configs": {config["name"]: config for config in result["configs"]}}


def set_on(stage, topic):
    stage.settle()
    configs = describe(stage, topic)["configs"]
    return {name: config["value"] for name, config in configs.items() if config["source"] == SET_ON_TOPIC}


def describe_configs(stage):
    topic = stage.topic(configs={"retention.ms": "3600000"})
    keys = ["retention.ms", "cleanup.policy", "no.such.config"]
    for version in (1, 2, 3):
        yield f"version {version}", describe(stage, topic, version, keys)
    yield "every config", describe(stage, topic)
    yield "an empty list of keys", "retention.ms" in describe(stage, topic, keys=[])["configs"]
    yield "synonyms", describe(stage, topic, keys=["retention.ms"], synonyms=True)
    documented = describe(stage, topic, keys=["retention.ms"], documentation=True)
    yield "documentation", bool(documented["configs"]["retention.ms"]["documentation"])
    yield "an unknown topic", describe(stage, stage.name())
    yield "a bad name", describe(stage, "a/b")
    keys = ["auto.create.topics.enable", "num.partitions", "message.max.bytes", "log.cleanup.policy", "node.id"]
    broker = describe(stage, "1", kind=BROKER, keys=keys)
    yield "the broker", broker | {"configs": {name: config["value"] for name, config in broker["configs"].items()}}
    yield "all brokers", describe(stage, "", kind=BROKER, keys=keys)
    yield "another broker", describe(stage, "7", kind=BROKER)
    yield "a broker that is no number", describe(stage, "seven", kind=BROKER)
    yield "a group", describe(stage, stage.name(), kind=GROUP)["error"]
    yield "an unknown kind", stage.call_alone("DescribeConfigs", 3, resources=[{"type": 99, "name": topic}])


def config_values(stage):
    for name, value in VALUES:
        topic = stage.name()
        reply = stage.kafka.create(topic, configs={name: value})
        yield f"{name}={value}", reply | {"set": set_on(stage, topic)}


def alter_configs(stage):
    topic = stage.topic(configs={"segment.ms": "60000"})

    def alter(*configs, version=1, name=topic, kind=2, **options):
        resource = {"type": kind, "name": name, "configs": [{"name": key, "value": value} for key, value in configs]}
        reply = stage.kafka.call("AlterConfigs", version, resources=[resource], **options)
        return reply | {"set": set_on(stage, topic)}

    yield "version 0", alter(("retention.ms", "3600000"), version=0)
    yield "version 1", alter(("cleanup.policy", "compact"), ("delete.retention.ms", "5000"))
    yield "only a check", alter(("retention.ms", "7200000"), validate_only=True)
    yield "a bad value", alter(("retention.bytes", "5000000"), ("retention.ms", "soon"))
    yield "an unknown config", alter(("no.such.config", "1"))
    yield "an unknown topic", alter(name=stage.name())
    yield "an unknown kind", alter(kind=99)
    yield "nothing", alter()
    yield "a null value", alter(("retention.ms", None))
    yield "a config twice", alter(("retention.ms", "3600000"), ("retention.ms", "7200000"))


def alter_configs_incrementally(stage):
    topic = stage.topic(configs={"segment.ms": "60000"})

    def alter(*edits, name=topic, kind=2, times=1, **options):
        configs = [dict(zip(("operation", "name", "value"), edit, strict=True)) for edit in edits]
        resources = [{"type": kind, "name": name, "configs": configs}] * times
        reply = stage.call_alone("IncrementalAlterConfigs", 0, resources=resources, **options)
        return {"reply": reply, "set": set_on(stage, topic)}

    yield "set", alter((SET, "retention.ms", "3600000"))
    yield "append to a default", alter((APPEND, "cleanup.policy", "compact"))
    yield "append what is there", alter((APPEND, "cleanup.policy", "compact"))
    yield "subtract", alter((SUBTRACT, "cleanup.policy", "delete"))
    yield "delete", alter((DELETE, "cleanup.policy", None), (DELETE, "retention.ms", None))
    yield "delete what is not set", alter((DELETE, "retention.bytes", None))
    yield "delete an unknown config", alter((DELETE, "no.such.config", None))
    yield "only a check", alter((SET, "retention.ms", "7200000"), validate_only=True)
    yield "append to a number", alter((APPEND, "retention.ms", "1"))
    yield "a bad value", alter((SET, "retention.bytes", "5000000"), (SET, "retention.ms", "soon"))
    yield "a null value", alter((SET, "retention.ms", None))
    yield "an unknown config", alter((SET, "no.such.config", "1"))
    yield "an unknown operation", alter((9, "retention.ms", "1"))
    yield "an unknown topic", alter((SET, "retention.ms", "3600000"), name=stage.name())
    yield "the broker", alter((SET, "log.cleaner.threads", "1"), name="1", kind=BROKER, validate_only=True)
    yield "a topic twice", alter(times=2)
    yield "a config twice", alter((SET, "retention.ms", "3600000"), (SET, "retention.ms", "7200000"))


SCRIPTS = [describe_configs, config_values, alter_configs, alter_configs_incrementally]

"""For each API: its key, its first flexible version, and the fields of its request and of its reply.

A field is NAME[@FIRST[-LAST]][=DEFAULT]:TYPE. An array is [TYPE], or [ FIELD ... ] with a space after the bracket.
"""

NEVER = 99
ALTERED = "throttle:i32 results:[ error:i16 message:str type:i8 name:str ]"
NAMED_ERRORS = "throttle:i32 topics:[ name:str error:i16 message:str ]"

APIS = {
    "Produce": (
        0,
        9,
        """transactional_id@3=null:str acks=-1:i16 timeout=30000:i32
        topics:[ name:str partitions:[ partition:i32 records:bytes ] ]""",
        """topics:[ name:str partitions:[ partition:i32 error:i16 offset:i64 append_time@2:i64 first@5:i64
        record_errors@8:[ index:i32 message:str ] message@8:str ] ] throttle@1:i32""",
    ),
    "Fetch": (
        1,
        12,
        """replica=-1:i32 wait:i32 min_bytes=1:i32 max_bytes=52428800:i32 isolation:i8 session@7:i32 epoch@7=-1:i32
        topics:[ name:str partitions:[ partition:i32 leader_epoch@9=-1:i32 offset:i64 first@5=-1:i64
        max_bytes=1048576:i32 ] ] forgotten@7:[ name:str partitions:[i32] ] rack@11:str""",
        """throttle:i32 error@7:i16 session@7:i32 topics:[ name:str partitions:[ partition:i32 error:i16 end:i64
        stable:i64 first@5:i64 aborted:[ producer:i64 offset:i64 ] replica@11:i32 records:bytes ] ]""",
    ),
    "ListOffsets": (
        2,
        6,
        """replica=-1:i32 isolation@2:i8
        topics:[ name:str partitions:[ partition:i32 leader_epoch@4=-1:i32 time:i64 ] ]""",
        """throttle@2:i32
        topics:[ name:str partitions:[ partition:i32 error:i16 time:i64 offset:i64 leader_epoch@4:i32 ] ]""",
    ),
    "Metadata": (
        3,
        9,
        "topics:[ name:str ] auto_create@4:bool cluster_operations@8:bool topic_operations@8:bool",
        """throttle@3:i32 brokers:[ id:i32 host:str port:i32 rack@1:str ] cluster_id@2:str controller@1:i32
        topics:[ error:i16 name:str internal@1:bool partitions:[ error:i16 partition:i32 leader:i32 leader_epoch@7:i32
        replicas:[i32] in_sync:[i32] offline@5:[i32] ] operations@8:i32 ] operations@8:i32""",
    ),
    "FindCoordinator": (10, 3, "key:str type@1:i8", "throttle@1:i32 error:i16 message@1:str id:i32 host:str port:i32"),
    "OffsetCommit": (
        8,
        8,
        """group:str generation=-1:i32 member:str instance@7=null:str retention@2-4=-1:i64
        topics:[ name:str partitions:[ partition:i32 offset:i64 leader_epoch@6=-1:i32 metadata:str ] ]""",
        "throttle@3:i32 topics:[ name:str partitions:[ partition:i32 error:i16 ] ]",
    ),
    "OffsetFetch": (
        9,
        6,
        "group:str topics=null:[ name:str partitions:[i32] ]",
        """throttle@3:i32
        topics:[ name:str partitions:[ partition:i32 offset:i64 leader_epoch@5:i32 metadata:str error:i16 ] ]
        error@2:i16""",
    ),
    "JoinGroup": (
        11,
        6,
        """group:str session_timeout=30000:i32 rebalance_timeout@1=30000:i32 member:str instance@5=null:str
        protocol_type:str protocols:[ name:str metadata:bytes ]""",
        """throttle@2:i32 error:i16 generation:i32 protocol:str leader:str member:str
        members:[ member:str instance@5:str metadata:bytes ]""",
    ),
    "Heartbeat": (12, 4, "group:str generation:i32 member:str instance@3=null:str", "throttle@1:i32 error:i16"),
    "LeaveGroup": (
        13,
        4,
        "group:str member@0-2:str members@3:[ member:str instance=null:str ]",
        "throttle@1:i32 error:i16 members@3:[ member:str instance:str error:i16 ]",
    ),
    "SyncGroup": (
        14,
        4,
        "group:str generation:i32 member:str instance@3=null:str assignments:[ member:str assignment:bytes ]",
        "throttle@1:i32 error:i16 assignment:bytes",
    ),
    "DescribeGroups": (
        15,
        5,
        "groups:[str] operations@3:bool",
        """throttle@1:i32 groups:[ error:i16 group:str state:str protocol_type:str protocol:str
        members:[ member:str instance@4:str client:str host:str metadata:bytes assignment:bytes ] operations@3:i32 ]""",
    ),
    "ListGroups": (
        16,
        3,
        "states@4:[str]",
        "throttle@1:i32 error:i16 groups:[ group:str protocol_type:str state@4:str ]",
    ),
    "DeleteGroups": (42, 2, "groups:[str]", "throttle:i32 groups:[ group:str error:i16 ]"),
    "OffsetDelete": (
        47,
        NEVER,
        "group:str topics:[ name:str partitions:[i32] ]",
        "error:i16 throttle:i32 topics:[ name:str partitions:[ partition:i32 error:i16 ] ]",
    ),
    "SaslHandshake": (17, NEVER, "mechanism:str", "error:i16 mechanisms:[str]"),
    "ApiVersions": (
        18,
        3,
        "software@3:str software_version@3:str",
        "error:i16 apis:[ key:i16 lowest:i16 highest:i16 ] throttle@1:i32",
    ),
    "CreateTopics": (
        19,
        5,
        """topics:[ name:str partitions=-1:i32 replicas=-1:i16 assignments:[ partition:i32 brokers:[i32] ]
        configs:[ name:str value:str ] ] timeout=30000:i32 validate_only:bool""",
        NAMED_ERRORS,
    ),
    "DeleteTopics": (20, 4, "names:[str] timeout=30000:i32", "throttle:i32 topics:[ name:str error:i16 ]"),
    "DeleteRecords": (
        21,
        2,
        "topics:[ name:str partitions:[ partition:i32 offset:i64 ] ] timeout=30000:i32",
        "throttle:i32 topics:[ name:str partitions:[ partition:i32 first:i64 error:i16 ] ]",
    ),
    "InitProducerId": (22, 2, "transactional_id=null:str timeout=60000:i32", "throttle:i32 error:i16 id:i64 epoch:i16"),
    "DescribeConfigs": (
        32,
        4,
        "resources:[ type=2:i8 name:str keys=null:[str] ] synonyms:bool documentation@3:bool",
        """throttle:i32 results:[ error:i16 message:str type:i8 name:str configs:[ name:str value:str read_only:bool
        source:i8 sensitive:bool synonyms:[ name:str value:str source:i8 ] type@3:i8 documentation@3:str ] ]""",
    ),
    "AlterConfigs": (
        33,
        2,
        "resources:[ type=2:i8 name:str configs:[ name:str value:str ] ] validate_only:bool",
        ALTERED,
    ),
    "SaslAuthenticate": (36, 2, "token:bytes", "error:i16 message:str token:bytes lifetime@1:i64"),
    "CreatePartitions": (
        37,
        2,
        "topics:[ name:str count:i32 assignments=null:[ brokers:[i32] ] ] timeout=30000:i32 validate_only:bool",
        NAMED_ERRORS,
    ),
    "IncrementalAlterConfigs": (
        44,
        1,
        "resources:[ type=2:i8 name:str configs:[ name:str operation:i8 value:str ] ] validate_only:bool",
        ALTERED,
    ),
}

"""confluent-kafka, with the librdkafka in its wheel."""

from kafka_clients.serving import python_command

CODECS = {"gzip", "snappy", "lz4", "zstd"}
LACKS = set()
ERRORS = {
    "wrong secret": "_AUTHENTICATION",
    "transactions": "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
    "more partitions": "never change",
}


def command():
    return python_command(__file__)

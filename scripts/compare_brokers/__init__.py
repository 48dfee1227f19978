"""scripts/compare: braid beside Apache Kafka, NATS JetStream and Redis Streams."""

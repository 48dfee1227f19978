"""Three nodes, etcd and an object store, each in a network namespace of its own."""

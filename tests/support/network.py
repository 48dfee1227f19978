"""Wrappers that run commands in a network of their own, where any port is free and nothing else can be reached."""

NO_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def beside(process):
    """In the network of one that was started under NO_NETWORK."""
    return ["nsenter", "--target", str(process.pid), "--user", "--net", "--preserve-credentials"]

CONFIG = "monitor: {warn_after: 100ms}\nhubs: [{name: orders, partitions: 2}]\n"


def send(broker, partition, count):
    broker.api.post("/hubs/orders/events", {"events": [{"partition": partition, "body": "x"}] * count})


def listed(broker):
    """(source, members, lag), by name."""
    groups = broker.api.get("/hubs/orders/groups")["groups"]
    return {group["name"]: (group["source"], group["members"], group["lag"]) for group in groups}


def shown(broker, *fields, group="billing"):
    rows = broker.run("group", "show", "orders", group, "--json").json_lines()
    return [tuple(row[field] for field in fields) for row in rows]


def stalled(broker):
    return {each["group"] for each in broker.api.get("/node")["warnings"] if each["kind"] == "stalled_group"}

"""A table in the real binary, killed again and again while it is written and compacted."""

import json
import shutil

from support.waiting import wait_until

CONFIG = """
storage: {segment_bytes: 64KiB, journal_bytes: 128KiB}
hubs: [{name: t, partitions: 2, retention_bytes: 100KB,
        table: true, key_path: /k, sort_key_path: /s, sort_key_type: number}]
"""
KEYS, ROWS, KILLS = 5, 60_000, 5


def test_kills_never_turn_a_retried_if_absent_into_a_conflict_or_lose_a_row(start_broker, rng, tmp_path):
    broker = start_broker(config=CONFIG)
    rows = [json.dumps({"k": number % KEYS, "s": number, "pad": "x" * 200}) for number in range(ROWS)]
    (tmp_path / "rows.jsonl").write_text("\n".join(rng.sample(rows, ROWS)))
    sender = broker.spawn("send", "t", tmp_path / "rows.jsonl", "--if-absent")
    written = []
    for _ in range(KILLS):
        goal = min(broker.events_written("t") + 1, ROWS)
        wait_until(lambda goal=goal: broker.events_written("t") >= goal, "more rows")
        broker.kill()
        if sender.running():
            sender.pause()
        if rng.random() < 0.3:
            shutil.rmtree(broker.data / "keys")
        written.append(broker.start().events_written("t"))
        if sender.running():
            sender.resume()
    assert written[0] < ROWS, "the load ended before the first kill"
    assert sender.wait() == 0, sender.stderr
    assert broker.events_written("t") == ROWS

    def partitions():
        return broker.run("hub", "show", "t", "--json").json()["partitions"]

    wait_until(lambda: any(each["compacted"] for each in partitions()), "compaction")
    broker.kill()
    shutil.rmtree(broker.data / "keys")
    broker.start()
    for key in range(KEYS):
        assert [row["body"] for row in broker.run("query", "t", "--key", key, "--json").json_lines()] == rows[key::KEYS]

"""The fault harness's checker, on a small history in which each kind of fault is planted in turn."""

import pytest

from fault_harness import history
from fault_harness.checker import check
from fault_harness.checker.anomaly import Kind
from fault_harness.history import (
    GARBLED,
    UNTOLD,
    Checkpoint,
    Commit,
    Failure,
    Faults,
    Finished,
    Get,
    Plan,
    Put,
    Query,
    Queued,
    Read,
    Sample,
    Seek,
    Write,
)

PLAN = Plan(1, {"h": 1000}, {"h": ["group"]}, resending=["resender"], callers=["writer", "member"], deadline=60)
# Key, first number and count, in the order of the log.
LOG = [("a", 0, 10), ("b", 0, 5), ("a", 10, 10), ("a", 25, 5)]
MIB = 1 << 20


def write(key, number, count, start, outcome="acknowledged", sequence=UNTOLD, client="writer"):
    return Write(client, "h", key, number, count, outcome, min(sequence, 0), sequence, start, start + 1)


def reads(client, reader, log, time, sequence=0):
    """A run without a key is a gap."""
    records = []
    for key, number, count in log:
        records += [Read(client, reader, "h", 0, sequence, key, number, count, time)] if key is not None else []
        sequence += count
    return records


def commit(sequence, start, outcome="acknowledged"):
    return Commit("member", "group", "h", 0, sequence, outcome, start, start + 1)


def query(start, limit, *runs):
    return Query("asker", "h", "a", limit, [[0, *run] for run in runs], start, start + 1)


def queued(outcome, sequence=UNTOLD, paused=31, woken=35):
    """While the owner is paused, another acknowledges the sequences 25 to 29."""
    return [write("a", 25, 5, 32, sequence=25), Queued("h", 0, outcome, sequence, paused, woken)]


def samples(memory=lambda second: 50 * MIB, files=lambda second: 100, life=lambda second: 1):
    return [Sample(life(second), memory(second), files(second), second) for second in range(0, 1000, 5)]


def story(log=LOG, **changed):
    """A clean history, but for the parts that are `changed`."""
    parts = {
        "before": [
            write("a", 0, 10, 1),
            write("b", 0, 5, 3, "unknown"),
            write("a", 10, 10, 5),
            write("a", 20, 5, 7, "refused"),
            write("b", 5, 5, 7, "unknown"),
            *reads("member", "group", log[:1], 9),
            commit(10, 9),
        ],
        "fault": [Faults(["kill"], 11, 12)],
        "writer_after": [write("a", 25, 5, 13)],
        "reads_after": reads("member", "group", log[1:], 15, sequence=log[0][2]),
        "commit_after": [commit(20, 16), commit(30, 18, "unknown")],
        "checkpoint": [Checkpoint("watcher", "group", "h", 0, 20, 20, 21)],
        "query": [],
        "puts": [
            Put("writer", "r", "old", "acknowledged", 1, 2),
            Put("writer", "r", "new", "acknowledged", 3, 5),
            Put("writer", "r", "never", "refused", 6, 7),
        ],
        "get": [Get("asker", "r", "new", 8, 9)],
        "audit": reads(history.AUDIT, history.AUDIT, log, 30),
        "audited": [Finished(history.AUDIT)],
        "samples": samples(),
        "more": [],
    }
    assert changed.keys() <= parts.keys()
    return [PLAN, *(record for part in (parts | changed).values() for record in part)]


def kinds(records):
    return {each.kind for each in check(history.decode(history.encode(record)) for record in records).anomalies}


RESENT = [write("c", 0, 3, 1, client="resender"), write("c", 3, 3, 3, client="resender")]

ALLOWED = {
    "nothing odd": story(),
    "a write that was given up arrives after a later one": story(
        [*LOG, ("c", 3, 3), ("c", 0, 3)], more=[write("c", 0, 3, 1, "unknown"), write("c", 3, 3, 3)]
    ),
    "a writer without idempotence stores a late second copy": story([*LOG, ("c", 0, 6), ("c", 0, 3)], more=RESENT),
    "a member reads again after a rebalance": story(more=[Seek("member", "h", 0), *reads("member", "group", LOG, 25)]),
    "retention has taken what it may": [
        PLAN._replace(kept={"h": 20}),
        *story(audit=reads(history.AUDIT, history.AUDIT, LOG[1:], 30, sequence=10))[1:],
    ],
    "a commit without an answer took effect": story(checkpoint=[Checkpoint("watcher", "group", "h", 0, 30, 20, 21)]),
    "a checkpoint is asked for during a commit": story(more=[Checkpoint("watcher", "group", "h", 0, 10, 16.5, 18)]),
    "a query gives all of a history": story(query=[query(20, 50, (0, 0, 10), (15, 10, 10), (25, 25, 5))]),
    "a query's limit leaves out the oldest": story(query=[query(20, 7, (23, 18, 2), (25, 25, 5))]),
    "a query misses a write that is under way": story(query=[query(5.5, 50, (0, 0, 10))]),
    "a row is asked for during a put": story(get=[Get("asker", "r", "old", 4, 6), Get("asker", "r", "new", 3.5, 4)]),
    "a row is asked for before any put": story(get=[Get("asker", "r", "", 0, 1)]),
    "a put without an answer arrives late": story(
        more=[Put("writer", "r", "late", "unknown", 0, 1), Get("asker", "r", "late", 10, 11)]
    ),
    "an owner that wakes refuses what waited": story(more=queued("refused")),
    "an owner that wakes passes on what waited": story(more=queued("acknowledged", 30)),
    "memory rises while caches fill": story(samples=samples(memory=lambda second: (10 + min(second, 300)) * MIB)),
    "memory leaps after each fault": story(
        samples=samples(memory=lambda second: (50 if second % 20 else second) * MIB)
    ),
}

PLANTED = {
    "an acknowledged write is never read": (Kind.LOST, story([*LOG[:2], LOG[3]])),
    "one event of a write is never read": (Kind.LOST, story([*LOG[:2], ("a", 10, 9), LOG[3]])),
    "the tail was read, and is gone at the end": (Kind.LOST, story(audit=reads("audit", "audit", LOG[:3], 30))),
    "retention took too much": (Kind.LOST, story(audit=reads("audit", "audit", LOG[1:], 30, sequence=10))),
    "a batch is stored twice": (Kind.DUPLICATE, story([*LOG, LOG[2]])),
    "one event is stored twice": (Kind.DUPLICATE, story([*LOG, ("a", 29, 1)])),
    "a write without an answer is stored twice": (Kind.DUPLICATE, story([*LOG, LOG[1]])),
    "a position is given to another event": (
        Kind.CLASH,
        story(audit=reads("audit", "audit", [LOG[0], ("b", 5, 5), *LOG[2:]], 30)),
    ),
    "a receipt names the position of another event": (
        Kind.CLASH,
        story(more=[write("c", 0, 1, 1, "unknown", sequence=12)]),
    ),
    "two writes of a key are swapped": (Kind.REORDERED, story([LOG[2], LOG[1], LOG[0], LOG[3]])),
    "the first copies of a writer without idempotence are swapped": (
        Kind.REORDERED,
        story([*LOG, ("c", 3, 3), ("c", 0, 3)], more=RESENT),
    ),
    "a reader goes back": (Kind.REORDERED, story(more=reads("member", "group", LOG[:1], 25))),
    "a history is out of order": (Kind.REORDERED, story(query=[query(8, 50, (15, 10, 10), (0, 0, 10))])),
    "a refused write is read": (Kind.REFUSED, story([*LOG[:2], ("a", 10, 11), LOG[3]])),
    "a refused put is read": (Kind.REFUSED, story(get=[Get("asker", "r", "never", 8, 9)])),
    "an event was never sent": (Kind.INVENTED, story([*LOG, ("a", 30, 1)])),
    "an event is garbled": (Kind.INVENTED, story([*LOG, ("", GARBLED, 1)])),
    "a row was never put": (Kind.INVENTED, story(get=[Get("asker", "r", "other", 8, 9)])),
    "a reader jumps": (
        Kind.SKIPPED,
        story(more=reads("other", "other", [LOG[0], (None, 0, 5), LOG[2]], 25)),
    ),
    "a rebalance passes over events": (
        Kind.SKIPPED,
        story(reads_after=[Seek("member", "h", 0), *reads("member", "group", LOG[2:], 15, sequence=15)]),
    ),
    "a checkpoint is shown below a commit": (
        Kind.CHECKPOINT,
        story(checkpoint=[Checkpoint("watcher", "group", "h", 0, 10, 20, 21)]),
    ),
    "a former member's commit is accepted": (Kind.CHECKPOINT, story(more=[commit(15, 25)])),
    "a history lacks its newest write": (Kind.STALE, story(query=[query(20, 10, (15, 10, 10))])),
    "a history has a hole": (Kind.STALE, story(query=[query(20, 15, (0, 0, 10), (25, 25, 5))])),
    "a history lacks its start": (Kind.STALE, story(query=[query(20, 50, (15, 10, 10), (25, 25, 5))])),
    "a history is empty": (Kind.STALE, story(query=[query(20, 50)])),
    "a row has a replaced value": (Kind.STALE, story(get=[Get("asker", "r", "old", 8, 9)])),
    "a row is missing": (Kind.STALE, story(get=[Get("asker", "r", "", 8, 9)])),
    "a deleted row is back": (Kind.STALE, story(more=[Put("writer", "r", "", "acknowledged", 6, 7)])),
    "a member never commits after a fault": (Kind.STUCK, story(commit_after=[])),
    "a writer's only answer is to a call from before": (Kind.STUCK, story(writer_after=[write("a", 25, 5, 11.5)])),
    "a writer goes on too late": (Kind.STUCK, story(writer_after=[write("a", 25, 5, 80)])),
    "only the next fault frees the clients": (
        Kind.STUCK,
        story(fault=[Faults(["cut"], 10.5, 10.8), Faults(["kill"], 11, 12)]),
    ),
    "a reader stops short of the end": (
        Kind.STUCK,
        story(reads_after=reads("member", "group", LOG[1:3], 15, sequence=10)),
    ),
    "an owner that wakes goes on where it was": (Kind.UNFENCED, story(more=queued("acknowledged", 25))),
    "an owner that wakes gives its successor's last sequence": (Kind.UNFENCED, story(more=queued("acknowledged", 29))),
    "an owner wakes before it is overtaken": (Kind.FAILURE, story(more=queued("refused", woken=32.5))),
    "an owner may have stored what seems to overtake it": (Kind.FAILURE, story(more=queued("refused", paused=32.5))),
    "one node's memory leaks, and another's does not": (
        Kind.GROWTH,
        story(more=[Sample(1, 50 * MIB + second * 30_000, 100, second, node=2) for second in range(0, 1200, 100)]),
    ),
    "memory leaks": (Kind.GROWTH, story(samples=samples(memory=lambda second: 50 * MIB + second * 30_000))),
    "files leak": (Kind.GROWTH, story(samples=samples(files=lambda second: 100 + second // 20))),
    "kills hide a leak": (
        Kind.GROWTH,
        story(
            samples=samples(files=lambda s: 100 + s // 20 * (s < 700), life=lambda s: 1 if s < 700 else s),
        ),
    ),
    "there is no audit": (Kind.FAILURE, story(audit=[], audited=[])),
    "a client crashes": (Kind.FAILURE, story(more=[Failure("writer", "crashed")])),
}


@pytest.mark.parametrize("case", ALLOWED)
def test_a_history_that_keeps_every_promise_passes(case):
    assert kinds(ALLOWED[case]) == set()


@pytest.mark.parametrize("case", PLANTED)
def test_a_planted_fault_is_named_and_nothing_else_is(case):
    kind, records = PLANTED[case]
    assert kinds(records) == {kind}


def test_every_kind_of_anomaly_is_planted():
    assert {kind for kind, _ in PLANTED.values()} == set(Kind)

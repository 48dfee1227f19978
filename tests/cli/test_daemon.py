"""braid consume --exec."""

import os
import signal
from pathlib import Path

from cli.helpers import checkpoints, create, group, numbers, owners, read, send_numbers
from support.waiting import wait_until

DAEMON = ("consume", "events", "--group", "workers", "--exec")
# Holds each batch for as long as the file `hold` exists.
HELD = "touch started; while test -e hold; do sleep 0.02; done; cat"


def test_a_batch_is_retried_with_back_off_and_checkpointed_only_on_success(broker, tmp_path):
    create(broker)
    send_numbers(broker, range(5))
    daemon = broker.spawn(*DAEMON, "test -e mended || exit 3; cat", "--backoff", "10ms", "--batch-size", 2)
    wait_until(lambda: "trying again in 40ms" in daemon.stderr, "the third failure")
    assert "exited with status 3 on the batch of 2 events" in daemon.stderr
    assert checkpoints(broker) == [0]
    (tmp_path / "mended").touch()
    wait_until(lambda: checkpoints(broker) == [5], "the checkpoint")
    assert daemon.json_lines() == read(broker)


def test_a_command_may_ignore_its_input_and_write_a_lot(broker):
    create(broker)
    broker.run("send", "events", input=("x" * 100_000 + "\n") * 20)
    result = broker.run(*DAEMON, "yes | head -c 1000000", "--count", 20)
    assert (len(result.stdout) % 1_000_000, result.stderr) == (0, "")
    assert checkpoints(broker) == [20]


def test_the_command_inherits_no_socket(broker):
    create(broker)
    send_numbers(broker, [1])
    descriptors = broker.run(*DAEMON, "ls -l /proc/$$/fd", "--count", 1).stdout
    assert "braid-batch" in descriptors
    assert "socket" not in descriptors


def test_a_batch_that_keeps_failing_is_parked_with_its_origin(broker):
    create(broker)
    create(broker, "parked", 2)
    broker.run("send", "events", "--key", "k", "--property", "a=b", input=b"good\nbad\xff\ngood\n")
    options = ("--dead-letter", "parked", "--attempts", 2, "--backoff", "1ms", "--batch-size", 1, "--count", 3)
    result = broker.run(*DAEMON, "echo run; grep -q good", *options)
    assert result.stdout.count("run") == 4
    broker.kill()
    broker.start()
    assert checkpoints(broker) == [3]
    (parked,) = read(broker, hub="parked")
    original = read(broker)[1]
    assert (parked["key"], parked["body_base64"]) == ("k", original["body_base64"])
    assert parked["properties"] == {
        "a": "b",
        "dead_letter.hub": "events",
        "dead_letter.group": "workers",
        "dead_letter.partition": "0",
        "dead_letter.sequence": "1",
        "dead_letter.enqueued": original["enqueued"],
        "dead_letter.reason": "the command exited with status 1",
    }


def test_an_event_of_the_largest_size_can_still_be_parked(broker):
    create(broker)
    create(broker, "parked")
    broker.run("send", "events", input="x" * (2 << 20))
    result = broker.run(*DAEMON, "false", "--dead-letter", "parked", "--attempts", 1, "--count", 1)
    assert "no room for its origin" in result.stderr
    assert len(read(broker, hub="parked")[0]["body"]) == 2 << 20


def test_a_batch_that_is_neither_handled_nor_parked_is_not_checkpointed(broker):
    create(broker)
    create(broker, "parked")
    create(broker, "flimsy", 1, "--durability", "buffered")
    send_numbers(broker, [1])
    delete_parked = f"/proc/$PPID/exe hub delete parked --yes --broker {broker.address}; false"
    for options, words in [
        (["kill -9 $$", "--attempts", 2, "--backoff", "1ms"], "ended by signal 9"),
        (["no-such-program", "--dead-letter", "parked"], "cannot find or run it"),
        (["false", "--dead-letter", "absent"], "braid hub create absent"),
        (["false", "--dead-letter", "flimsy"], "must be durable"),
        ([delete_parked, "--dead-letter", "parked", "--attempts", 1], "cannot park"),
    ]:
        assert words in broker.run(*DAEMON, *options, status=1).stderr
        assert sum(checkpoints(broker)) == 0


def test_a_command_past_its_time_limit_is_ended_with_its_children(broker):
    create(broker)
    send_numbers(broker, [1])
    command = "(trap '' TERM; exec sleep 600) & echo $!; wait"
    result = broker.run(*DAEMON, command, "--exec-timeout", "500ms", "--attempts", 1, status=1)
    assert "time limit of 500ms" in result.stderr
    wait_until(lambda: not Path(f"/proc/{int(result.stdout)}/fd/1").exists(), "the child to end")


def test_a_signal_lets_the_batch_in_hand_finish_and_leaves_the_group(broker, tmp_path):
    create(broker)
    send_numbers(broker, range(4))
    (tmp_path / "hold").touch()
    daemon = broker.spawn(*DAEMON, HELD, "--batch-size", 2, "--session-timeout", "10m")
    wait_until((tmp_path / "started").exists, "the command")
    os.killpg(daemon.pid, signal.SIGTERM)  # The whole process group, as Ctrl-C does.
    (tmp_path / "hold").unlink()
    assert daemon.wait() == 0
    assert numbers(daemon.json_lines()) == [0, 1]
    assert (checkpoints(broker), owners(broker)) == ([2], {None})


def test_a_failing_daemon_gives_up_a_revoked_partition_and_stops_when_asked(broker):
    create(broker, partitions=2)
    send_numbers(broker, range(10))
    failing = broker.spawn(*DAEMON, "false", "--backoff", "1h")
    wait_until(lambda: "trying again" in failing.stderr, "the first failure")
    working = broker.spawn(*DAEMON, "cat")
    wait_until(lambda: checkpoints(broker) in ([0, 5], [5, 0]), "one partition to move")
    assert failing.stop() == 0
    wait_until(lambda: checkpoints(broker) == [5, 5], "the other to move")
    assert sorted(numbers(working.json_lines())) == list(range(10))


def test_it_survives_a_broker_restart_with_a_batch_in_hand(broker, tmp_path):
    create(broker)
    send_numbers(broker, [1])
    (tmp_path / "hold").touch()
    daemon = broker.spawn(*DAEMON, HELD)
    wait_until((tmp_path / "started").exists, "the command")
    broker.kill()
    (tmp_path / "hold").unlink()
    wait_until(daemon.json_lines, "the command to finish")
    broker.start()
    send_numbers(broker, [2])
    wait_until(lambda: checkpoints(broker) == [2], "the checkpoint")
    assert set(numbers(daemon.json_lines())) == {1, 2}
    assert daemon.stop() == 0


def test_of_three_daemons_one_is_killed_and_one_paused_and_nothing_is_skipped(broker, tmp_path):
    create(broker, partitions=6)
    (tmp_path / "hold").touch()
    options = ("--session-timeout", "2s", "--batch-size", 5)
    killed = broker.spawn(*DAEMON, "touch doomed; while test -e hold; do sleep 0.02; done; false", *options)
    paused = broker.spawn(*DAEMON, HELD, *options)
    survivor = broker.spawn(*DAEMON, "cat", *options)
    wait_until(lambda: len(owners(broker) - {None}) == 3 and None not in owners(broker), "the partitions to be shared")
    send_numbers(broker, range(300))
    wait_until(lambda: (tmp_path / "started").exists() and (tmp_path / "doomed").exists(), "batches in hand")

    killed.kill()
    paused.pause()
    (tmp_path / "hold").unlink()
    wait_until(lambda: checkpoints(broker) == [50] * 6, "the survivor to take over")
    assert sorted(numbers(survivor.json_lines())) == list(range(300))

    # The paused daemon's command succeeded meanwhile, so it wakes with a checkpoint to make, far behind the group's.
    wait_until(paused.json_lines, "the paused daemon's command")
    paused.resume()
    wait_until(lambda: "could not be checkpointed" in paused.stderr, "the refusal")
    wait_until(lambda: len(owners(broker) - {None}) == 2, "it to join again")
    assert (paused.stop(), survivor.stop()) == (0, 0)
    assert len(paused.json_lines()) <= 5
    assert [(line["checkpoint"], line["lag"]) for line in group(broker)] == [(50, 0)] * 6

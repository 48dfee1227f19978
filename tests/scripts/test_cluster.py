"""scripts/cluster, as someone who tries it would use it."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.api import Api
from support.commands import BINARY, ROOT, Process
from support.waiting import wait_until


@pytest.fixture
def launch(braid, tmp_path):
    (tmp_path / "temporary").mkdir()

    def launch(*options, env=None):
        env = braid.environment({"BRAID_BINARY": BINARY, "TMPDIR": tmp_path / "temporary"} | (env or {}))
        command = [str(ROOT / "scripts/cluster"), *map(str, options)]
        braid.processes.append(Process(command, tmp_path / f"cluster-{len(braid.processes)}", env, cwd=tmp_path))
        return braid.processes[-1]

    return launch


def await_nodes(script):
    """The rows of the table that it prints."""
    wait_until(lambda: "Ctrl-C" in script.stdout or not script.running(), "the cluster to start")
    assert script.running(), script.stderr
    titles, *rows = (line.split() for line in script.stdout.partition("\n\n")[0].splitlines())
    return [dict(zip(titles, row, strict=True)) for row in rows]


def await_members(node, wanted):
    wait_until(lambda: [each["id"] for each in Api(node["http"]).get("/cluster")["nodes"]] == wanted, f"nodes {wanted}")


def children_of(script):
    return Path(f"/proc/{script.pid}/task/{script.pid}/children").read_text().split()


def test_what_it_suggests_works_and_ctrl_c_leaves_nothing(launch, braid, tmp_path):
    script = launch("--free-ports", env={"BRAID_CLUSTER_LEASE": "2s"})
    nodes = await_nodes(script)
    await_members(nodes[0], [1, 2, 3])
    children = children_of(script)
    assert len(children) == 5

    *commands, serve = re.findall(r"^  (.+)$", script.stdout, re.MULTILINE)
    shell = Process(["sh", "-ec", "\n".join([*commands, f"exec {serve}"])], tmp_path / "shell", braid.environment())
    braid.processes.append(shell)
    await_members(nodes[0], [1, 2, 4])
    assert "hello" in shell.stdout
    assert "node 3 has ended" in script.stderr
    assert shell.stop() == 0

    os.killpg(script.pid, signal.SIGINT)
    assert script.wait() == 0, script.stderr
    assert [child for child in children if Path(f"/proc/{child}").exists()] == []
    assert list((tmp_path / "temporary").iterdir()) == []


def test_data_is_kept_for_the_next_run_and_from_a_second_at_once(launch, braid):
    script = launch("--free-ports", "--nodes", 2, "--data", "kept")
    first, second = await_nodes(script)
    braid.run("hub", "create", "orders", "--broker", first["native"])
    braid.run("send", "orders", "--broker", second["native"], input="hello")
    rival = launch("--free-ports", "--data", "kept")
    assert (rival.wait(), rival.stderr) == (1, "cluster: another cluster is running in kept\n")
    assert script.stop() == 0, script.stderr

    script = launch("--free-ports", "--nodes", 1, "--data", "kept")
    [only] = await_nodes(script)
    assert braid.run("read", "orders", "--json", "--broker", only["native"]).json()["body"] == "hello"
    assert script.stop() == 0, script.stderr


def test_a_node_that_cannot_start_is_named_with_its_reason(launch, tmp_path):
    script = launch("--free-ports", env={"BRAID_CLUSTER_LEASE": "soon"})
    assert script.wait() == 1
    assert re.search(r"node 1 did not start:\n.*BRAID_CLUSTER_LEASE", script.stderr)
    assert list((tmp_path / "temporary").iterdir()) == []


def test_no_nodes_is_wrong_usage(launch):
    script = launch("--nodes", 0)
    assert (script.wait(), "--nodes must be from 1 to" in script.stderr) == (2, True)

"""Every fenced block of the manual works as it is written. blocks.py has the rules."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from cli.helpers import command_help, listed_options
from manual.blocks import BLOCKS, NOT_RUN, PAGES, runnable
from manual.reader import Reader, matches
from support.commands import ROOT
from support.prometheus import promtool

CLUSTER = "docs/cluster.md"
WITH_OWN_TESTS = {CLUSTER, "docs/operations.md", "docs/reference/http.md"}
SESSIONS = sorted({block.page for block in BLOCKS if block.is_shell and not block.excuses} - WITH_OWN_TESTS)


def of_kind(kind):
    return [block for block in BLOCKS if block.kind == kind and not block.excuses and not block.file_name]


@pytest.mark.parametrize("page", SESSIONS)
def test_a_page_works_when_pasted(broker, page):
    assert Reader(broker).follow(runnable(page))


def test_a_page_can_be_interrupted_when_the_tests_are_a_background_job(tmp_path):
    case = f"{__file__}::test_a_page_works_when_pasted[docs/event-hubs.md]"
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "inner", case]
    run = subprocess.run(["env", "--ignore-signal=INT", *command], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout


def test_the_operations_page_works_and_prometheus_takes_its_file(broker, tmp_path):
    Reader(broker).follow(runnable("docs/operations.md"))
    assert broker.data.name == "restored"
    promtool("check", "config", tmp_path / "prometheus.yml")


def test_the_cluster_page_starts_a_node(broker, own_stores):
    broker.env = {name: value for name, value in own_stores.variables().items() if name.startswith("AWS_")}
    broker.env["BRAID_CLUSTER_BIND"] = "127.0.0.1:0"
    hosts = {
        r"http://etcd-\d:2379": own_stores.etcd.url,
        r"http://minio:9000": own_stores.minio.url,
        r"0\.0\.0\.0": "127.0.0.1",
    }
    assert "serving" in Reader(broker, hosts).follow(runnable(CLUSTER))
    broker.stop()  # Before its stores do.


@pytest.mark.parametrize("block", of_kind("yaml"), ids=str)
def test_a_configuration_starts_a_broker_with_its_hubs(start_broker, block):
    hubs = start_broker(config=block.text).run("hub", "list", "--json").json_lines()
    assert [hub["name"] for hub in hubs] == re.findall(r"- name: (\S+)", block.text)


@pytest.mark.parametrize("block", of_kind("cpp"), ids=str)
def test_cpp_is_part_of_an_example_that_is_built_and_run(block):
    examples = [" ".join(path.read_text().split()) for path in ROOT.glob("*/examples/*.cc")]
    assert any(" ".join(block.text.split()) in example for example in examples)


@pytest.mark.parametrize("block", of_kind("json"), ids=str)
def test_json_has_only_members_that_recorded_requests_have(block):
    names = set()
    json.loads(block.text, object_hook=names.update)
    recordings = [path for path in (ROOT / "tests/compatibility/requests").glob("[0-9]*/**/*") if path.is_file()]
    recorded = "".join(path.read_text() for path in recordings)
    assert names
    assert {name for name in names if f'"{name}"' not in recorded} == set()


def test_every_block_is_checked_or_has_a_reason():
    assert set().union(*(block.excuses for block in BLOCKS)) == set(NOT_RUN)
    for before, block in zip([None, *BLOCKS], BLOCKS, strict=False):
        if block.excuses or block.is_shell:
            continue
        if block.kind == "text":
            assert before.page == block.page and before.is_shell and not before.excuses, f"nothing prints {block}"
        elif block.file_name:
            users = [each for each in runnable(block.page) if each.is_shell and block.file_name in each.text]
            assert users or block.file_name == "prometheus.yml", f"nothing uses {block}"
        else:
            assert block.kind in ("yaml", "cpp", "json"), f"{block} is neither run nor in NOT_RUN"


def test_commands_in_prose_and_in_blocks_that_are_not_run_have_real_options():
    quoted = [each for page in PAGES for each in re.findall(r"`[^`\n]*?\bbraid ([a-z][^`|\n]*)`", page.read_text())]
    unrun = [each for block in BLOCKS if block.excuses for each in re.findall(r"\bbraid ([^#\n]*)", block.text)]
    helps, checked = command_help(), 0
    for words in map(shlex.split, quoted + unrun):
        while words[:1] == ["braid"]:  # As in `sudo -u braid braid check`.
            del words[0]
        path = max((path for path in helps if tuple(words[: len(path)]) == path), key=len)
        if path:
            checked += 1
            assert {word for word in words if word.startswith("--")} <= listed_options(helps[path]), words
    assert checked > 20


def test_shown_output_must_match_apart_from_times_rates_and_gaps():
    assert matches(
        "a  2026-01-31T09:30:00.000000Z 5/s\n...\nb ... d", "a 2027-02-03T01:02:03.456789Z 1,200/s\nx\nb c d"
    )
    assert not matches("Sent 3 events", "Sent 4 events")
    assert not matches("a\nb", "b\na")
    assert not matches("a", "a\nan error")

"""`braid check`, and flipped bits in each kind of file. tests/broker has the sweeps of the log and the catalog."""

import itertools
import re
import shutil

import pytest

from faults.stocked import CONFIG, assert_queries_agree, compacted_segments, flip, observe, snapshot, stock, without
from support import catalog
from support.broker import Broker

ROUNDS = pytest.mark.parametrize("round_", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))])


class Copy:
    """Of the stocked directory, for one test to damage."""

    def __init__(self, braid, source, served):
        self.braid, self.source, self.served = braid, source, served
        self.data = braid.directory / "data"
        self.broker = Broker(braid, braid.directory / "broker", config=CONFIG, data=self.data)

    def take(self, state):
        shutil.rmtree(self.data, ignore_errors=True)
        return shutil.copytree(self.source / state, self.data)

    def check(self, *options, status=None):
        """The findings. Without --salvage, it must change nothing."""
        before = snapshot(self.data)
        result = self.braid.run("check", self.data, "--json", *options, status=status)
        assert "--salvage" in options or snapshot(self.data) == before
        findings = [line for line in result.json_lines() if line["kind"] != "summary"]
        assert result.status == any(finding["kind"] in ("damaged", "lost") for finding in findings), result.stderr
        return findings

    def refusal(self):
        """Why a start fails. It must leave the logs as they are."""
        before = snapshot(self.data / "log")
        result = self.braid.run("serve", "--free-ports", "--data", self.data, status=1)
        assert snapshot(self.data / "log") == before
        return result.stderr

    def assert_serves(self, expected):
        assert observe(self.broker.start()) == expected
        assert_queries_agree(self.broker, expected)
        self.broker.stop()
        self.check(status=0)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stocked")
    return directory, stock(directory)


@pytest.fixture
def copy(braid, stocked):
    return Copy(braid, *stocked)


def flip_any(rng, paths, used=len):
    """Among the first `used` bytes of one of the files. Returns which."""
    path = rng.choice(sorted(path for path in paths if used(path.read_bytes())))
    position = rng.randrange(used(path.read_bytes()))
    print(f"flipping a bit at byte {position} of {path}")
    flip(path, position, rng.randrange(8))
    return path, position


def test_a_sound_directory_passes_even_after_a_kill_and_with_no_right_to_write(copy):
    copy.take("killed")
    assert "a start replays the journal" in copy.check(status=0)[0]["message"]
    data = copy.take("stopped")
    assert copy.check("--salvage", status=0) == []
    script = 'mount --bind -o ro "$1" "$1" && shift && exec "$@"'
    process = copy.braid.spawn("check", wrapper=["unshare", "-rm", "sh", "-c", script, "sh", data])
    assert process.wait() == 0, process.stderr
    events = len(copy.served["events"]) + len(copy.served["rows"])
    assert process.stdout.startswith(f"Checked {events} events in ")
    process = copy.braid.spawn("check", "--salvage", wrapper=["unshare", "-rm", "sh", "-c", script, "sh", data])
    assert process.wait() == 1
    assert "cannot be written to: Read-only file system" in process.stderr


def test_a_check_refuses_what_it_cannot_check(copy, tmp_path):
    data = copy.take("stopped")
    for arguments, status, words in [
        (["missing"], 1, "No such file"),
        ([tmp_path], 1, "is not a data directory"),
        (["--hub", "event"], 1, "did you mean 'events'"),
        (["--hub", "events", "--partition", 1], 1, "has no partition 1"),
        (["--partition", 0], 2, "--hub"),
        ([data, "--data", data], 2, "not both"),
    ]:
        assert words in copy.braid.run("check", *arguments, status=status).stderr
    assert not (tmp_path / "missing").exists()
    copy.broker.start()
    assert "in use by another broker" in copy.braid.run("check", "--data", data, "--salvage", status=1).stderr


@ROUNDS
@pytest.mark.parametrize("kind", ["stream", "table", "compacted"])
def test_a_flipped_bit_in_a_segment_costs_one_batch_and_a_salvage_leaves_a_gap(copy, rng, kind, round_):
    data = copy.take("stopped")
    compacted = set(compacted_segments(data))
    paths = {"stream": data.glob("log/1/*.segment"), "table": set(data.glob("log/2/*.segment")) - compacted}
    path, position = flip_any(rng, paths.get(kind, compacted))
    damaged = path.read_bytes()
    hub, other = ("events", "rows") if kind == "stream" else ("rows", "events")
    (finding,) = copy.check(status=1)
    assert (finding["kind"], finding["hub"], finding["partition"], finding["file"]) == ("lost", hub, 0, str(path))
    assert 0 <= position - finding["position"] < 3000
    assert copy.check("--hub", other, "--salvage", status=0) == []
    left = without(copy.served, [finding])
    assert len(copy.served[hub]) - len(left[hub]) <= 2

    assert observe(copy.broker.start(), "--when-damaged", "skip") == left
    assert f"{path} is damaged at byte {finding['position']}" in copy.broker.log
    copy.broker.stop()

    same, salvaged = copy.check("--salvage", status=1)
    assert same == finding
    assert ("gone back" in salvaged["message"]) == (hub == "rows")
    assert salvaged["kept"] == [str(path.with_suffix(".damaged"))]
    assert path.with_suffix(".damaged").read_bytes() == damaged
    copy.assert_serves(left)


@ROUNDS
def test_a_flipped_bit_in_an_index_costs_nothing(copy, rng, round_):
    # Its first mark. A later one may only repeat what is known.
    path, _ = flip_any(rng, copy.take("stopped").glob("log/*/*.index"), lambda marks: 8 + int.from_bytes(marks[:4]))
    found = [(finding["kind"], finding["file"]) for finding in copy.check(status=0)]
    assert found == ([("harmless", str(path))] if path.with_suffix(".segment").stat().st_size else [])
    copy.assert_serves(copy.served)
    assert f"the index of {path.with_suffix('.segment')} is" in copy.broker.log


@ROUNDS
def test_a_flipped_bit_in_the_journal_after_a_kill_costs_nothing(copy, rng, round_):
    journal = copy.take("killed") / "log/a.journal"
    # Damage in the last write cannot be told from a torn one.
    position = rng.choice([rng.randrange(28), rng.randrange(512, journal.read_bytes().index(b'"n": 126'))])
    flip(journal, position, rng.randrange(8))
    assert str(journal) in [finding["file"] for finding in copy.check(status=int(position >= 512))]
    copy.assert_serves(copy.served)
    assert f"{journal} is damaged at byte" in copy.broker.log


def test_the_journal_mends_a_segment_after_a_kill(copy):
    segment = max(copy.take("killed").glob("log/1/*.segment"))
    position = segment.read_bytes().index(b'"n": 125')
    flip(segment, position)
    segment.with_suffix(".index").unlink(missing_ok=True)  # A mark may have come before the kill.
    assert (str(segment), position) in [(finding["file"], finding["position"]) for finding in copy.check(status=0)]
    copy.assert_serves(copy.served)


@ROUNDS
@pytest.mark.parametrize("words", [b"hub/0", b"the stream", b"workers\t00000"])
def test_a_flipped_bit_in_the_catalog_stops_a_start_and_a_salvage_loses_nothing(copy, rng, words, round_):
    data = copy.take("stopped")
    file = data / "catalog.db"
    for start in itertools.islice(find_all(file.read_bytes(), words), rng.randrange(2), None):
        flip(file, start + rng.randrange(len(words) + 8), rng.randrange(8))
        if copy.check():  # Otherwise it was in a page's free space.
            break
    damaged = file.read_bytes()
    assert f"the catalog {file} is damaged" in copy.refusal()
    finding, salvaged = copy.check("--salvage", status=1)
    assert (finding["kind"], finding["file"]) == ("damaged", str(file))
    assert (data / salvaged["kept"][0]).read_bytes() == damaged
    assert {path.stat().st_mode & 0o777 for path in (file, data / salvaged["kept"][0])} == {0o600}
    copy.assert_serves(copy.served)


def find_all(content, words):
    return [start for start in range(len(content)) if content.startswith(words, start)]


@ROUNDS
def test_a_flipped_bit_in_the_wal_is_reported_and_costs_only_checkpoints(copy, rng, round_):
    flip_any(rng, [copy.take("killed") / "catalog.db-wal"])
    assert "commits" in copy.refusal()
    assert "commits are gone" in copy.check(status=1)[0]["message"]
    copy.check("--salvage", status=1)
    checkpoint = observe(copy.broker.start())["checkpoint"]
    copy.broker.stop()
    assert checkpoint <= copy.served["checkpoint"]
    copy.assert_serves(copy.served | {"checkpoint": checkpoint})


def test_a_hub_and_an_access_key_do_not_depend_on_the_wal(braid, broker):
    broker.run("hub", "create", "new")
    broker.run("access", "create", "admin", "--rights", "manage")
    broker.kill()
    (broker.data / "catalog.db-wal").unlink()
    braid.run("check", broker.data, "--salvage", status=None)
    broker.start().run("hub", "list", status=1)
    braid.run("hub", "show", "new", "--connection-string", broker.ready["connection_string"])


@pytest.mark.parametrize("harm", ["both copies", "unreadable", "missing"])
def test_a_log_is_never_deleted_because_its_hub_is_damaged(copy, harm):
    data = copy.take("stopped")
    file = data / "catalog.db"
    if harm == "both copies":
        file.write_bytes(file.read_bytes().replace(b"hub/0", b"huB/0"))
    elif harm == "unreadable":
        catalog.replace(data, b"hub/%020d" % 1, b"{}")
    else:
        file.unlink()
    assert "catalog" in copy.refusal()
    before = snapshot(data)
    assert "restore it from a backup" in copy.braid.run("check", "--salvage", status=1).stderr
    assert snapshot(data) == before


@ROUNDS
@pytest.mark.parametrize("pattern", ["*.sst", "MANIFEST-*", "CURRENT"])
def test_a_flipped_bit_in_the_key_store_costs_nothing(copy, rng, pattern, round_):
    path, position = flip_any(rng, (copy.take("stopped") / "keys").glob(pattern))
    findings = copy.check(status=0)
    # A table's footer has padding, and the end of a manifest may pass for a torn one.
    assert findings or (pattern != "CURRENT" and (pattern != "*.sst" or path.stat().st_size - position <= 53))
    copy.assert_serves(copy.served)


def test_a_damaged_filter_of_the_key_store_is_found_and_hides_no_key(copy):
    filter_end = bytes([0xFF, 0, 6, 0, 0, 0])  # Its kind, its six probes, and "not compressed".
    for path in (copy.take("stopped") / "keys").glob("*.sst"):
        content = path.read_bytes()
        end = content.rindex(filter_end)
        path.write_bytes(content[: end - 64] + bytes(64) + content[end:])  # Zeros say "no such key".
    (finding,) = copy.check(status=0)
    assert "the key store is damaged" in finding["message"]
    copy.assert_serves(copy.served)


@ROUNDS
def test_a_flipped_bit_in_the_format_file_stops_everything_and_harms_nothing(copy, rng, round_):
    path, _ = flip_any(rng, [copy.take("stopped") / "braid-format"])
    assert "braid-format" in copy.refusal()
    if re.fullmatch(rb"braid data format [2-9]\n", path.read_bytes()):
        before = snapshot(copy.data)
        assert "this braid reads format 1" in copy.braid.run("check", "--salvage", status=1).stderr
        assert snapshot(copy.data) == before
    else:
        (finding,) = copy.check("--salvage", status=1)
        assert "this braid reads 'braid data format 1\\n'" in finding["message"]
    path.write_text("braid data format 1\n")
    assert copy.check(status=0) == []


def test_a_flipped_bit_in_the_count_of_commits_costs_nothing(copy, rng):
    flip_any(rng, [copy.take("stopped") / "catalog.commits"])
    copy.assert_serves(copy.served)


def test_a_damaged_end_of_a_backup_is_a_loss_and_not_an_unfinished_write(braid, broker, tmp_path):
    broker.run("hub", "create", "events", "--partitions", "1")
    for body in ("first", "second"):
        broker.run("send", "events", input=body)
    broker.run("backup", tmp_path / "backup")
    (segment,) = (tmp_path / "backup").glob("log/1/*.segment")
    segment.with_suffix(".index").unlink()
    flip(segment, segment.read_bytes().index(b"second"), 0)
    damaged = segment.read_bytes()

    assert "from sequence 1 on" in braid.run("check", tmp_path / "backup", status=1).stdout
    braid.run("check", tmp_path / "backup", "--salvage", status=1)
    assert segment.with_suffix(".damaged").read_bytes() == damaged
    braid.run("check", tmp_path / "backup", status=0)


def test_missing_files_and_folders_are_named(copy):
    data = copy.take("stopped")
    second, third = sorted(data.glob("log/1/*.segment"))[1:3]
    second.unlink()
    shutil.rmtree(data / "log/2")
    (data / "log/9").mkdir()
    first, after = (int(path.stem.split("-")[1]) for path in (second, third))
    lines = copy.braid.run("check", status=1).stdout.splitlines()
    assert lines[0].startswith(f"damaged: {data}/log/9: it holds a hub that the catalog has never had")
    assert lines[1].startswith(f"lost: hub 'events' partition 0: sequences {first} to {after - 1} are gone: ")
    assert lines[2] == f"lost: hub 'rows': {data}/log/2: the hub's folder is missing, with all of its events"


def steps_of(copy, fault, arguments, prepare):
    """Runs the command once for each of its system calls that changes the disk, with that one failing or fatal."""
    trace = copy.braid.directory / "trace"
    for call in ("pwrite64", "pwritev", "ftruncate", "fsync", "fdatasync", "rename", "unlink"):
        for number in itertools.count(1):
            prepare()
            wrapper = ["strace", "-o", trace, f"--trace={call}", f"--inject={call}:{fault}:when={number}"]
            copy.braid.spawn(*arguments, wrapper=wrapper, env={"TMPDIR": copy.braid.directory}).wait()
            if not any(words in trace.read_text() for words in ("INJECTED", "SIGKILL")):
                break
            yield call, number


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["error=EIO", "signal=KILL"])
def test_a_salvage_of_the_catalog_and_a_table_survives_a_fault_at_any_step(copy, fault):
    def prepare():
        data = copy.take("killed")
        flip(data / "catalog.db", 3)
        flip(max(data.glob("log/2/*.segment")), 200)

    prepare()
    left = without(copy.served, copy.check(status=1))
    assert left != copy.served
    steps = 0
    for step in steps_of(copy, fault, ["check", "--salvage"], prepare):
        print(step)
        copy.check("--salvage")
        copy.assert_serves(left)
        steps += 1
    assert steps > 30


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["error=EIO", "error=ENOSPC", "signal=KILL"])
def test_a_start_after_a_kill_survives_a_fault_at_any_step(copy, fault):
    # It ends by itself, once it has recovered, since it cannot write its ready file.
    arguments = ["serve", "--free-ports", "--ready-file", "missing/ready.json"]
    steps = 0
    for step in steps_of(copy, fault, arguments, lambda: copy.take("killed")):
        print(step)
        copy.check(status=0)
        copy.assert_serves(copy.served)
        steps += 1
    assert steps > 15


@pytest.mark.slow
@pytest.mark.parametrize(("call", "steps"), [("pwrite64", 30), ("fdatasync", 8)])
def test_a_failed_write_or_sync_of_the_catalog_loses_nothing_that_was_answered(copy, call, steps):
    trace = copy.braid.directory / "trace"
    for number in range(1, steps):
        data = copy.take("stopped")
        paths = [f"--trace-path={data}/catalog.db{suffix}" for suffix in ("", "-wal")]
        copy.broker.wrapper = ["strace", "-Df", "-o", trace, *paths, f"--inject={call}:error=EIO:when={number}"]
        copy.broker.start()
        answered = {}
        for name in ("one", "two", "three"):
            for command in (("hub", "create", name), ("group", "reset", "events", name, "--to", 1)):
                answered[command[0], name] = copy.broker.run(*command, status=None).status == 0
        assert "INJECTED" in trace.read_text()
        assert sum(answered.values()) >= 4
        copy.broker.kill()
        copy.check(status=0)
        copy.broker.wrapper = ()
        copy.broker.start()
        for kind, name in filter(answered.get, answered):
            copy.broker.run(kind, "show", *(["events"] if kind == "group" else []), name)
        copy.broker.stop()

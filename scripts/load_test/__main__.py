"""Measures this machine's limits and braid in the same run, and prints the speed table."""

import argparse
import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from load_test import report
from load_test.amqp_experiments import AMQP_EXPERIMENTS
from load_test.console_experiments import CONSOLE_EXPERIMENTS
from load_test.experiments import EXPERIMENTS, GB, Experiment, Samples
from load_test.hot_key_experiments import HOT_KEY_EXPERIMENTS
from load_test.http_experiments import HTTP_EXPERIMENTS
from load_test.kafka_experiments import KAFKA_EXPERIMENTS
from load_test.key_experiments import KEY_EXPERIMENTS
from load_test.processes import LoadTestError, Setup
from load_test.rows import ROWS, SCENARIOS
from load_test.sdk_experiments import SDK_EXPERIMENTS

ROOT = Path(__file__).resolve().parents[2]
SPARE_DISK_BYTES = 2 * GB  # For the broker's journal and reserve.

ALL_EXPERIMENTS = (
    EXPERIMENTS
    + KEY_EXPERIMENTS
    + HOT_KEY_EXPERIMENTS
    + HTTP_EXPERIMENTS
    + CONSOLE_EXPERIMENTS
    + AMQP_EXPERIMENTS
    + KAFKA_EXPERIMENTS
    + SDK_EXPERIMENTS
)


def parse_options() -> argparse.Namespace:
    names = [*SCENARIOS, *(row.name for row in ROWS)]
    parser = argparse.ArgumentParser(prog="scripts/load-test", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, from 0.001 to 10 (1)")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each measurement, from 1 to 100 (5)")
    parser.add_argument("--directory", type=Path, default=ROOT / "build", help="on the disk to measure (build/)")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every sample")
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write that object to FILE")
    options = parser.parse_args()
    if not 0.001 <= options.scale <= 10:
        parser.error("--scale must be from 0.001 to 10")
    if not 1 <= options.repeats <= 100:
        parser.error("--repeats must be from 1 to 100")
    return options


def check_free_disk(experiments: list[Experiment], setup: Setup) -> None:
    needed = setup.scaled(max(experiment.disk_bytes for experiment in experiments)) + SPARE_DISK_BYTES
    free = shutil.disk_usage(setup.directory).free
    if free < needed:
        raise LoadTestError(
            f"this needs {needed / GB:.1f} GB in {setup.directory.parent}, which has {free / GB:.1f} GB free; "
            "use --directory, --rows or a smaller --scale"
        )


def measure(experiments: list[Experiment], setup: Setup) -> Samples:
    """Repeats are interleaved, so that a slow spell of the machine falls on the limits and on braid alike."""
    repeated = [experiment for experiment in experiments if experiment.repeated]
    schedule = repeated * setup.repeats + [experiment for experiment in experiments if not experiment.repeated]
    samples: Samples = {}
    for number, experiment in enumerate(schedule, start=1):
        print(f"[{number}/{len(schedule)}] {experiment.name}", file=sys.stderr, flush=True)
        # So that it does not pay for what the one before wrote or deleted.
        subprocess.run(["sync", "--file-system", setup.directory], check=True)
        for name, values in experiment.run(setup).items():
            samples.setdefault(name, []).extend(values)
    return samples


def run(options: argparse.Namespace) -> None:
    chosen = {row.name for name in options.rows for row in SCENARIOS.get(name, [])} | set(options.rows)
    rows = [row for row in ROWS if row.name in chosen]
    needed = {name for row in rows for name in row.experiments + row.basis.experiments}
    experiments = [each for each in ALL_EXPERIMENTS if each.name in needed]
    binary = Path(os.environ.get("BRAID_BINARY") or ROOT / "build" / "braid").resolve()
    with tempfile.TemporaryDirectory(prefix="load-test-", dir=options.directory) as directory:
        setup = Setup(binary, Path(directory), options.scale, options.repeats)
        check_free_disk(experiments, setup)
        samples = measure(experiments, setup)
        as_json = json.dumps(report.as_json(rows, samples, setup)) + "\n"
        print(as_json if options.json else report.as_text(rows, samples, setup), end="")
    if options.save:
        options.save.write_text(as_json)


def main() -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # So that these clean up as Ctrl-C does.
    try:
        run(parse_options())
    except (LoadTestError, OSError, http.client.HTTPException, subprocess.SubprocessError) as error:
        print(f"load-test: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("load-test: interrupted", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

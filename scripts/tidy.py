"""Runs clang-tidy on each unity batch of a build directory, except those that have passed with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# The flags are GCC's. It reports our own deprecated calls; Clang would also report one inside std::stable_sort.
TIDY = [
    "clang-tidy-22",  # From this version on it skips system headers, and takes a third of the time.
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-deprecated-declarations",
]
FORGET_AFTER_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Batch:
    file: Path
    directory: Path
    command: list[str]  # The compiler's, without its output.
    sources: list[Path]


def read_batches(build: Path) -> list[Batch]:
    batches = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        command = shlex.split(entry["command"])
        output = command.index("-o")
        del command[output : output + 2]
        included = re.findall(r'^#include "(.+)"$', file.read_text(), re.MULTILINE) if "Unity" in file.parts else []
        batches.append(Batch(file, Path(entry["directory"]), command, [Path(name) for name in included] or [file]))
    return batches


@functools.cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


class Linter:
    def __init__(self, root: Path, build: Path, passed: Path) -> None:
        self.root = root
        self.passed = passed
        self.command = [*TIDY, f"--config-file={root / '.clang-tidy'}", f"-p={build}"]
        self.version = subprocess.run([TIDY[0], "--version"], capture_output=True, text=True, check=True).stdout

    def fingerprint(self, batch: Batch) -> str | None:
        """Of all that the verdict depends on, wherever the checkout is. None if the batch cannot be preprocessed."""
        rule = subprocess.run([*batch.command, "-M"], cwd=batch.directory, capture_output=True, text=True, check=False)
        if rule.returncode != 0:
            return None
        names = re.findall(r"(?:\\ |\S)+", rule.stdout.replace("\\\n", " "))[1:]
        inputs = [batch.directory / name.replace("\\ ", " ") for name in names] + [self.root / ".clang-tidy"]
        # The generated file only lists the sources, by their full paths.
        inputs = [file for file in inputs if file != batch.file or file in batch.sources]
        parts = [self.version, *self.command, *batch.command, *(f"{file} {digest_of(file)}" for file in inputs)]
        return hashlib.sha256("\n".join(parts).replace(str(self.root), "").encode()).hexdigest()

    def check(self, batch: Batch) -> bool:
        fingerprint = self.fingerprint(batch)
        stamp = self.passed / fingerprint if fingerprint else None
        if stamp and stamp.exists():
            stamp.touch()
            return True
        started = time.monotonic()
        result = subprocess.run([*self.command, str(batch.file)], capture_output=True, text=True, check=False)
        clean = result.returncode == 0
        name = os.path.relpath(os.path.commonpath(batch.sources), self.root)
        heading = f"clang-tidy {name}: {'passed' if clean else 'FAILED'} in {time.monotonic() - started:.0f} s\n"
        print(heading if clean else heading + result.stdout + result.stderr, end="", flush=True)
        if clean and stamp:
            stamp.touch()
        return clean


def forget_old_stamps(passed: Path) -> None:
    for stamp in passed.iterdir():
        if time.time() - stamp.stat().st_mtime > FORGET_AFTER_SECONDS:
            stamp.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build directory directly inside the project")
    parser.add_argument("folders", type=Path, nargs="*", help="check only the batches with a source in these")
    parser.add_argument("--passed", type=Path, required=True, help="a directory that remembers what has passed")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    build = options.build.absolute()
    folders = [folder.resolve() for folder in options.folders or [build.parent]]
    batches = [
        batch
        for batch in read_batches(build)
        if any(source.resolve().is_relative_to(folder) for source in batch.sources for folder in folders)
    ]
    if not batches:
        parser.error("there are no C++ sources to check")
    batches.sort(key=lambda batch: -sum(source.stat().st_size for source in batch.sources))  # The slowest first.

    options.passed.mkdir(parents=True, exist_ok=True)
    forget_old_stamps(options.passed)
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(Linter(build.parent, build, options.passed).check, batches))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} batches are clean")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

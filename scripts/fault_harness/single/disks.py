"""Where the broker keeps its data, and how that is filled."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

from fault_harness.errors import HarnessError
from fault_harness.workload import DISK_BYTES

MIB = 1 << 20


class MemoryDisk:
    """A tmpfs that only the broker sees. It can be filled to the last byte, so that every kind of write fails."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        script = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$1" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", str(directory)]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout
        if self._holder.stdout.readline() != b"mounted\n":
            self.close()
            raise HarnessError("the disk needs user namespaces: try `unshare -rm true`, or use --real-disk")
        self.wrapper = ["nsenter", f"--target={self._holder.pid}", "--user", "--mount", "--preserve-credentials"]
        self.data = directory / "data"
        self.seen_from_outside = Path(f"/proc/{self._holder.pid}/root{directory}")
        self.reserve = 32 * MIB

    def close(self) -> None:
        self._holder.communicate()

    def fill(self) -> None:
        _add_ballast(self.seen_from_outside, 0)


class RealDisk:
    """A directory whose syncs take real time. Others share its file system, so `storage.disk_reserve` is set to all but
    a small part of the free space, and only that part is filled."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self.wrapper: list[str] = []
        self.data = directory / "data"
        self.seen_from_outside = directory
        self.reserve = shutil.disk_usage(directory).free - 4 * DISK_BYTES
        if self.reserve < DISK_BYTES:
            raise HarnessError(f"{directory} needs {5 * DISK_BYTES >> 30} GiB of free space")

    def close(self) -> None:
        shutil.rmtree(self.seen_from_outside)

    def fill(self) -> None:
        _add_ballast(self.seen_from_outside, self.reserve - 256 * MIB)


Disk = MemoryDisk | RealDisk


def _add_ballast(directory: Path, free_left: int) -> None:
    with (directory / "ballast").open("ab") as ballast:
        size = ballast.tell()
        # In steps, since an allocation that finds too little room takes none.
        while (step := min(shutil.disk_usage(directory).free - free_left, 32 * MIB)) > 0:
            if size + step > 8 * DISK_BYTES:
                raise HarnessError(f"{directory} is not full after {size >> 30} GiB: others are freeing space there")
            try:
                os.posix_fallocate(ballast.fileno(), size, step)
                size += step
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                return


def remove_ballast(disk: Disk) -> None:
    (disk.seen_from_outside / "ballast").unlink(missing_ok=True)

"""Running the programs in Apache Kafka's jars."""

import functools
import itertools
import os
import subprocess
from pathlib import Path

from support.commands import ROOT, Process

# Quick to start and small, since none of these runs for long.
SMALL = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto", "-XX:-UsePerfData"]
QUIET = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
JAVA_TIMEOUT = 180.0


@functools.cache
def class_path():
    command = [ROOT / "scripts/kafka-class-path", *sorted(Path(__file__).parent.glob("*.java"))]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Java:
    """Starts programs in one directory, and ends those that are left when it is closed."""

    def __init__(self, directory):
        self.directory = directory
        self.processes = []
        self._numbers = itertools.count(1)

    def properties(self, settings):
        path = self.directory / f"java-{next(self._numbers)}.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        return path

    def spawn(self, main_class, *arguments, **options):
        command = ["java", *SMALL, *QUIET, f"-Djava.io.tmpdir={self.directory}", main_class, *map(str, arguments)]
        stem = self.directory / f"java-{next(self._numbers)}"
        environment = os.environ | {"CLASSPATH": class_path()}
        self.processes.append(Process(command, stem, environment, cwd=self.directory, **options))
        return self.processes[-1]

    def run(self, main_class, *arguments, input="", status=0):
        process = self.spawn(main_class, *arguments, stdin=subprocess.PIPE)
        process.popen.communicate(input.encode(), timeout=JAVA_TIMEOUT)
        assert process.wait() == status, f"{main_class} {arguments}:\n{process.stdout}{process.stderr}"
        return process

    def close(self):
        for process in self.processes:
            process.close()

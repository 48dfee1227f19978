"""azure-messaging-eventhubs."""

import subprocess
from pathlib import Path

LACKS = set()
ERRORS = {}


def command():
    class_path = subprocess.check_output(Path(__file__).with_name("build"), text=True).strip()
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return ["java", *quick_start, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", class_path, "Driver"]

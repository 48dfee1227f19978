"""Apache Kafka's Java client."""

import subprocess
from pathlib import Path

from support.commands import ROOT

CODECS = {"gzip", "xerial", "lz4", "zstd"}
LACKS = set()
ERRORS = {
    "wrong secret": "SaslAuthenticationException",
    "transactions": "braid does not offer transactions",
    "more partitions": "never change",
}


def command():
    sources = sorted(Path(__file__).parent.glob("*.java"))
    class_path = subprocess.check_output([ROOT / "scripts" / "kafka-class-path", *sources], text=True).strip()
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return ["java", *quick_start, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", class_path, "Driver"]

"""franz-go."""

import subprocess
from pathlib import Path

from support.commands import ROOT

CODECS = {"gzip", "snappy", "lz4", "zstd"}
LACKS = set()
ERRORS = {
    "wrong secret": "SASL_AUTHENTICATION_FAILED",
    "transactions": "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
    "more partitions": "never change",
}


def command():
    build = ROOT / "tests" / "clients" / "go" / "build"
    return [subprocess.check_output([build, Path(__file__).parent], text=True).strip()]

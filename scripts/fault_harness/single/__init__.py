"""One broker, behind a proxy, with a clock and a disk that the harness controls."""

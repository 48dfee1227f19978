import pytest

from kafka_tools.java import Java

SHOWN_CHARACTERS_MAX = 4000


@pytest.fixture
def java(tmp_path):
    runner = Java(tmp_path)
    yield runner
    runner.close()
    for process in runner.processes:  # pytest shows this only for a test that failed.
        print(f"--- {' '.join(process.arguments)}\n{(process.stdout + process.stderr)[-SHOWN_CHARACTERS_MAX:]}")


@pytest.fixture
def broker(start_broker):
    return start_broker(config="kafka: {join_delay: 0s}")

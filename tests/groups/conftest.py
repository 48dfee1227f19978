import contextlib
import queue
import threading

import pytest
from azure.eventhub import EventHubConsumerClient

from support.waiting import TIMEOUT


class Receiver:
    """Reads one partition over AMQP, with no checkpoint store."""

    def __init__(self, broker, group, partition, start):
        text = broker.ready["connection_string"]
        self.client = EventHubConsumerClient.from_connection_string(text, group, eventhub_name="orders", retry_total=0)
        self.heard = queue.Queue()
        self.thread = threading.Thread(
            target=self.client.receive,
            args=[lambda _, event: self.heard.put(event.sequence_number)],
            kwargs={
                "partition_id": str(partition),
                "starting_position": start,
                "on_error": lambda _, error: self.heard.put(error),
            },
        )
        self.thread.start()

    def next(self):
        """A sequence number, or an error."""
        return self.heard.get(timeout=TIMEOUT)

    def close(self):
        self.client.close()
        self.thread.join(TIMEOUT)


@pytest.fixture
def receive(start_broker):  # After that fixture, so that receivers close before their brokers.
    with contextlib.ExitStack() as receivers:
        yield lambda broker, group, partition=0, start="-1": receivers.enter_context(
            contextlib.closing(Receiver(broker, group, partition, start))
        )

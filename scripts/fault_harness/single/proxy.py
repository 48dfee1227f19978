"""A loopback proxy before each of the broker's listeners, which can cut and stall the connections through it."""

import asyncio
import contextlib
import functools
import socket
import struct
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Literal, TypeVar

HOST = "127.0.0.1"
Direction = Literal["requests", "replies"]
T = TypeVar("T")


class Link:
    """A client's connection, and the proxy's own to the broker."""

    def __init__(self, *writers: asyncio.StreamWriter) -> None:
        self.writers = writers
        self.flowing = {"requests": asyncio.Event(), "replies": asyncio.Event()}
        self.release()

    def release(self) -> None:
        for gate in self.flowing.values():
            gate.set()

    def cut(self) -> None:
        """With a reset, and without what was held."""
        for writer in self.writers:
            with contextlib.suppress(OSError):
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            writer.transport.abort()
        self.release()

    async def relay(self, direction: Direction, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        try:
            while True:
                data = await source.read(1 << 18)
                await self.flowing[direction].wait()
                if sink.is_closing():
                    return
                if not data:
                    sink.write_eof()
                    return
                sink.write(data)
                await sink.drain()
        except OSError:
            await self.flowing[direction].wait()
            self.cut()


class Proxy:
    """Runs on a thread of its own. Its methods are for one other thread."""

    def __init__(self, ports: dict[str, int]) -> None:
        self._links: set[Link] = set()
        self._refusing = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._servers = {
            name: self._await(asyncio.start_server(functools.partial(self._serve, port), HOST, 0))
            for name, port in ports.items()
        }
        self.addresses = {name: f"{HOST}:{each.sockets[0].getsockname()[1]}" for name, each in self._servers.items()}

    def close(self) -> None:
        self._await(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self) -> int:
        """Resets every connection, and each new one until `mend`. Returns how many there were."""
        self._refusing = True
        return self._for_each(Link.cut)

    def mend(self) -> None:
        self._refusing = False

    def stall(self, direction: Direction) -> int:
        """Holds the bytes of the present connections until `release`. New connections are not held, so a client's
        retry can overtake its first attempt. Returns how many there were."""
        return self._for_each(lambda link: link.flowing[direction].clear())

    def release(self) -> None:
        self._for_each(Link.release)

    def _await(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _for_each(self, act: Callable[[Link], None]) -> int:
        async def work() -> int:
            for link in self._links:
                act(link)
            return len(self._links)

        return self._await(work())

    async def _close(self) -> None:
        for server in self._servers.values():
            server.close()
        for link in self._links:
            link.cut()
        self._refusing = True
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _serve(self, port: int, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        try:
            from_broker, to_broker = await asyncio.open_connection(HOST, port)
        except OSError:
            Link(to_client).cut()
            return
        link = Link(to_client, to_broker)
        if self._refusing:
            link.cut()
            return
        self._links.add(link)
        await asyncio.gather(
            link.relay("requests", from_client, to_broker), link.relay("replies", from_broker, to_client)
        )
        self._links.remove(link)
        for writer in link.writers:
            writer.close()

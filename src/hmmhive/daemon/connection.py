"""One client's connection: whole requests in, whole replies out, within the limits."""

import asyncio
import ipaddress
import socket
import struct
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from hmmhive.daemon.framing import Framer
from hmmhive.daemon.settings import DaemonSettings
from hmmhive.daemon.status import Refusal, Status

_PIECE_BYTES = 1 << 16  # framed between two turns of the event loop
_SLICE_BYTES = 1 << 18  # of a reply; the client must read one within the stall time
_ASSURED_BYTES = 1 << 20  # what a connection may hold, however much the others do
_PROBE_SECONDS = 0.25
_LINGER_SECONDS = 5
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 6}

STOPPING = "The server is stopping. Try again when it is back."


class Connection(asyncio.Protocol):
    """`converse` runs while the connection lasts, and is cancelled when the client has gone.

    `is_crowded` tells whether all connections together hold too much.
    """

    def __init__(
        self,
        settings: DaemonSettings,
        converse: Callable[["Connection"], Coroutine[Any, Any, None]],
        is_crowded: Callable[[], bool],
    ) -> None:
        self._settings, self._converse, self._is_crowded = settings, converse, is_crowded
        self._framer = Framer()
        self._backlog = bytearray()  # received, and not yet framed
        self._in_hand = 0  # bytes of the request that is being answered
        self._arrival = asyncio.Event()
        self._writable = asyncio.Event()
        self._ended = self._stopping = self._replied_while_stopping = self._discarding = False
        self._opening = b""  # what the awaited reply is sure to start with
        self._sent_early = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(0)
        self._writable.set()
        self._socket = transport.get_extra_info("socket")
        peer = transport.get_extra_info("peername") or ("0.0.0.0",)  # None if it is already reset
        address = ipaddress.ip_address(peer[0])
        self.address = getattr(address, "ipv4_mapped", None) or address
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in _KEEPALIVE.keys() & vars(socket).keys():
                self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEPALIVE[name])
        self.task = asyncio.create_task(self._converse(self))
        self.task.add_done_callback(lambda _: self._transport.abort())

    def data_received(self, data: bytes) -> None:
        if not self._discarding:
            self._backlog += data
            self._arrival.set()
            if self.held > self._settings.max_request_size or self._is_in_the_way():
                self._transport.pause_reading()

    def eof_received(self) -> bool:
        self._ended = True
        self._arrival.set()
        asyncio.get_running_loop().call_later(_PROBE_SECONDS, self._probe)
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self.task.cancel()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    @property
    def held(self) -> int:
        """Bytes of requests that are unfinished, waiting or being answered."""
        return len(self._backlog) + len(self._framer) + self._in_hand

    def stop(self) -> None:
        """Have `receive` give the requests that are here, and wait for no more."""
        self._stopping = True
        self._arrival.set()

    async def receive(self) -> bytes | None:
        """The next request, or None if no more will come. After a `Refusal`, call `close`."""
        settings, clock = self._settings, asyncio.get_running_loop().time
        self._in_hand = 0
        if not self._backlog:
            self._framer.expect_request()
        size, idle_at = len(self._framer), clock() + settings.max_idle_time
        while (request := self._framer.take()) is None and size <= settings.max_request_size:
            if self._is_in_the_way():
                raise Refusal(
                    Status.FAILED, "The server is busy with other large requests. Try again later."
                )
            if not self._backlog and not await self._wait_for_data(idle_at - clock()):
                return None
            size += min(len(self._backlog), _PIECE_BYTES)
            self._framer.feed(bytes(self._backlog[:_PIECE_BYTES]))
            del self._backlog[:_PIECE_BYTES]
            if self._backlog:
                await asyncio.sleep(0)
        if request is None or len(request) > settings.max_request_size:
            raise Refusal(
                Status.INVALID,
                f"The request is over {settings.max_request_size:,} bytes, which is this server's "
                "limit (--max-request-size). Does it lack its closing '//' line?",
            )
        self._in_hand = len(request)
        return request

    @contextmanager
    def owing(self, opening: bytes) -> Iterator[None]:
        """While a reply is being made that is sure to start with `opening`."""
        self._opening = opening
        try:
            yield
        finally:
            self._opening = b""

    async def send(self, reply: bytes | bytearray) -> None:
        """Returns once the system has all of it. Raises TimeoutError if the client stalls."""
        for start in range(self._sent_early, len(reply), _SLICE_BYTES):
            self._transport.write(reply[start : start + _SLICE_BYTES])
            if self._transport.is_closing():
                raise ConnectionResetError
            async with asyncio.timeout(self._settings.max_stall_time):
                await self._writable.wait()
        self._sent_early, self._replied_while_stopping = 0, self._stopping
        await asyncio.sleep(0)  # a flood of bad requests must not keep the loop to itself

    async def close(self, last_reply: bytes = b"") -> None:
        """After a reply, let the client finish sending: a reset could destroy that reply."""
        self._discarding, self._framer, self._backlog = True, Framer(), bytearray()
        if not (last_reply or self._replied_while_stopping):
            return
        self._transport.resume_reading()
        await self.send(last_reply)
        self._transport.write_eof()
        async with asyncio.timeout(_LINGER_SECONDS):
            while not self._ended:
                self._arrival.clear()
                await self._arrival.wait()

    def end_with_reset(self) -> None:
        """Make the end of this connection a reset."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def _is_in_the_way(self) -> bool:
        return self.held > _ASSURED_BYTES and self._is_crowded()

    async def _wait_for_data(self, idle_seconds: float) -> bool:
        """False at a clean end, which is one between requests."""
        unfinished = len(self._framer) > 0
        seconds = min(idle_seconds, self._settings.max_stall_time) if unfinished else idle_seconds
        self._transport.resume_reading()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (self._backlog or self._ended or self._stopping):
                    self._arrival.clear()
                    await self._arrival.wait()
        if self._backlog and idle_seconds > 0:
            return True
        if not unfinished:
            return False
        if self._stopping:
            raise Refusal(Status.FAILED, STOPPING)
        limit = "--max-idle-time" if seconds == idle_seconds else "--max-stall-time"
        cause = "the client stopped sending" if self._ended else f"time ran out ({limit})"
        raise Refusal(
            Status.BAD_FORMAT,
            f"The request is unfinished, and {cause}. End it with a line that starts with '//'.",
        )

    def _probe(self) -> None:
        """Tell a client that has gone from one that has only finished sending.

        Both look the same until we send something, which the first answers with a
        reset. So the start of the reply goes early. Failing that, keep-alive finds out.
        """
        if self._transport.is_closing():
            return
        if self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self._transport.abort()
            return
        if self._opening and not self._sent_early:
            self._transport.write(self._opening)
            self._sent_early = len(self._opening)
        asyncio.get_running_loop().call_later(_PROBE_SECONDS, self._probe)

"""Send a file while a thread writes it.

The writer never waits for the client, so a slow one holds disk space but no result in memory.
"""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, BinaryIO, cast

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from hmmhive.errors import HmmhiveError
from hmmhive.files import using_tmpdir

_HEAD_BYTES = 1 << 22  # a file that ends or fails within these gets its length, or an error
_CHUNK_BYTES = 1 << 19
# By whether the result is large, so that large downloads hold up only each other.
_WRITERS = {
    False: ThreadPoolExecutor(4, "hmmhive-download"),
    True: ThreadPoolExecutor(2, "hmmhive-large-download"),
}
_log = logging.getLogger(__name__)


class Spool:
    """To the writer, it is a binary file."""

    closed = False

    def __init__(self, write: Callable[[BinaryIO], None], is_large: bool) -> None:
        self._head, self._size = bytearray(), 0
        self._rest: IO[bytes] | None = None
        self._loop, self._grown = asyncio.get_running_loop(), asyncio.Event()
        self._abandoned = False
        self._writing = _WRITERS[is_large].submit(write, cast(BinaryIO, self))
        self._writing.add_done_callback(lambda _: self._announce())

    def write(self, data: Any) -> int:
        if self._abandoned:
            raise CancelledError
        size = len(data := memoryview(data).cast("B"))
        if not self._rest and self._size + size <= _HEAD_BYTES:
            self._head += data
        else:
            with using_tmpdir("hold a download"):
                self._rest = self._rest or tempfile.TemporaryFile()  # noqa: SIM115
                self._rest.write(data)
                self._rest.flush()
        self._size += size
        if self._rest and not self._grown.is_set():
            self._announce()
        return size

    def flush(self) -> None:
        pass

    async def response(self, headers: Mapping[str, str], media_type: str, whole: bool) -> Response:
        """`whole` waits for the end, for a client that could not tell a reply that is cut short."""
        try:
            await self._wait(lambda: bool(self._rest) and not whole)
            if self._writing.done():
                self._writing.result()
                headers = {**headers, "Content-Length": str(self._size)}
        except BaseException:
            self.abandon()
            raise
        return _Sending(self, headers, media_type)

    def abandon(self) -> None:
        self._abandoned = True
        self._writing.cancel()
        self._writing.add_done_callback(lambda _: self._release())

    async def chunks(self) -> AsyncIterator[bytes]:
        yield bytes(self._head)
        sent = len(self._head)
        while True:
            await self._wait(lambda: self._size > sent)  # noqa: B023
            if self._rest is None or self._size == sent:
                self._writing.result()
                return
            place = (min(_CHUNK_BYTES, self._size - sent), sent - len(self._head))
            yield (chunk := await asyncio.to_thread(os.pread, self._rest.fileno(), *place))
            sent += len(chunk)

    async def _wait(self, is_enough: Callable[[], bool]) -> None:
        """Or until the writer has ended."""
        while True:
            self._grown.clear()
            if self._writing.done() or is_enough():
                return
            await self._grown.wait()

    def _announce(self) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(self._grown.set)

    def _release(self) -> None:
        self._head = bytearray()
        if self._rest:  # freeing a large file takes a while
            with suppress(RuntimeError):
                _WRITERS[False].submit(self._rest.close)


class _Sending(StreamingResponse):
    def __init__(self, spool: Spool, headers: Mapping[str, str], media_type: str) -> None:
        super().__init__(spool.chunks(), headers=headers, media_type=media_type)
        self._spool = spool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except HmmhiveError as error:  # the reply lacks its last chunk, which clients notice
            _log.warning("a download failed part of the way: %s", error)
        finally:
            self._spool.abandon()

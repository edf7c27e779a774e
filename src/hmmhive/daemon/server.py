"""Answer hmmpgmd's clients from a search service."""

import asyncio
import json
import logging
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from hmmhive.daemon.catalogue import Catalogue
from hmmhive.daemon.connection import Connection
from hmmhive.daemon.replies import FORMATS, Stats
from hmmhive.daemon.requests import Command, Search, read_command, read_search
from hmmhive.daemon.settings import DaemonSettings
from hmmhive.daemon.status import Refusal, Status
from hmmhive.engine.request import Request
from hmmhive.errors import HmmhiveError, InputError, OptionError, QueryError
from hmmhive.listener import BUSY, Listener
from hmmhive.service import Service, TimeLimitError, UnavailableError
from hmmhive.service.visits import Visit

T = TypeVar("T")

MAX_TURNED_AWAY = 128  # connections past the limit that are kept open to be told so
_LARGE_REQUESTS_AT_ONCE = 8
_INLINE_BYTES = 1 << 17  # more than this is parsed or encoded off the event loop

_log = logging.getLogger(__name__)


class Server:
    """A connection's requests are answered one at a time, in order."""

    def __init__(
        self, service: Service, settings: DaemonSettings, on_shutdown: Callable[[], None]
    ) -> None:
        self._service, self._on_shutdown = service, on_shutdown
        self._format = FORMATS[settings.reply_format]
        self.configure(settings)
        self._listener: asyncio.Server | None = None
        self._stopping = False
        self._connections: set[Connection] = set()
        self._turned_away: set[Connection] = set()
        self._awaiting_exit: set[Connection] = set()  # they sent !shutdown

    def configure(self, settings: DaemonSettings) -> None:
        """Take up these and the service's present databases. The reply format stays."""
        self._settings, self.catalogue = settings, Catalogue(self._service.served.values())

    async def listen(self, bound: socket.socket, backlog: int) -> None:
        self._listener = await asyncio.get_running_loop().create_server(
            lambda: Connection(self._settings, self._converse, self._is_crowded),
            sock=Listener(bound, self._format.error(Refusal(Status.FAILED, BUSY))),
            backlog=backlog,
        )

    def stop(self) -> None:
        """Take no more connections. Each open one closes once its requests are answered."""
        self._stopping = True
        if self._listener is not None:
            self._listener.close()
        for connection in self._connections:
            connection.stop()

    async def drained(self) -> None:
        while open_ := self._connections - self._awaiting_exit:
            await asyncio.wait([connection.task for connection in open_], timeout=0.1)

    def _is_crowded(self) -> bool:
        held = sum(connection.held for connection in self._connections)
        return held > _LARGE_REQUESTS_AT_ONCE * self._settings.max_request_size

    async def _converse(self, connection: Connection) -> None:
        admitted = len(self._connections) < self._settings.max_connections
        group = self._connections if admitted else self._turned_away
        group.add(connection)
        if self._stopping:
            connection.stop()
        try:
            with suppress(OSError):  # the client has gone, or it stalls (a TimeoutError)
                await (self._answer_all if admitted else self._turn_away)(connection)
        finally:
            group.remove(connection)

    async def _turn_away(self, connection: Connection) -> None:
        refusal = Refusal(
            Status.FAILED,
            f"The server is busy: it has {self._settings.max_connections:,} connections, "
            "which is its limit (--max-connections). Try again later.",
        )
        with self._service.visit("socket", str(connection.address)) as visit:
            visit.outcome = "busy"
        say = connection.close if len(self._turned_away) <= MAX_TURNED_AWAY else connection.send
        await say(self._format.error(refusal))

    async def _answer_all(self, connection: Connection) -> None:
        try:
            while (text := await connection.receive()) is not None:
                await connection.send(await self._answer(text, connection))
        except Refusal as refusal:
            with self._service.visit("socket", str(connection.address)) as visit:
                visit.outcome = "refused"
            await connection.close(self._format.error(refusal))
        else:
            await connection.close()

    async def _answer(self, text: bytes, connection: Connection) -> bytes | bytearray:
        try:
            if text.startswith(b"!"):
                return await self._obey(read_command(text), connection)
            with self._service.visit("socket", str(connection.address)) as visit:
                try:
                    search = await _call(lambda: read_search(text), len(text))
                    with connection.owing(self._format.opening):
                        return await self._search(search, connection, visit)
                except Refusal:
                    visit.outcome = "refused"
                    raise
        except HmmhiveError as error:
            return self._format.error(_as_refusal(error))
        except Exception:
            _log.exception("a request from %s failed", connection.address)
            return self._format.error(Refusal(Status.FAILED, "Errors running search\n"))

    async def _search(self, search: Search, connection: Connection, visit: Visit) -> bytearray:
        line, settings = search.line, self._settings
        entry = self.catalogue.find(line)
        start, before = time.monotonic(), os.times()
        visit.aim_at(entry.served)
        submitted = self._service.submit(
            search.query,
            entry.served.database,
            Request(line.options, entry.member, line.ranges, daemon_cutoffs=True),
            # Hosts take turns. This machine's users all have one address, so each is a client.
            client=connection if connection.address.is_loopback else str(connection.address),
            numeric_ids=not settings.names,
        )
        try:
            result = await submitted
        finally:
            visit.count(submitted)
        after = os.times()
        seconds = (time.monotonic() - start, after.user - before.user, after.system - before.system)
        size = len(result._records)
        if size <= settings.max_reply_size:
            stats = Stats.of(result, entry.size, seconds)
            reply = await _call(lambda: self._format.hits(stats, result), size)
            if (size := len(reply)) <= settings.max_reply_size:
                return reply
        raise Refusal(
            Status.INVALID,
            f"The reply has {len(result):,} hits and is over {settings.max_reply_size:,} bytes, "
            "which is this server's limit (--max-reply-size). Ask for fewer, with -E or -T.",
        )

    async def _obey(self, command: Command, connection: Connection) -> bytes:
        if command is Command.STATUS:
            return self._format.plain(Status.OK, json.dumps(self._service.status()).encode())
        if not (connection.address.is_loopback or self._settings.allow_shutdown):
            raise Refusal(
                Status.INVALID,
                "!shutdown is obeyed only from the server's own machine, through loopback, "
                "unless the server was started with --allow-shutdown.",
            )
        connection.end_with_reset()
        self._awaiting_exit.add(connection)
        self._on_shutdown()
        # There is no reply. The reset comes when the loop ends, so all ports are free by then.
        return await asyncio.Future[bytes]()


async def _call(work: Callable[[], T], size: int) -> T:
    return work() if size <= _INLINE_BYTES else await asyncio.to_thread(work)


def _as_refusal(error: HmmhiveError) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OptionError):
        return Refusal(Status.INVALID, f"Failed to parse options string: {error}")
    if isinstance(error, InputError | QueryError | TimeLimitError):  # a retry would not help
        return Refusal(Status.INVALID, str(error))
    if isinstance(error, UnavailableError) and error.workers < error.shards:
        return Refusal(
            Status.FAILED,
            "No compute nodes available\n"
            if error.shards == 1
            else "Not enough compute nodes available for the number of shards specified.  "
            f"{error.workers} nodes available, {error.shards} required\n",
        )
    return Refusal(Status.FAILED, str(error))

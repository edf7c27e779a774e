"""A server from start to end: bind, load, serve, and drain when told to stop."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass

from hmmhive.cluster.settings import ClusterOptions, format_address
from hmmhive.daemon.log import log_worker, say
from hmmhive.daemon.server import MAX_TURNED_AWAY, Server
from hmmhive.daemon.settings import DaemonSettings
from hmmhive.database import Database
from hmmhive.errors import HmmhiveError
from hmmhive.listener import allow_open_files
from hmmhive.service import Limits, Service, open_service

_BACKLOG = 1024
_OTHER_FILES = 2048  # databases, workers and HTTP clients
_LAST_REPLY_SECONDS = 2

Http = Callable[[Service], AbstractAsyncContextManager[str]]


def bind(host: str, port: int) -> socket.socket:
    """Before loading, so that a busy port is found at once. Clients are refused until `run`."""
    try:
        # IPv4 first: hmmpgmd's clients know nothing else.
        family, kind, protocol, _, address = min(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        )
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, error) from error
    return bound


def _cannot_listen(host: str, port: int, error: Exception) -> HmmhiveError:
    return HmmhiveError(
        f"cannot listen on {format_address(host, port)} ({getattr(error, 'strerror', error)}). "
        "Check the address, or choose another port with --cport."
    )


@dataclass(frozen=True)
class Daemon:
    databases: Sequence[Database]
    settings: DaemonSettings
    bound: socket.socket | None  # from `bind`
    cluster: ClusterOptions | None = None
    http: Http | None = None
    cpu: int | None = None
    max_memory: str | None = None
    backlog: int = _BACKLOG

    def run(self) -> None:
        """Until SIGTERM, SIGINT or `!shutdown`. A second signal cuts the drain short."""
        logging.basicConfig(format="hmmhive: %(message)s")
        allow_open_files(self.settings.max_connections + MAX_TURNED_AWAY + _OTHER_FILES)
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        stop, hurry = asyncio.Event(), asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: (hurry if stop.is_set() else stop).set()
            )

        def shut_down() -> None:
            service.dismiss_workers()
            stop.set()

        async with open_service(
            self.databases,
            cpu=self.cpu,
            max_memory=self.max_memory,
            limits=Limits(self.settings.max_queued, self.settings.max_search_time),
            cluster=self.cluster,
            on_event=log_worker,
        ) as service:
            server = Server(service, self.settings, shut_down)
            async with AsyncExitStack() as stack:
                await self._listen(server)
                if self.http is not None:
                    say(f"Serving HTTP on {await stack.enter_async_context(self.http(service))}")
                say("Data loaded into memory. Master is ready.")
                await stop.wait()
                server.stop()
                say("Stopping once the searches under way are answered.")
                drained = asyncio.create_task(server.drained())
                ends = [drained, asyncio.create_task(hurry.wait())]
                draining = asyncio.create_task(
                    asyncio.wait(
                        ends, timeout=self.settings.drain_time, return_when=asyncio.FIRST_COMPLETED
                    )
                )
            await draining
            await service.close()  # whoever still waits is told why
            await asyncio.wait([drained], timeout=_LAST_REPLY_SECONDS)

    async def _listen(self, server: Server) -> None:
        if self.bound is not None:
            host, port = self.bound.getsockname()[:2]
            try:
                await server.listen(self.bound, max(self.backlog, _BACKLOG))
            except OSError as error:  # another server was quicker to load
                raise _cannot_listen(host, port, error) from error
            for line in server.catalogue.describe():
                say(line)
            say(f"Listening for clients on {format_address(host, port)}")
        if self.cluster is not None:
            say(f"Listening for workers on {format_address(self.cluster.bind, self.cluster.port)}")

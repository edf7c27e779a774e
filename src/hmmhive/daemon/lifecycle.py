"""A server from start to end: bind, serve, reload on SIGHUP, and drain when told to stop."""

import asyncio
import logging
import os
import re
import signal
import socket
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass

from hmmhive.cluster.settings import ClusterOptions, format_address
from hmmhive.daemon.log import Log
from hmmhive.daemon.plan import Listed, Plan
from hmmhive.daemon.server import MAX_TURNED_AWAY, Server
from hmmhive.daemon.settings import DaemonSettings
from hmmhive.database import Database
from hmmhive.errors import HmmhiveError
from hmmhive.listener import allow_open_files
from hmmhive.notices import Notices
from hmmhive.processes import watch_terminal
from hmmhive.service import Limits, Served, Service, open_service

_BACKLOG = 1024
_OTHER_FILES = 2048  # databases, workers and HTTP clients
_LAST_REPLY_SECONDS = 2
_LAST_LINES_SECONDS = 1

_log = logging.getLogger(__name__)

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


def defer_reloads() -> None:
    """Before any thread starts: a SIGHUP during the first load then waits for `Daemon.run`."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])


@dataclass(frozen=True)
class Daemon:
    databases: list[Served] | list[Database]  # `run` empties it, so that a reload can free them
    settings: DaemonSettings
    bound: socket.socket | None  # from `bind`
    cluster: ClusterOptions | None = None
    http: Http | None = None
    cpu: int | None = None
    max_memory: str | None = None
    backlog: int = _BACKLOG
    replan: Callable[[Callable[[str], None]], Plan] | None = None  # it is given a way to warn

    def run(self) -> None:
        """Until SIGTERM, SIGINT or `!shutdown`. A second signal cuts the drain short."""
        logging.basicConfig(format="hmmhive: %(message)s")
        run = _Run(self)
        try:
            asyncio.run(run.serve())
        finally:
            run.log.close(_LAST_LINES_SECONDS)


class _Run:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon, self._settings = daemon, daemon.settings
        self.log = Log(self._settings.log_format, self._settings.request_log)
        self._stop, self._hurry, self._hangup = asyncio.Event(), asyncio.Event(), asyncio.Event()
        _allow_connections(self._settings)

    async def serve(self) -> None:
        daemon = self._daemon
        self._handle_signals()
        async with open_service(
            daemon.databases,
            cpu=daemon.cpu,
            max_memory=daemon.max_memory,
            limits=_limits(self._settings),
            cluster=daemon.cluster,
            on_event=lambda event: self.log.worker(event),
        ) as service:
            daemon.databases.clear()
            service.on_visit = lambda visit: self.log.request(visit.fields())
            self._service = service
            self._server = server = Server(service, self._settings, self._shut_down)
            async with AsyncExitStack() as stack:
                await self._listen()
                if daemon.http is not None:
                    url = await stack.enter_async_context(daemon.http(service))
                    self.log.say(f"Serving HTTP on {url}")
                self.log.say("Data loaded into memory. Master is ready.")
                _tell_systemd(b"READY=1")
                reloading = asyncio.create_task(self._keep_reloading())
                await self._stop.wait()
                reloading.cancel()
                server.stop()
                self.log.say("Stopping once the searches under way are answered.")
                drained = asyncio.create_task(server.drained())
                ends = [drained, asyncio.create_task(self._hurry.wait())]
                draining = asyncio.create_task(
                    asyncio.wait(
                        ends, timeout=self._settings.drain_time, return_when=asyncio.FIRST_COMPLETED
                    )
                )
            await draining
            await service.close()  # whoever still waits is told why
            await asyncio.wait([drained], timeout=_LAST_REPLY_SECONDS)

    def _handle_signals(self) -> None:
        loop, stop, terminal_closed = asyncio.get_running_loop(), self._stop, watch_terminal(1)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, lambda: (self._hurry if stop.is_set() else stop).set())
        loop.add_signal_handler(
            signal.SIGHUP, lambda: (stop if terminal_closed() else self._hangup).set()
        )
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])

    def _shut_down(self) -> None:
        self._service.dismiss_workers()
        self._stop.set()

    async def _listen(self) -> None:
        bound, cluster, say = self._daemon.bound, self._daemon.cluster, self.log.say
        self._describe()
        if bound is not None:
            host, port = bound.getsockname()[:2]
            try:
                await self._server.listen(bound, max(self._daemon.backlog, _BACKLOG))
            except OSError as error:  # another server was quicker to load
                raise _cannot_listen(host, port, error) from error
            say(f"Listening for clients on {format_address(host, port)}")
        if cluster is not None:
            say(f"Listening for workers on {format_address(cluster.bind, cluster.port)}")

    def _describe(self) -> None:
        for served in self._service.served.values():
            self.log.say(str(served))
        for line in self._server.catalogue.describe() if self._daemon.bound else ():
            self.log.say(line)

    async def _keep_reloading(self) -> None:
        """Signals that arrive during a reload cause one more."""
        while await self._hangup.wait():
            self._hangup.clear()
            self.log.say("Reloading.")
            try:
                await self._reload()
            except Exception as error:
                if not isinstance(error, HmmhiveError):
                    _log.exception("the reload failed")
                self._service.reloads["failed"] += 1
                self.log.say(f"Reload failed, so nothing has changed: {error}")
            else:
                self._service.reloads["completed"] += 1
                self._describe()
                self.log.say("Reloaded.")

    async def _reload(self) -> None:
        service, loop = self._service, asyncio.get_running_loop()

        def warn(message: str) -> None:
            loop.call_soon_threadsafe(lambda: self.log.say(f"warning: {message}"))

        def heed_stop(_: float | None) -> None:
            if self._stop.is_set():
                raise HmmhiveError("the server is stopping.")

        with suppress(HmmhiveError):  # a rotated log is opened again even if the rest fails
            self._use(Log(self._settings.log_format, self._settings.request_log))
        plan = await asyncio.to_thread(self._daemon.replan or self._same_plan, warn)
        notices = Notices(plan.strict, warn, heed_stop)
        databases = await asyncio.to_thread(plan.reopen, notices, service.databases.values())
        relabel = _changed_under_one_version(service.served, databases)
        with ExitStack() as stack:
            log = Log(plan.settings.log_format, plan.settings.request_log)
            stack.callback(log.close)
            await service.reload(databases)
            stack.pop_all()
        self._settings, service.limits = plan.settings, _limits(plan.settings)
        self._use(log)
        self._server.configure(plan.settings)
        _allow_connections(plan.settings)
        plan.adopt()
        for name in relabel:
            self.log.say(f"warning: {name} has changed, but its 'version' in the config has not.")

    def _same_plan(self, _: object) -> Plan:
        paths = (database.name for database in self._service.databases.values())
        return Plan(list(map(Listed, paths)), self._settings, strict=True)

    def _use(self, log: Log) -> None:
        self.log.close()
        self.log = log


def _changed_under_one_version(before: Mapping[str, Served], after: list[Served]) -> list[str]:
    """Their jobs and log lines could not be told apart."""
    pairs = ((before[new.id], new) for new in after if new.id in before)
    return [
        new.id
        for old, new in pairs
        if old.label == new.label and old.database.checksum != new.database.checksum
    ]


def _tell_systemd(state: bytes) -> None:
    """Under a unit of Type=notify. An address that starts with @ is an abstract one."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(state, socket.MSG_DONTWAIT, re.sub("^@", "\0", address))


def _limits(settings: DaemonSettings) -> Limits:
    return Limits(settings.max_queued, settings.max_search_time)


def _allow_connections(settings: DaemonSettings) -> None:
    allow_open_files(settings.max_connections + MAX_TURNED_AWAY + _OTHER_FILES)

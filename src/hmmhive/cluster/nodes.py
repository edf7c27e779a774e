"""Dask's scheduler and worker, cut down so that the scheduler's TLS port is the only one open.

No other module imports Dask or reads its state. The tests cover the pinned version.
"""

import asyncio
import logging
import os
import secrets
import socket
import ssl
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from hmmhive.cluster.errors import NoMasterError
from hmmhive.cluster.keys import key_path, tls_context
from hmmhive.cluster.settings import ClusterOptions, format_address
from hmmhive.errors import HmmhiveError
from hmmhive.listener import WORKERS, Listener

if TYPE_CHECKING:
    from hmmhive.cluster.task import Holdings

# Dask imports these if they are installed. We need neither, and they cost 11 MB a process.
_hidden = [name for name in ("numpy", "jinja2") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    import dask.config

    # The user's settings are for other clusters. Only those of job scripts are ours too.
    _jobqueue = dask.config.get("jobqueue", None) or {}
    _logging = {name: os.environ[name] for name in os.environ if name.startswith("DASK_LOGGING_")}
    dask.config.refresh(paths=[], env=_logging)
    dask.config.update(dask.config.config, {"jobqueue": _jobqueue})

    from distributed import Client, Scheduler, SchedulerPlugin, Security, Worker, get_worker, rpc
    from distributed.comm.core import Comm as Comm
    from distributed.comm.core import connect
    from distributed.core import Server, Status
    from distributed.stealing import WorkStealing
except ValueError as _error:  # Dask reads its files when it is imported
    raise HmmhiveError(f"{' '.join(str(_error).split())} Mend or remove that file.") from _error
finally:
    for _name in _hidden:
        del sys.modules[_name]

CONNECT_SECONDS = 30
_BATCH_SECONDS = 0.001  # for which messages gather before they are sent; Dask's are 5 and 10 ms
_CLOSE_SECONDS = 5  # a frozen worker must not hold up the end

Handlers = dict[str, Callable[..., Any]]

dask.config.set(
    {
        "distributed.admin.large-graph-warning-threshold": "1TB",
        "distributed.admin.low-level-log-length": 0,
        "distributed.admin.system-monitor.interval": "10s",
        "distributed.admin.system-monitor.log-length": 2,
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.tick.cycle": "10s",
        "distributed.comm.compression": False,
        "distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s",
        "distributed.diagnostics.computations.max-history": 1,
        "distributed.diagnostics.nvml": False,
        "distributed.scheduler.http.routes": [],
        "distributed.scheduler.idle-timeout": None,
        "distributed.scheduler.no-workers-timeout": None,
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
)
if not dask.config.get("logging", None):  # we report what matters, in the user's terms
    for _name in ("distributed", "distributed.client", "tornado", "tornado.application"):
        logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class KeySecurity(Security):
    """Mutual TLS from our key file, which is read once."""

    def __init__(self, key: Path) -> None:
        super().__init__(require_encryption=True)
        self.listening = tls_context(key, listening=True)
        self.dialling = tls_context(key, listening=False)

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return {"ssl_context": self.dialling, "require_encryption": True}

    def get_listen_args(self, role: str) -> dict[str, Any]:
        # Without a default host, Dask finds its own address by routing to a public one.
        defaults = {"default_host": "127.0.0.1", "require_encryption": True}
        return {"ssl_context": self.listening, **defaults}


class QuietScheduler(Scheduler):
    """Its owner sets these four, and then calls `open`."""

    on_wrong_key: Callable[[str], None]  # the peer's host
    on_stuck: Callable[[str, str, int], None]  # a task's key, its state, the deaths under it
    on_lost: Callable[[str, bool], None]  # a worker's address, and whether it fell silent
    is_briefed: Callable[[str, str], bool]  # a worker's address and name

    def __init__(self, options: ClusterOptions, key: Path, allowed_deaths: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            super().__init__(
                protocol="tls",
                host=f"tls://{format_address(options.bind, options.port)}",
                port=options.port,
                security=KeySecurity(key),
                worker_ttl=options.worker_timeout,
                allowed_failures=allowed_deaths,
                dashboard=False,
                extensions={"stealing": WorkStealing},
                plugins=[_Watcher(self)],
                local_directory=folder,
            )
            _give_up_scratch_folder(self)

    async def open(self, calls: Handlers, messages: Handlers) -> int:
        """Returns its port. Calls are answered; workers' messages are not."""
        self.handlers.update({**calls, "register-worker": self._register})
        self.stream_handlers.update(messages)
        try:
            await self
        except RuntimeError as error:
            raise error.__cause__ or error from None
        host, port = self._bound
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"tls://{format_address(host, port)}"
        self._own_client = await Client(
            address, security=self.security, asynchronous=True, set_as_default=False
        )
        self._own_client.scheduler_comm.interval = _BATCH_SECONDS
        return port

    async def shut(self) -> None:
        for closing in (self._own_client.close, self.close):
            with suppress(TimeoutError):
                await asyncio.wait_for(closing(), _CLOSE_SECONDS)
        self.stop()

    def start_task(self, key: str, call: Any, workers: list[str] | None) -> Any:
        """Have one of these workers, or any, run `call(itself)`. Returns what drops the task."""
        return self._own_client.submit(_run, call, key=key, workers=workers).release

    def tell(self, address: str, op: str, **values: Any) -> None:
        if address in self.stream_comms:
            self.worker_send(address, {"op": op, **values})

    def tasks_on(self, address: str) -> int | None:
        """None if no such worker has registered."""
        return len(self.workers[address].processing) if address in self.workers else None

    async def let_go(self, address: str) -> None:
        """Without counting a death against its tasks."""
        await self.remove_worker(address, stimulus_id="leaving", expected=True)

    async def _register(self, comm: Comm, **worker: Any) -> None:
        """A worker that an earlier master briefed must start again."""
        if self.is_briefed(worker["address"], worker["name"].rpartition("/")[0]):
            await self.add_worker(comm, **worker)
        else:
            await comm.write({"status": "error", "message": "not briefed", "time": 0})

    def start_http_server(self, *_: Any, **__: Any) -> None:
        """It would serve the logs to anyone."""

    def coerce_address(self, addr: Any, resolve: bool = True) -> str:
        """Parsing each address that a task names would be a fifth of its cost at 128 workers."""
        return addr if addr in self.workers else super().coerce_address(addr, resolve)

    async def listen(self, *arguments: Any, **options: Any) -> None:
        await super().listen(*arguments, **options)
        listener: Any = self.listeners[-1]
        listener._prepare_stream = self._shake_hands
        self._bound: tuple[str, int] = listener.get_host_port()
        server = listener.tcp_server
        for number in list(server._sockets):
            server._handlers.pop(number)()  # stops accepting
            server.add_socket(Listener(server._sockets.pop(number), b"", WORKERS))

    async def _shake_hands(self, stream: Any, address: str) -> Any:
        try:
            await asyncio.wait_for(asyncio.shield(stream.wait_for_handshake()), CONNECT_SECONDS)
        except OSError as error:
            stream.close()
            reason = getattr(getattr(error, "real_error", None) or error, "reason", None) or ""
            if "UNKNOWN_CA" in reason or "CERTIFICATE" in reason:
                self.on_wrong_key(host_of(address))
            return None
        return stream


class _Watcher(SchedulerPlugin):
    def __init__(self, scheduler: QuietScheduler) -> None:
        self._scheduler = scheduler

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        if finish in ("erred", "no-worker", "memory"):
            self._scheduler.on_stuck(key, finish, self._scheduler.tasks[key].suspicious)

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        scheduler.stream_comms[worker].interval = _BATCH_SECONDS

    def remove_worker(self, scheduler: Scheduler, worker: str, **details: Any) -> None:
        self._scheduler.on_lost(worker, "ttl" in details["stimulus_id"])


class DiallingWorker(Worker):
    """It listens nowhere. `address` only names it to the scheduler, which never dials it."""

    holdings: "Holdings"

    def __init__(
        self, master: str, address: str, name: str, security: KeySecurity, slots: int
    ) -> None:
        with tempfile.TemporaryDirectory() as folder:
            super().__init__(
                f"tls://{master}",
                name=f"{name}/{secrets.token_hex(8)}",
                security=security,
                nthreads=slots,
                executor=ThreadPoolExecutor(slots, "hmmhive-task"),
                protocol="none",
                host="127.0.0.1",
                contact_address=address,
                memory_limit=0,  # mapped pages would count, and pause it
                death_timeout=CONNECT_SECONDS,
                extensions={},
                local_directory=folder,
            )
            _give_up_scratch_folder(self)

    async def join(self, holdings: "Holdings", **messages: Any) -> Awaitable[None]:
        """Returns a wait for the loss of the master."""
        self.holdings = holdings
        self.stream_handlers.update(messages)
        try:
            await self
        except RuntimeError as error:
            raise NoMasterError("the master went while this worker was joining") from error
        return self.finished()

    def tell(self, op: str, **values: Any) -> None:
        """Send the master a message, from any thread."""
        self.loop.add_callback(self.batched_send, {"op": op, **values})

    async def leave(self, failure: str) -> None:
        self.batched_send({"op": "leaving", "failure": failure})
        await self.close()

    def start_http_server(self, *_: Any, **__: Any) -> None:
        """It has none."""

    async def listen(self, *_: Any, **__: Any) -> None:
        nowhere: Any = SimpleNamespace(
            prefix="tls://",
            contact_address=self.contact_address,
            listen_address=self.contact_address,
            get_host_port=lambda: ("127.0.0.1", 0),
            stop=lambda: None,
            abort_handshaking_comms=lambda: None,
        )
        self.listeners.append(nowhere)

    async def close(self, reason: str = "worker-close", **_: Any) -> None:  # type: ignore[override]
        """Without waiting for tasks: they see that they are cancelled."""
        await super().close(timeout=2, executor_wait=False, reason=reason)

    def has_dropped(self, key: str) -> bool:
        """Whether a running task is no longer wanted. Any thread may ask."""
        task = self.state.tasks.get(key)
        return self.status != Status.running or task is None or task.state == "cancelled"


def _run(call: Callable[[Any], None]) -> None:
    call(get_worker())


def caller(master: str, security: KeySecurity) -> Any:
    """Each of the master's calls is a coroutine method of it. End with `close_rpc`."""
    return rpc(f"tls://{master}", connection_args=security.get_connection_args("worker"))


@asynccontextmanager
async def dial(host: str, port: int, key: Path, security: KeySecurity) -> AsyncIterator[Comm]:
    """A connection to the master. Losing it inside the block is a `NoMasterError` too."""
    address = format_address(host, port)

    def probe() -> None:  # Dask would retry, and hide the cause
        with socket.create_connection((host, port), CONNECT_SECONDS / 3) as plain:
            security.dialling.wrap_socket(plain).close()

    try:
        await asyncio.to_thread(probe)
        async with asyncio.timeout(CONNECT_SECONDS):
            comm = await connect(f"tls://{address}", **security.get_connection_args("worker"))
        try:
            yield comm
        finally:
            comm.abort()
    except ssl.SSLCertVerificationError as error:
        raise HmmhiveError(
            f"the master at {address} has a different key from {key}. "
            "Copy the master's key file there, or name it with --key."
        ) from error
    except (ssl.SSLError, TimeoutError) as error:
        raise NoMasterError(f"{address} does not answer as a master's worker port") from error
    except OSError as error:
        cause = error.strerror or "the connection broke"
        raise NoMasterError(f"no master at {address} ({cause})") from error


async def call(host: str, port: int, key: Path | None, op: str) -> Any:
    """Ask a master one thing, without joining it."""
    path = key_path(key)
    async with dial(host, port, path, KeySecurity(path)) as comm, asyncio.timeout(CONNECT_SECONDS):
        await comm.write({"op": op})
        return await comm.read()


def jobqueue_setting(key: str) -> Any:
    return dask.config.get(f"jobqueue.{key}", None)


def host_of(address: str) -> str:
    """Of an address as Dask writes it, such as tls://[::1]:80."""
    return address.partition("://")[2].rpartition(":")[0].strip("[]")


def _give_up_scratch_folder(server: Server) -> None:
    """Dask makes one, imports from it, and leaves it behind when killed. We store nothing."""
    if server._workdir is not None:
        server._workdir.release()
    sys.path.remove(server.local_directory)
    server._updated_sys_path = False

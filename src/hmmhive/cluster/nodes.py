"""Dask's scheduler and worker, cut down so that the scheduler's TLS port is the only one open.

Everything that leans on Dask's internals is here; the tests cover the pinned version.
"""

import asyncio
import socket
import ssl
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from hmmhive.cluster.errors import NoMasterError
from hmmhive.cluster.keys import key_path, tls_context
from hmmhive.cluster.lean_dask import (
    CONNECT_SECONDS,
    Comm,
    Scheduler,
    Security,
    Server,
    Status,
    Worker,
    WorkStealing,
    connect,
)
from hmmhive.cluster.settings import format_address
from hmmhive.errors import HmmhiveError

if TYPE_CHECKING:
    from hmmhive.cluster.task import Holdings

BATCH_SECONDS = 0.001  # for which messages gather before they are sent; Dask's are 5 and 10 ms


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
    """`on_wrong_key` is told the host of a peer that has another key."""

    def __init__(self, on_wrong_key: Callable[[str], None], **options: Any) -> None:
        self._on_wrong_key = on_wrong_key
        with tempfile.TemporaryDirectory() as folder:
            super().__init__(
                protocol="tls",
                dashboard=False,
                extensions={"stealing": WorkStealing},
                local_directory=folder,
                **options,
            )
            _give_up_scratch_folder(self)

    def start_http_server(self, *_: Any, **__: Any) -> None:
        """It would serve the logs to anyone."""

    def coerce_address(self, addr: Any, resolve: bool = True) -> str:
        """Parsing each address that a task names would be a fifth of its cost at 128 workers."""
        return addr if addr in self.workers else super().coerce_address(addr, resolve)

    async def listen(self, *arguments: Any, **options: Any) -> None:
        await super().listen(*arguments, **options)
        listener: Any = self.listeners[-1]
        listener._prepare_stream = self._shake_hands
        self.bound: tuple[str, int] = listener.get_host_port()

    async def _shake_hands(self, stream: Any, address: str) -> Any:
        try:
            await asyncio.wait_for(asyncio.shield(stream.wait_for_handshake()), CONNECT_SECONDS)
        except OSError as error:
            stream.close()
            reason = getattr(getattr(error, "real_error", None) or error, "reason", None) or ""
            if "UNKNOWN_CA" in reason or "CERTIFICATE" in reason:
                self._on_wrong_key(host_of(address))
            return None
        return stream


class DiallingWorker(Worker):
    """It listens nowhere. `address` only names it to the scheduler, which never dials it."""

    holdings: "Holdings"

    def __init__(self, master: str, address: str, **options: Any) -> None:
        with tempfile.TemporaryDirectory() as folder:
            super().__init__(
                master,
                protocol="none",
                host="127.0.0.1",
                contact_address=address,
                memory_limit=0,  # mapped pages would count, and pause it
                death_timeout=CONNECT_SECONDS,
                extensions={},
                local_directory=folder,
                **options,
            )
            _give_up_scratch_folder(self)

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


def host_of(address: str) -> str:
    """Of an address as Dask writes it, such as tls://[::1]:80."""
    return address.partition("://")[2].rpartition(":")[0].strip("[]")


def _give_up_scratch_folder(server: Server) -> None:
    """Dask makes one, imports from it, and leaves it behind when killed. We store nothing."""
    if server._workdir is not None:
        server._workdir.release()
    sys.path.remove(server.local_directory)
    server._updated_sys_path = False

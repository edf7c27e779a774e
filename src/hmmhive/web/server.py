"""Run Uvicorn on the caller's event loop, beside the daemon's socket."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, nullcontext

import uvicorn
from starlette.types import Receive, Scope, Send

from hmmhive.errors import HmmhiveError
from hmmhive.listener import BUSY, Listener
from hmmhive.service import Service
from hmmhive.web.app import create_app
from hmmhive.web.jobs import Jobs
from hmmhive.web.monitoring import Metrics, Observed
from hmmhive.web.proxy import Proxied
from hmmhive.web.refusal import Refusal
from hmmhive.web.settings import WebSettings
from hmmhive.web.store import JobStore

_BACKLOG = 2048
_MOST_CONNECTIONS = 1500  # past it, 503; the rest of the open files are for workers and the store
_DOWNLOAD_GRACE_SECONDS = 10


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals are the command's business."""
        return nullcontext()


class _Site:
    """The application, made anew when a reload has changed the settings."""

    def __init__(self, jobs: Jobs, current_settings: Callable[[], WebSettings]) -> None:
        self._jobs, self._current_settings = jobs, current_settings
        self._metrics = Metrics(jobs)
        self._app = self._build()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (settings := self._current_settings()) != self._jobs.settings:
            self._jobs.settings = settings
            self._app = self._build()
        await self._app(scope, receive, send)

    def _build(self) -> Observed:
        app = create_app(self._jobs)
        app.state.metrics = self._metrics
        return Observed(app, self._metrics.requests, self._jobs.service)


@asynccontextmanager
async def serve(
    service: Service, current_settings: Callable[[], WebSettings]
) -> AsyncIterator[str]:
    settings = current_settings()
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        host, port = listener.getsockname()[:2]
        store = JobStore(settings.store_path(port))
        stack.callback(store.close)
        jobs = Jobs(service, store, settings)
        config = uvicorn.Config(
            Proxied(_Site(jobs, current_settings)),
            proxy_headers=False,
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,  # an address in it would be the key to someone's result
            server_header=False,
            backlog=_BACKLOG,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DOWNLOAD_GRACE_SECONDS,
        )
        server = _Server(config)

        async def stop() -> None:
            server.should_exit = True
            await serving

        await jobs.resume()
        serving = asyncio.create_task(server.serve([listener]))
        stack.push_async_callback(stop)
        stack.push_async_callback(jobs.stop)  # first, to release the requests that wait
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (settings.host, settings.port), family=family, backlog=_BACKLOG
        )
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise HmmhiveError(
            f"cannot serve HTTP on {settings.host}:{settings.port} ({cause}). "
            "Choose another --port or --host."
        ) from error
    # Inherited by connections; asyncio sets it only on sockets of its own making.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    busy = Refusal(
        503, "busy", BUSY, headers={"Retry-After": "5", "Connection": "close"}
    ).response()
    head = b"".join(b"%s: %s\r\n" % header for header in busy.raw_headers)
    return Listener(listener, b"HTTP/1.1 503 Service Unavailable\r\n%s\r\n%s" % (head, busy.body))

"""What a trusted reverse proxy says of the client, and of the address that the client used."""

import os
import re

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

_HOST = re.compile(r"[A-Za-z0-9._\-\[\]:]+")
_PREFIX = re.compile(r"(?:/[\w.~%-]+)*")


class Proxied:
    def __init__(self, app: ASGIApp) -> None:
        trusted = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1")
        self._app = ProxyHeadersMiddleware(app, trusted)  # type: ignore[arg-type]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["from_proxy"] = (scope.get("client") or [None])[0] in self._app.trusted_hosts
        await self._app(scope, receive, send)  # type: ignore[arg-type]


def outer_url(request: Request, path: str) -> str:
    """Where the client reaches a path of this server."""
    headers = request.headers if request.scope.get("from_proxy") else Headers()
    host = _first(headers, "x-forwarded-host", _HOST) or request.url.netloc
    return f"{request.url.scheme}://{host}{_first(headers, 'x-forwarded-prefix', _PREFIX)}{path}"


def _first(headers: Headers, name: str, form: re.Pattern[str]) -> str:
    """Each proxy of a chain adds its own value after those of the ones before."""
    value = headers.get(name, "").partition(",")[0].strip().rstrip("/")
    return value if form.fullmatch(value) else ""

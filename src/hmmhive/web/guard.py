"""Decide, before any route sees a request, whether it may be served.

A foreign page can make a visitor's browser send requests here, either to our own
address (the browser then names the foreign origin) or to the attacker's domain
pointed at our address (the Host header then names that domain). Both are refused.
"""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hmmhive.web.refusal import Refusal
from hmmhive.web.settings import WebSettings

SESSION_ROUTE = "/api/v1/session"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # a result's address is the key to it
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
_SESSION_BODY_BYTES = 4096


def session_cookie(token: str) -> tuple[str, str]:
    """The name and value that stand for the token in a browser.

    Servers on one host share their cookies, so the name differs with the token too.
    """
    name, value = (hmac.digest(token.encode(), use, "sha256").hex() for use in (b"name", b"value"))
    return f"hmmhive_session_{name[:4]}", value


def same_secret(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


class Guard:
    def __init__(self, app: ASGIApp, settings: WebSettings) -> None:
        self._app, self._settings = app, settings
        self._allowed = {name.lower() for name in settings.allowed_hosts}
        own = {"localhost", settings.host, socket.gethostname()}
        self._names = {_host_name(name) for name in own | self._allowed} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, path = HTTPConnection(scope), scope["path"]
        most = _SESSION_BODY_BYTES if path == SESSION_ROUTE else self._settings.max_body_mb * 10**6
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, most)
            return message

        try:
            self._check_host(request.headers.get("host", ""))
            if path.startswith(("/api/", "/metrics")):
                self._check_origin(request.headers)
                if path != SESSION_ROUTE:
                    self._check_token(request)
            _check_size(int(request.headers.get("content-length", 0)), most)
        except Refusal as refusal:
            await refusal.response()(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_within_limit, send_with_headers)

    def _check_host(self, host: str) -> None:
        name = _host_name(host)
        if name not in self._names and not _is_address(name):
            raise Refusal(
                403,
                "unknown_host",
                f"this server does not answer to the name {name!r}. "
                "If that is its name, start it with --allow-host NAME.",
            )

    def _check_origin(self, headers: Headers) -> None:
        if "origin" in headers:
            origin = headers["origin"].lower().partition("://")[2]
            foreign = origin != headers["host"].lower() and origin not in self._allowed
        else:  # an image, script or frame of another site; a followed link is harmless
            foreign = (
                headers.get("sec-fetch-site") in ("cross-site", "same-site")
                and headers.get("sec-fetch-dest") != "document"
            )
        if foreign:
            raise Refusal(403, "foreign_origin", "pages of other sites may not use this server.")

    def _check_token(self, request: HTTPConnection) -> None:
        token = self._settings.token
        if token is None:
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        cookie, value = session_cookie(token)
        if scheme.lower() == "bearer" and same_secret(given.strip(), token):
            return
        if not same_secret(request.cookies.get(cookie, ""), value):
            raise Refusal(
                401,
                "token_needed",
                "this server needs its token. Send 'Authorization: Bearer TOKEN'.",
                headers={"WWW-Authenticate": "Bearer"},
            )


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise Refusal(
            413,
            "too_large",
            f"the request is over {most / 10**6:g} MB, this server's limit (--max-body-mb). "
            "Split the input, or send it with 'hmmhive search'.",
        )


def _host_name(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True

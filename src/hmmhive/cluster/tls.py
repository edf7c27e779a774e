"""A TLS socket whose failure leaves the thread's other connections alone."""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_SPARE_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class IsolatedSocket(ssl.SSLSocket):
    """From OpenSSL 3.4 on, a write to a peer that has gone leaves its error in the thread's queue.

    Python does not empty that (its issue 148594), so the next connection to wait for data would
    fail in this one's place. A handshake writes too, and so may the first read after it.
    """

    def do_handshake(self, block: bool = False) -> None:
        _isolated(super().do_handshake, block)

    def read(self, *arguments: Any) -> Any:
        return _isolated(super().read, *arguments)

    def send(self, *arguments: Any) -> Any:
        return _isolated(super().send, *arguments)


def _isolated(call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except OSError as error:
        if not isinstance(error, ssl.SSLError):  # raising that one empties the queue
            _empty_error_queue()
        raise


def _empty_error_queue() -> None:
    """Python has no call for it, but does so when it refuses a list of ciphers."""
    with suppress(ssl.SSLError):
        _SPARE_CONTEXT.set_ciphers("none")

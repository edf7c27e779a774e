"""Cut a client's byte stream into requests, wherever the network happened to split it.

A request ends at the first two characters of a line that starts with `//`, because
clients wait for the reply without sending the newline.
"""

import re

from hmmhive.daemon.status import Refusal, Status

_TERMINATOR = re.compile(rb"[\r\n]//")
_BLANK = re.compile(rb"(?:\s++|\xef\xbb\xbf)*+")  # white space and byte-order marks
_PROFILE_REQUEST = re.compile(rb"@[^\r\n]*+" + _BLANK.pattern + rb"HMM")
_AFTER_SLASHES = re.compile(rb"[/ \t]*+")
_HTTP = re.compile(rb"(?:GET|HEAD|POST|PUT|OPTIONS) /")
_LINE_END = re.compile(rb"[\r\n]")
_UNDECIDED = (b"", b"/", b"\xef", b"\xef\xbb")  # the start of `//` or of a byte-order mark


def skip_blank(text: bytes | bytearray, start: int = 0) -> int:
    """Where the first character that matters is."""
    return _end_of(_BLANK, text, start)


class Framer:
    """Feed it bytes and take requests, which come without their `//`.

    Between requests it drops blank space, further `//` lines, and the profiles that
    follow a profile query. Its work is linear in the length of the stream.
    """

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0  # bytes of the buffer known to hold no terminator
        self._in_terminator = False  # the line of a `//` has not ended yet
        self._in_remark = False  # and has other text on it
        self._after_profile = False

    def __len__(self) -> int:
        """Bytes held. Once `take` has returned None, they are an unfinished request."""
        return len(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> bytes | None:
        """The next whole request, if there is one. After a `Refusal`, take no more."""
        while self._drop_filler():
            if _HTTP.match(self._buffer):  # or any web page could have a browser post !shutdown
                raise Refusal(
                    Status.BAD_FORMAT,
                    "This port speaks hmmpgmd's protocol. HTTP is served on that of --port.",
                )
            end = _TERMINATOR.search(self._buffer, max(0, self._searched - 2))
            if end is None:
                self._searched = len(self._buffer)
                return None
            request = bytes(memoryview(self._buffer)[: end.start() + 1])
            del self._buffer[: end.end()]
            self._searched, self._in_terminator = 0, True
            if not (self._after_profile and request.startswith(b"HMM")):
                self._after_profile = _PROFILE_REQUEST.match(request) is not None
                return request
        return None

    def expect_request(self) -> None:
        """The client has its reply, so what it sends next is no remark on the last `//`."""
        if not self._buffer and not self._in_remark:
            self._in_terminator = False

    def _drop_filler(self) -> bool:
        """Whether the buffer now starts with a request."""
        buffer = self._buffer
        while True:
            if self._in_terminator and not self._drop_terminator_line():
                return False
            del buffer[: skip_blank(buffer)]
            if not buffer.startswith(b"//"):
                return bytes(buffer[:3]) not in _UNDECIDED
            self._in_terminator = True

    def _drop_terminator_line(self) -> bool:
        """Whether it has ended: at a line break, or where the next request follows at once."""
        buffer = self._buffer
        if not self._in_remark:
            del buffer[: _end_of(_AFTER_SLASHES, buffer, 0)]
            if not buffer:
                return False
            self._in_remark = buffer[0] not in b"@!"
        if self._in_remark:
            end = _LINE_END.search(buffer)
            del buffer[: end.end() if end else len(buffer)]
            if end is None:
                return False
        self._in_terminator = self._in_remark = False
        return True


def _end_of(pattern: re.Pattern[bytes], text: bytes | bytearray, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start

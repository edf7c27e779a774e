"""The status codes of replies, which are Easel's."""

from enum import IntEnum

from hmmhive.errors import HmmhiveError


class Status(IntEnum):
    """Clients retry FAILED, and show the others to the user."""

    OK = 0
    FAILED = 1
    BAD_FORMAT = 7
    WRONG_ALPHABET = 10
    INVALID = 11


class Refusal(HmmhiveError):
    """A reply that is an error. Where hmmpgmd has a text for it, the text is the same."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status

"""A database of profiles, stored with their score tables ready to scan."""

from typing import TYPE_CHECKING

from xxhash import xxh3_128

from hmmhive.database.base import BaseDatabase
from hmmhive.database.segment import Segment

if TYPE_CHECKING:
    from hmmhive.formats.profiles import HMM

CUTOFF_OPTIONS = ("cut_ga", "cut_tc", "cut_nc")


class ProfileDatabase(BaseDatabase["HMM"]):
    _LETTERS = "nodes"

    @property
    def nodes(self) -> int:
        """Match states of all profiles."""
        return int(self._container.manifest["nodes"])

    def _entry(self, segment: Segment, position: int) -> "HMM":
        from hmmhive.formats.profiles import from_binary

        return from_binary(segment.entry("hmms", position))

    @property
    def _cutoffs(self) -> bytes:
        return b"".join(segment["cutoffs"] for segment in self._segments)

    def _digest(self) -> bytes:
        digest = xxh3_128()
        for segment in self._segments:
            digest.update(segment["hmms"])
        return digest.digest()

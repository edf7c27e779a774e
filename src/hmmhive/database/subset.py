"""Some of a database's sequences, to be searched as if the others were not there."""

import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hmmhive.database.sequences import SequenceDatabase
from hmmhive.native import core


@dataclass(frozen=True)
class Subset:
    """Bit p % 8 of byte p // 8 of the mask stands for position p."""

    mask: bytes = field(repr=False)

    @classmethod
    def of_taxa(
        cls, database: SequenceDatabase, ids: Iterable[int], invert: bool = False
    ) -> "Subset":
        """The sequences whose own taxon is among `ids` or, with `invert`, is not."""
        columns = [segment.taxa for segment in database._segments]
        return cls(core.mask_of_taxa(columns, memoryview(array("I", ids)), invert))

    @classmethod
    def of_positions(cls, database: SequenceDatabase, positions: Iterable[int]) -> "Subset":
        every, mask = range(len(database)), bytearray(-(-len(database) // 8))
        for position in map(every.__getitem__, positions):
            mask[position // 8] |= 1 << position % 8
        return cls(bytes(mask))

    @property
    def count(self) -> int:
        return self._native.size

    def restrict(self, settings: core.Settings) -> None:
        self._native.restrict(settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return _inflated, (self._deflated,)

    @cached_property
    def _native(self) -> core.Subset:
        return core.Subset(self.mask)

    @cached_property
    def _deflated(self) -> bytes:
        return zlib.compress(self.mask, 1)


def _inflated(deflated: bytes) -> Subset:
    return Subset(zlib.decompress(deflated))

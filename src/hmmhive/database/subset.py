"""Some of a database's sequences, to be searched as if the others were not there."""

import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from hmmhive.database.sequences import SequenceDatabase
from hmmhive.native import core

if TYPE_CHECKING:
    from hmmhive.database.taxonomy import Clades

_REMEMBERED = 4  # choices of clades, for each database
_recent: "WeakKeyDictionary[SequenceDatabase, dict[object, Subset]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Subset:
    """Bit p % 8 of byte p // 8 of the mask stands for position p."""

    mask: bytes = field(repr=False)

    @classmethod
    def of_taxa(cls, database: SequenceDatabase, ids: Iterable[int]) -> "Subset":
        """The sequences whose own taxon is among `ids`."""
        columns = [segment.taxa for segment in database._segments]
        return cls(core.mask_of_taxa(columns, memoryview(array("I", ids))))

    @classmethod
    def of_clades(
        cls, database: SequenceDatabase, clades: "Clades", member: int | None = None
    ) -> "Subset":
        """`member` is one of a set, from 1, to which the sequences must belong too."""
        recent, key = _recent.get(database, {}), (*clades, member)
        if (subset := recent.get(key)) is None:
            assert database.taxonomy is not None
            subset = cls.of_taxa(database, database.taxonomy.ids_in(clades))
            if member is not None and len(database.member_sizes) > 1:
                subset = subset._in_member(database, member)
            _recent[database] = dict([*recent.items(), (key, subset)][-_REMEMBERED:])
        return subset

    @property
    def count(self) -> int:
        return self._native.size

    def restrict(self, settings: core.Settings) -> None:
        self._native.restrict(settings)

    def _in_member(self, database: SequenceDatabase, member: int) -> "Subset":
        columns = [
            memoryview(core.members_by_position(each["positions"], each["members"], 0)).cast("I")
            for each in database._segments
        ]
        wanted = array("I", (bits for bits in set().union(*columns) if bits >> member - 1 & 1))
        other = core.mask_of_taxa(columns, memoryview(wanted))
        return Subset((int.from_bytes(self.mask) & int.from_bytes(other)).to_bytes(len(other)))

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

"""A database of protein sequences. Within a segment, identical sequences are stored once."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from hmmhive.database.base import BaseDatabase
from hmmhive.database.segment import Segment
from hmmhive.formats.labels import as_text, split_label
from hmmhive.formats.sequences import SequenceBlock, spell
from hmmhive.native import core

if TYPE_CHECKING:
    from hmmhive.database.taxonomy import Taxonomy

_BLOCK_ENTRIES = 2048


class Protein(NamedTuple):
    name: str
    accession: str
    description: str
    sequence: str


class SequenceDatabase(BaseDatabase[Protein]):
    """One or more member databases (at most 32) over one set of sequences."""

    _LETTERS = "residues"

    @property
    def residues(self) -> int:
        """Residues of all entries, counting every copy of a repeated sequence."""
        return int(self._container.manifest["residues"])

    @property
    def member_sizes(self) -> list[int]:
        """The search space Z of each member database."""
        return list(self._segments[-1].member_sizes)

    @cached_property
    def taxonomy(self) -> "Taxonomy | None":
        """The one that it was built with."""
        if not self._extras:
            return None
        from hmmhive.database.taxonomy import Taxonomy

        return Taxonomy(self._container.__getitem__)

    @cached_property
    def _organisms(self) -> core.Organisms | None:
        if self.taxonomy is None:
            return None
        taxa, container = [segment.taxa for segment in self._segments], self._container
        return core.Organisms(self._firsts, taxa, lambda name: container[f"taxonomy_{name}"])

    def _entry(self, segment: Segment, position: int) -> Protein:
        name, accession, description = map(as_text, split_label(segment.entry("labels", position)))
        return Protein(name, accession, description, spell(segment.codes(position)))

    def _codes(self, position: int) -> bytes:
        segment, place = self._locate(position)
        return segment.codes(place)

    def _blocks(self, first_member: int = 0) -> Iterator[tuple[SequenceBlock, bytes]]:
        """Every entry in order, with its taxon. The members are numbered from `first_member`."""
        for segment in self._segments:
            segment.verify()
            ids = segment["sequence_ids"]
            members = core.members_by_position(
                segment["positions"], segment["members"], first_member
            )
            for start in range(0, segment.entries, _BLOCK_ENTRIES):
                count = min(_BLOCK_ENTRIES, segment.entries - start)
                own = slice(4 * start, 4 * (start + count))
                unpacked = core.unpack_entries(segment["residues"], segment["starts"], ids[own])
                labels = segment.entry("labels", start, count)
                taxa = bytes(segment.taxa[start : start + count])
                yield SequenceBlock(*unpacked, labels, members[own]), taxa

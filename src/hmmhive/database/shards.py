"""The part of a sequence database that a search needs: residues and copies, without names."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from hmmhive.database.container import Container
from hmmhive.native import core


@dataclass(frozen=True)
class Shard:
    """A run of distinct sequences. An unsharded database is one shard.

    Sequence `first_id + i` has the residues from `starts[i]` to `starts[i + 1]`
    and the copies from `copy_starts[i]` to `copy_starts[i + 1]`, each with its
    position and membership bits. Both kinds of offset count from their first value.
    """

    residues: memoryview
    starts: memoryview  # uint64
    copy_starts: memoryview  # uint32
    positions: memoryview  # uint32
    members: memoryview  # uint32
    first_id: int
    entries: int  # of the whole database, as is member_sizes
    member_sizes: tuple[int, ...]

    @classmethod
    def of(cls, container: Container) -> "Shard":
        return cls(
            container["residues"],
            container["starts"].cast("Q"),
            container["copy_starts"].cast("I"),
            container["positions"].cast("I"),
            container["members"].cast("I"),
            container.manifest.get("first_id", 0),
            container.manifest["entries"],
            tuple(container.manifest["member_sizes"]),
        )

    def part(self, index: int, count: int) -> "Shard":
        """Part `index` of `count` parts with nearly equal residues. Nothing is copied."""
        begin, end = self._cut(index, count), self._cut(index + 1, count)
        starts, copy_starts = self.starts[begin : end + 1], self.copy_starts[begin : end + 1]
        copies = slice(copy_starts[0] - self.copy_starts[0], copy_starts[-1] - self.copy_starts[0])
        return Shard(
            self.residues[starts[0] - self.starts[0] : starts[-1] - self.starts[0]],
            starts,
            copy_starts,
            self.positions[copies],
            self.members[copies],
            self.first_id + begin,
            self.entries,
            self.member_sizes,
        )

    def _cut(self, index: int, count: int) -> int:
        if index == count:
            return len(self.starts) - 1
        return bisect_left(self.starts, self.starts[0] + len(self.residues) * index // count)

    @cached_property
    def native(self) -> core.Sequences:
        arrays = (self.residues, self.starts, self.copy_starts, self.positions, self.members)
        residues, starts, copy_starts, positions, members = (array.cast("B") for array in arrays)
        return core.Sequences(residues, starts, copy_starts, positions, members, self.first_id)

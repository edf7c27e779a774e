"""The part of a sequence database that a worker needs: residues and copies, without names.

The segments of a build, and those of each append, are shared out evenly by themselves. So
an append adds a slice or a few to every shard, and leaves the slices that it had as they were.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from xxhash import xxh3_128

from hmmhive.database.segment import Segment
from hmmhive.native import core

# A slice's arrays, named as the sections of a segment, with the type of their items.
ARRAYS: dict[str, Literal["B", "I", "Q"]] = {
    "residues": "B",
    "starts": "Q",
    "copy_starts": "I",
    "positions": "I",
    "members": "I",
}

Extents = dict[str, tuple[int, int]]  # of each array in the database's file: offset, length


@dataclass(frozen=True)
class Slice:
    """A run of the distinct sequences of one segment.

    Sequence `first_id + i` has the packed residues from `starts[i]` to `starts[i + 1]`
    and the copies from `copy_starts[i]` to `copy_starts[i + 1]`, each with its
    position and membership bits. Both kinds of offset count from their first value.
    """

    residues: memoryview
    starts: memoryview  # uint64
    copy_starts: memoryview  # uint32
    positions: memoryview  # uint32
    members: memoryview  # uint32
    facts: dict[str, Any]  # its first_id, and its segment's entries and member_sizes
    first_position: int = 0  # of its segment

    @classmethod
    def of(
        cls, arrays: Mapping[str, memoryview], facts: Mapping[str, Any], first_position: int = 0
    ) -> "Slice":
        """From the bytes of each array."""
        own = {name: facts[name] for name in ("first_id", "entries")}
        return cls(
            **{name: arrays[name].cast(item) for name, item in ARRAYS.items()},
            facts={**own, "member_sizes": tuple(facts["member_sizes"])},
            first_position=first_position,
        )

    @property
    def arrays(self) -> dict[str, memoryview]:
        """The bytes of each array."""
        return {name: getattr(self, name).cast("B") for name in ARRAYS}

    def checksum(self) -> str:
        """Reads all of it. Equal slices have equal checksums, wherever they are stored."""
        digest = xxh3_128(repr(tuple(self.facts.values())).encode())
        for array in self.arrays.values():
            for start in range(0, len(array), 1 << 24):  # in steps, so other threads get a turn
                digest.update(array[start : start + (1 << 24)])
        return digest.hexdigest()

    @cached_property
    def native(self) -> core.Segment:
        return core.Segment(self.arrays, self.first_position, self.facts["first_id"])


@dataclass(frozen=True)
class Shard:
    slices: tuple[Slice, ...]  # at least one
    entries: int  # of the whole database, as is member_sizes
    member_sizes: tuple[int, ...]


def slices_of(
    commits: Sequence[Sequence[Segment]], index: int, count: int
) -> Iterator[tuple[Slice, Extents]]:
    """Those of shard `index` of `count`. The shards have nearly equal residues."""
    for segments in commits:
        total = sum(segment.extents["residues"][1] for segment in segments)
        low, high = (total * bound // count for bound in (index, index + 1))
        high += index + 1 == count  # for empty sequences at the very end
        runs = []
        for segment in segments:
            size = segment.extents["residues"][1]
            if low <= size and high > 0:
                starts = segment["starts"].cast("Q")[:-1]
                runs.append((segment, bisect_left(starts, low), bisect_left(starts, high)))
            low, high = low - size, high - size
        runs = [(segment, begin, end) for segment, begin, end in runs if begin < end]
        for run in runs or ([(segments[0], 0, 0)] if segments is commits[0] else []):
            yield _slice(*run)


def _slice(segment: Segment, begin: int, end: int) -> tuple[Slice, Extents]:
    starts, copy_starts = segment["starts"].cast("Q"), segment["copy_starts"].cast("I")
    copies = 4 * copy_starts[begin], 4 * copy_starts[end]
    spans = {
        "residues": (starts[begin], starts[end]),
        "starts": (8 * begin, 8 * (end + 1)),
        "copy_starts": (4 * begin, 4 * (end + 1)),
        "positions": copies,
        "members": copies,
    }
    arrays = {name: segment[name][a:b] for name, (a, b) in spans.items()}
    extents = {name: (segment.extents[name][0] + a, b - a) for name, (a, b) in spans.items()}
    facts = {"first_id": begin, "entries": segment.entries, "member_sizes": segment.member_sizes}
    return Slice.of(arrays, facts, segment.first_position), extents

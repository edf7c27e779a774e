"""The part of a sequence database that a search needs: residues and copies, without names."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from xxhash import xxh3_128

from hmmhive.database.container import Container
from hmmhive.native import core

# A shard's arrays, named as the sections of a database, with the type of their items.
ARRAYS: dict[str, Literal["B", "I", "Q"]] = {
    "residues": "B",
    "starts": "Q",
    "copy_starts": "I",
    "positions": "I",
    "members": "I",
}


@dataclass(frozen=True)
class Shard:
    """A run of distinct sequences. An unsharded database is one shard.

    Sequence `first_id + i` has the packed residues from `starts[i]` to `starts[i + 1]`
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
        return cls.from_arrays({name: container[name] for name in ARRAYS}, container.manifest)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, memoryview], facts: Mapping[str, Any]) -> "Shard":
        """From the bytes of each array, and the `facts` of a shard or a database's manifest."""
        return cls(
            **{name: arrays[name].cast(item) for name, item in ARRAYS.items()},
            first_id=facts.get("first_id", 0),
            entries=facts["entries"],
            member_sizes=tuple(facts["member_sizes"]),
        )

    @property
    def facts(self) -> dict[str, Any]:
        """Everything but the arrays."""
        return {name: getattr(self, name) for name in ("first_id", "entries", "member_sizes")}

    @property
    def arrays(self) -> dict[str, memoryview]:
        """The bytes of each array."""
        return {name: getattr(self, name).cast("B") for name in ARRAYS}

    def checksum(self) -> str:
        """Reads all of it. Equal shards have equal checksums, wherever they are stored."""
        digest = xxh3_128(repr(tuple(self.facts.values())).encode())
        for array in self.arrays.values():
            for start in range(0, len(array), 1 << 24):  # in steps, so other threads get a turn
                digest.update(array[start : start + (1 << 24)])
        return digest.hexdigest()

    def split(self, index: int, count: int) -> "Shard":
        """Part `index` of `count` parts with nearly equal residues. Nothing is copied."""
        spans = self.spans(index, count)
        arrays = {name: array[spans[name]] for name, array in self.arrays.items()}
        first_id = self.first_id + self._cut(index, count)
        return Shard.from_arrays(arrays, {**self.facts, "first_id": first_id})

    def spans(self, index: int, count: int) -> dict[str, slice]:
        """Which bytes of each array make up that part."""
        begin, end = self._cut(index, count), self._cut(index + 1, count)
        copies = [self.copy_starts[i] - self.copy_starts[0] for i in (begin, end)]
        items = {
            "residues": [self.starts[i] - self.starts[0] for i in (begin, end)],
            "starts": [begin, end + 1],
            "copy_starts": [begin, end + 1],
            "positions": copies,
            "members": copies,
        }
        return {
            name: slice(*(item * getattr(self, name).itemsize for item in bounds))
            for name, bounds in items.items()
        }

    def _cut(self, index: int, count: int) -> int:
        if index == count:
            return len(self.starts) - 1
        return bisect_left(self.starts, self.starts[0] + len(self.residues) * index // count)

    @cached_property
    def _native(self) -> core.Segment:
        return core.Segment(self.arrays, 0, self.first_id)

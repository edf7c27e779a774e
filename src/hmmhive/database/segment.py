"""A run of a database's entries, complete in itself. Its positions count from its first."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from hmmhive.database.container import Container, Extent, Manifest
from hmmhive.formats.hmmpgmd import MAX_MEMBERS
from hmmhive.native import core

# The sections that a segment has in every format, in the order of format 1.
SECTIONS = {
    "sequences": (
        *("residues", "labels", "starts", "copy_starts"),
        *("positions", "members", "sequence_ids", "label_starts"),
    ),
    "profiles": (
        *("tables", "table_starts", "hmms", "hmm_starts"),
        *("labels", "label_starts", "cutoffs"),
    ),
}
_STARTS = {
    "labels": "label_starts",
    "residues": "starts",
    "tables": "table_starts",
    "hmms": "hmm_starts",
}
# Bytes for each entry, and how many entries more than the segment has.
_WIDTHS = {
    **dict.fromkeys(("label_starts", "table_starts", "hmm_starts"), (8, 1)),
    **dict.fromkeys(("positions", "members", "sequence_ids", "taxa"), (4, 0)),
    "cutoffs": (1, 0),
}
_DISAGREE = "its sections disagree with each other"


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


class Segment:
    """Reading a section verifies it, the first time."""

    def __init__(self, container: Container, commit: Manifest, own: Manifest, first: int) -> None:
        """`commit` is the manifest of the build or append that wrote it."""
        self._container, self._views = container, dict[str, memoryview]()
        self.kind: str = commit["kind"]
        self.first_position, self.entries = first, own["entries"]
        self.member_sizes: list[int] = commit.get("member_sizes", [0])  # as they were then
        self.extents: dict[str, Extent] = own["sections"]
        if not self._has_sound_sizes():
            raise container.damaged(_DISAGREE)

    def __getitem__(self, section: str) -> memoryview:
        if section not in self._views:
            self._views[section] = self._container.read(section, self.extents[section])
        return self._views[section]

    def entry(self, section: str, index: int, count: int = 1) -> bytes:
        starts = self[_STARTS[section]].cast("Q")
        if not 0 <= index < len(starts) - count:
            raise self._container.damaged(_DISAGREE)
        return bytes(self[section][starts[index] : starts[index + count]])

    def codes(self, position: int) -> bytes:
        return core.unpack(self.entry("residues", self["sequence_ids"].cast("I")[position]))

    def verify(self) -> None:
        """In the order of the file. The native code checks the offsets between the ends."""
        for section in sorted(self.extents, key=lambda name: self.extents[name][0]):
            self[section]
        for section in _STARTS.keys() & SECTIONS[self.kind]:
            starts = self[_STARTS[section]].cast("Q")
            if (starts[0], starts[-1]) != (0, len(self[section])):
                raise self._container.damaged(_DISAGREE)

    @cached_property
    def native(self) -> core.Segment:
        self.verify()
        sections = {name: self[name] for name in SECTIONS[self.kind]}
        return core.Segment(sections, self.first_position, 0)

    def copy_offsets(self) -> None:
        """The core checks these only once, so they must stay true if the file is overwritten."""
        for section in {"starts", "copy_starts"} & self.extents.keys():
            self._views[section] = memoryview(bytes(self[section]))
        vars(self).pop("native", None)

    @cached_property
    def taxa(self) -> memoryview:
        stored = "taxa" in self.extents
        return memoryview(self["taxa"] if stored else core.taxa_of_labels(self["labels"])).cast("I")

    def name_hashes(self) -> bytes | memoryview:
        """Not verified, so that an append need not read them all. Every search verifies them."""
        extent = self.extents.get("name_hashes")
        return self._container.unchecked(extent) if extent else self._names[0]

    def positions_with(self, key_hash: int, verified: bool = True) -> Iterator[int]:
        """Of the entries that may have a key of that hash; see native/storage/names.h."""
        if "keys" not in self.extents:
            keys = memoryview(self._names[1])
        else:
            keys = self["keys"] if verified else self._container.unchecked(self.extents["keys"])
        words, top = keys.cast("Q"), key_hash >> 32
        for word in words[bisect_left(words, top << 32) : bisect_left(words, top + 1 << 32)]:
            if (position := word & 0xFFFFFFFF) < self.entries:
                yield position

    @cached_property
    def _names(self) -> tuple[bytes, bytes, int]:
        return core.index_names([self["labels"]])

    def _has_sound_sizes(self) -> bool:
        sizes = {section: extent[1] for section, extent in self.extents.items()}
        return (
            all(map(is_count, [self.entries, *self.member_sizes]))
            and 1 <= len(self.member_sizes) <= MAX_MEMBERS
            and sizes.keys() >= set(SECTIONS[self.kind])
            and all(
                sizes[section] == width * (self.entries + more)
                for section, (width, more) in _WIDTHS.items()
                if section in sizes
            )
            and not any(sizes.get(section, 0) % 8 for section in ("starts", "keys", "name_hashes"))
            and sizes.get("starts", 8) == 2 * sizes.get("copy_starts", 4) > 0
        )

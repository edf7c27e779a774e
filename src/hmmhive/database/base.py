"""What sequence and profile databases have in common."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import index
from typing import Generic, SupportsIndex, TypeVar, overload

from hmmhive.database.container import Container, segments_in
from hmmhive.database.segment import Segment, is_count
from hmmhive.formats.folders import Sources
from hmmhive.formats.labels import qualified, split_label
from hmmhive.native import core

Entry = TypeVar("Entry")


class BaseDatabase(ABC, Generic[Entry]):
    """Entries keep their input order; a position counts from 0.

    An index is a position, a slice of positions, or a name or accession.
    """

    _LETTERS: str  # the manifest's word for them

    def __init__(self, container: Container) -> None:
        self._container = container
        self._when_verified: Callable[[], None] | None = None
        try:
            counts = [container.manifest[k] for k in ("entries", "repeated_names", self._LETTERS)]
            sound = all(map(is_count, counts)) and self._is_consistent()
        except (KeyError, TypeError, IndexError):
            sound = False
        if not sound:
            raise container.damaged("its sections disagree with each other")

    @property
    def path(self) -> str | None:
        """The mapped file, built or cached. None for a temporary one, which has no name."""
        return self._container.path

    @property
    def name(self) -> str:
        """The path that was opened."""
        return self._container.name

    @property
    def checksum(self) -> str:
        """Identifies the content: the same for a plain file and for its built database."""
        return self._container.checksum

    def positions_of(self, name: str) -> list[int]:
        """The entries of that name or, if there are none, of that accession.

        An accession may lack its version, and may be a field of a name like sp|P69905|HBA_HUMAN.
        Failing those, FILE:NAME picks the entry of one file.
        """
        key = name.encode(errors="surrogateescape")
        # What is found is checked against its label. Only finding nothing needs a sound index.
        found = self._labels_with(key, verified=False) or self._labels_with(key, verified=True)
        if not found and ":" in name:
            return self._in_file(name)
        return [at for at, label in found.items() if split_label(label)[0] == key] or list(found)

    def __len__(self) -> int:
        return int(self._container.manifest["entries"])

    @overload
    def __getitem__(self, position: SupportsIndex | str) -> Entry: ...
    @overload
    def __getitem__(self, position: slice) -> list[Entry]: ...
    def __getitem__(self, position: SupportsIndex | str | slice) -> Entry | list[Entry]:
        if isinstance(position, slice):
            return [self[i] for i in range(len(self))[position]]
        if not isinstance(position, str):
            place = index(position)
            return self._entry(*self._locate(place + len(self) if place < 0 else place))
        if found := self.positions_of(position):
            return self[found[0]]
        raise KeyError(position)

    def __iter__(self) -> Iterator[Entry]:
        return (self._entry(each, i) for each in self._segments for i in range(each.entries))

    def __contains__(self, item: object) -> bool:
        if isinstance(item, str):
            return bool(self.positions_of(item))
        return any(entry == item for entry in self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}, {len(self):,} entries>"

    @abstractmethod
    def _entry(self, segment: Segment, position: int) -> Entry: ...

    @cached_property
    def _commits(self) -> list[list[Segment]]:
        """The segments of the build, then those of each append."""
        commits, first = list[list[Segment]](), 0
        for commit in self._container.manifests:
            commits.append([])
            for own in segments_in(commit):
                commits[-1].append(Segment(self._container, commit, own, first))
                first += own["entries"]
        return commits

    @cached_property
    def _segments(self) -> list[Segment]:
        return [segment for commit in self._commits for segment in commit]

    @cached_property
    def _firsts(self) -> list[int]:
        return [segment.first_position for segment in self._segments]

    def _is_consistent(self) -> bool:
        last = self._segments[-1]
        return (
            all(self._commits)
            and all(segment.kind == last.kind for segment in self._segments)
            and last.first_position + last.entries == len(self) < 2**32 - 1
        )

    def _locate(self, position: int) -> tuple[Segment, int]:
        segment = self._segments[bisect_right(self._firsts, position) - 1]
        if not 0 <= position - segment.first_position < segment.entries:
            raise IndexError(f"{self.name} has no entry {position}")
        return segment, position - segment.first_position

    def _label(self, position: int) -> bytes:
        segment, place = self._locate(position)
        return segment.entry("labels", place)

    def _in_file(self, name: str) -> list[int]:
        for start in {qualified(source, "") for source in self._sources.names} - {""}:
            if name.startswith(start):
                found = self.positions_of(name.removeprefix(start))
                return [at for at in found if qualified(self._sources.of(at), "") == start]
        return []

    def _labels_with(self, key: bytes, verified: bool) -> dict[int, bytes]:
        key_hash = core.key_hash(key)
        return {
            segment.first_position + place: label
            for segment in self._segments
            for place in segment.positions_with(key_hash, verified)
            if key in core.keys_of(label := segment.entry("labels", place))
        }

    def _verify(self) -> None:
        """Whatever has not been verified yet."""
        self._container.verify()
        for segment in self._segments:
            segment.verify()
        if done := self._when_verified:
            self._when_verified = None
            done()

    def _searchable(self) -> Iterator[core.Segment]:
        """Each is verified when it is first asked for, so a first search reads the file once."""
        self._require_intact()
        yield from (segment.native for segment in self._segments)
        if self._when_verified:
            self._verify()

    def _require_intact(self) -> None:
        self._container.require_intact()

    @property
    def _expected(self) -> tuple[int, int]:
        """Entries and letters."""
        return len(self), int(self._container.manifest[self._LETTERS])

    @property
    def _may_repeat_names(self) -> bool:
        return bool(self._container.manifest["repeated_names"])

    @cached_property
    def _sources(self) -> Sources:
        starts, names, in_folder = self._container.sources()
        several = in_folder or (len(names) > 1 and self._may_repeat_names)
        return Sources(tuple(starts), tuple(names), several)

    @cached_property
    def _extras(self) -> list[str]:
        return self._container.extras()

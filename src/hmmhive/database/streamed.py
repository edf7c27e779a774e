"""Search plain files in pieces as they are read, with no copy on disk."""

import os
import time
from abc import abstractmethod
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

from hmmhive.database.base import BaseDatabase
from hmmhive.database.cache import file_state
from hmmhive.database.container import Container
from hmmhive.database.contents import Contents, Kind, kind_of
from hmmhive.database.profiles import ProfileDatabase
from hmmhive.database.sequences import SequenceDatabase
from hmmhive.errors import InputError
from hmmhive.formats.folders import Sources, open_inputs
from hmmhive.formats.labels import split_label
from hmmhive.formats.parallel import ALONE, Helpers
from hmmhive.formats.sequences import SequenceBlock
from hmmhive.formats.source import open_source
from hmmhive.native import core
from hmmhive.notices import Notices

PIECE_BYTES = 6 << 20  # of residues and labels
_KEPT_BYTES = 320 << 20  # a smaller text stays in memory; of sequences, from the second pass
_MOST_HELPERS = 6
_TRIM_SECONDS = 0.5  # of CPU time; pieces of uneven sizes leave ever more holes in the heap


class Survey(NamedTuple):
    """What the start of the first file says about them all."""

    kind: Kind | None  # if they can be read again and again
    text_bytes: int  # once decompressed
    entries: int

    @classmethod
    def of(cls, files: Sequence[str], format: str | None, expect: Kind | None) -> "Survey":
        stored = sum(map(os.path.getsize, files))
        with open_source(files[0], format) as source:
            scale = stored / max(1, os.path.getsize(files[0]))
            text = len(source.head) / (source.fraction_read() or 1)
            kind = None if source.content == "hive" else kind_of(source, expect)
            return cls(
                None if (kind, source.content) == ("profiles", "alignment") else kind,
                int(scale * text),
                int(scale * (source.estimate_records() or text / 400)),
            )


class _Streamed(BaseDatabase[Any]):
    """Each pass of a search reads the files anew. Any other use calls `build` for a real one."""

    def __init__(
        self,
        path: str,
        files: Sequence[str],
        format: str | None,
        notices: Notices,
        survey: Survey,
        threads: int,
        build: Callable[[Notices], Container],
    ) -> None:
        self._path, self._files, self._format = path, files, format
        self._survey, self._build, self._when_verified = survey, build, None
        self._helpers = min(threads // 2, _MOST_HELPERS)
        self._notices, self._state = notices, file_state(files)
        self._read: Contents | None = None  # to its end
        self._kept: list[core.Segment] = []
        self._repeats_names = True  # for all that is known
        vars(self)["_extras"] = []

    @property
    def path(self) -> None:
        return None

    @property
    def name(self) -> str:
        return self._path

    def __len__(self) -> int:
        return super().__len__() if self._is_copied else self._counted().entries

    def __repr__(self) -> str:
        kind = "Profile" if self._survey.kind == "profiles" else "Sequence"
        return f"<{kind}Database {self.name!r}, read as it is searched>"

    @abstractmethod
    def _pieces(self, helpers: Helpers) -> Iterator[core.Segment]:
        """At least one."""

    @abstractmethod
    def _counted(self) -> Contents: ...

    @cached_property
    def _container(self) -> Container:  # type: ignore[override]
        container = self._build(self._listener())
        self._require_intact()
        return container

    @property
    def _is_copied(self) -> bool:
        return "_container" in vars(self)

    def _searchable(self) -> Iterator[core.Segment]:
        if self._kept or self._is_copied:
            yield from self._kept or super()._searchable()
            return
        kept: list[core.Segment] = []
        again = self._read is not None or self._survey.kind == "profiles"
        keep = again and self._survey.text_bytes <= _KEPT_BYTES
        trimmed = time.process_time()
        with Helpers(self._helpers) as helpers:
            for segment in self._pieces(helpers):
                if not keep and time.process_time() > trimmed + _TRIM_SECONDS:
                    from hmmhive.processes import trim_heap

                    trim_heap()
                    trimmed = time.process_time()
                kept += [segment] * keep
                yield segment
        self._kept = kept

    def _require_intact(self) -> None:
        try:
            same = self._kept or self._is_copied or file_state(self._files) == self._state
        except OSError:
            same = False
        if not same:
            raise InputError(f"{self.name}: changed while it was searched. Search it again.")

    @property
    def _may_repeat_names(self) -> bool:
        return self._repeats_names

    @cached_property
    def _sources(self) -> Sources:
        if self._is_copied:
            return super()._sources
        read = self._counted()
        return Sources(tuple(read.starts), tuple(read.sources), read.in_folder)

    def _listener(self) -> Notices:
        """The user hears of each fault once."""
        notices = self._notices
        self._notices = Notices(notices.strict, lambda _: None)
        return notices

    @contextmanager
    def _reading(self) -> Iterator[Contents]:
        self._require_intact()
        listener, kind = self._listener(), self._survey.kind
        notices = replace(listener, skipped=0)
        if kind == "sequences":  # which are searched meanwhile
            notices.progress = lambda _: None
        with closing(open_inputs(self._path, notices, self._format)) as sources:
            yield (contents := Contents([sources], notices, kind, check_pressed=not self._read))
        listener.skipped += notices.skipped
        self._require_intact()
        self._read = self._read or contents


class StreamedDatabase(_Streamed, SequenceDatabase):
    def _hold(self) -> None:
        """Read a small file now, and keep it in memory."""
        blocks = list(self._blocks_read(ALONE))
        labels = [block.labels for block in blocks]
        self._kept = [core.segment_of([block.packed() for block in blocks], labels, 0)]
        hashes, _, repeated = core.index_names(labels)
        self._repeats_names = bool(repeats := len(self) - len(hashes) // 8)
        if repeats:
            names = (split_label(label)[0] for block in blocks for label, _ in block)
            example = next(name for name in names if core.key_hash(name) == repeated)
            self._counted().warn_of_repeats(repeats, example)

    @property
    def _expected(self) -> tuple[int, int]:
        return self._read.entries if self._read else self._survey.entries, self._survey.text_bytes

    def _counted(self) -> Contents:
        if self._read is None:
            with Helpers(self._helpers) as helpers:
                for _ in self._blocks_read(helpers):
                    pass
        assert self._read is not None
        return self._read

    def _pieces(self, helpers: Helpers) -> Iterator[core.Segment]:
        return helpers.in_order(self._piece_makers(helpers), helpers.threads)

    def _piece_makers(self, helpers: Helpers) -> Iterator[Callable[[], core.Segment]]:
        def pack(block: SequenceBlock) -> tuple[core.PackedBlock, bytes, int, int]:
            return block.packed(), block.labels, len(block), len(block.residues)

        blocks, labels, size, first, entries = list[core.PackedBlock](), list[bytes](), 0, 0, 0
        calls = (partial(pack, block) for block in self._blocks_read(helpers))
        for packed, own, count, residues in helpers.in_order(calls):
            blocks.append(packed)
            labels.append(own)
            size, entries = size + residues + len(own), entries + count
            if size >= PIECE_BYTES:
                yield partial(core.segment_of, blocks, labels, first)
                blocks, labels, size, first = [], [], 0, entries
        if blocks or not first:
            yield partial(core.segment_of, blocks, labels, first)

    def _blocks_read(self, helpers: Helpers) -> Iterator[SequenceBlock]:
        with self._reading() as contents:
            yield from (batch.block for batch in contents.batches(helpers))


class StreamedProfiles(_Streamed, ProfileDatabase):
    """Opening reads it once, and keeps the labels and what else a scan must know beforehand."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._labels, self._own_cutoffs, self._nodes = list[bytes](), bytearray(), 0
        for _ in self._searchable():
            pass
        names = Counter(split_label(label)[0] for label in self._labels)
        self._repeats_names = len(names) < len(self)
        if self._repeats_names:
            self._counted().warn_of_repeats(len(self) - len(names), names.most_common(1)[0][0])

    @property
    def _expected(self) -> tuple[int, int]:
        """No nodes if each pass must read it: the passes are then as long as they can be."""
        return len(self), self._nodes if self._kept else 0

    @property
    def _cutoffs(self) -> bytes:
        return bytes(self._own_cutoffs)

    def _label(self, position: int) -> bytes:
        return self._labels[position]

    def _counted(self) -> Contents:
        assert self._read is not None
        return self._read

    def _pieces(self, helpers: Helpers) -> Iterator[core.Segment]:
        tables, size, first = list[bytes](), 0, 0

        def piece() -> core.Segment:
            labels = self._labels[first : first + len(tables)]
            sections = {"tables": b"".join(tables), "table_starts": _starts(tables)}
            sections |= {"labels": b"".join(labels), "label_starts": _starts(labels)}
            return core.Segment(sections, first, 0)

        with self._reading() as contents:
            for profile in contents.profiles(helpers):
                if not self._read:
                    self._labels.append(profile.label)
                    self._own_cutoffs.append(profile.cutoffs)
                    self._nodes += profile.nodes
                if size >= PIECE_BYTES:
                    self._require_intact()
                    yield piece()
                    tables, size, first = [], 0, first + len(tables)
                tables.append(profile.table)
                size += len(profile.table)
        yield piece()


def _starts(parts: list[bytes]) -> bytes:
    return array("Q", accumulate(map(len, parts), initial=0)).tobytes()

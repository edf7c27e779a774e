"""Search plain files of sequences in pieces as they are read, with no copy on disk."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from hmmhive.database.cache import file_state
from hmmhive.database.container import Container
from hmmhive.database.contents import Contents, Kind, kind_of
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
_KEPT_BYTES = 320 << 20  # a smaller text stays in memory, once there is a second pass
_MOST_HELPERS = 6


class Survey(NamedTuple):
    """What the start of the first file says about them all."""

    holds_sequences: bool
    text_bytes: int  # once decompressed
    entries: int

    @classmethod
    def of(cls, files: Sequence[str], format: str | None, expect: Kind | None) -> "Survey":
        stored = sum(map(os.path.getsize, files))
        with open_source(files[0], format) as source:
            scale = stored / max(1, os.path.getsize(files[0]))
            text = len(source.head) / (source.fraction_read() or 1)
            plain = source.content != "hive" and kind_of(source, expect) == "sequences"
            return cls(
                plain, int(scale * text), int(scale * (source.estimate_records() or text / 400))
            )


class StreamedDatabase(SequenceDatabase):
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
        return f"<SequenceDatabase {self.name!r}, read as it is searched>"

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
        keep = self._read is not None and self._survey.text_bytes <= _KEPT_BYTES
        with Helpers(self._helpers) as helpers:
            for segment in helpers.in_order(self._pieces(helpers), self._helpers):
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
    def _expected(self) -> tuple[int, int]:
        return self._read.entries if self._read else self._survey.entries, self._survey.text_bytes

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

    def _counted(self) -> Contents:
        if self._read is None:
            with Helpers(self._helpers) as helpers:
                for _ in self._blocks_read(helpers):
                    pass
        assert self._read is not None
        return self._read

    def _pieces(self, helpers: Helpers) -> Iterator[Callable[[], core.Segment]]:
        """At least one."""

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
        self._require_intact()
        listener = self._listener()
        notices = replace(listener, progress=lambda _: None, skipped=0)
        with closing(open_inputs(self._path, notices, self._format)) as sources:
            contents = Contents([sources], notices, "sequences")
            yield from (batch.block for batch in contents.batches(helpers))
        listener.skipped += notices.skipped
        self._require_intact()
        self._read = contents

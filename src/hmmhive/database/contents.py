"""What goes into a database: the entries of all its inputs, with their members and sources."""

import os
import pathlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from typing import Any, BinaryIO, Literal, NamedTuple

from hmmhive.database.base import BaseDatabase
from hmmhive.database.built import is_built, load, open_built
from hmmhive.database.container import Container
from hmmhive.database.profiles import CUTOFF_OPTIONS, ProfileDatabase
from hmmhive.database.sequences import SequenceDatabase
from hmmhive.errors import InputError
from hmmhive.formats.hmmpgmd import MAX_MEMBERS, Totals
from hmmhive.formats.labels import as_text, split_label
from hmmhive.formats.packed import Packed, pack, read_packed
from hmmhive.formats.parallel import ALONE, Helpers
from hmmhive.formats.sequences import SequenceBlock, read_sequences
from hmmhive.formats.source import FASTA_LIKE, Source
from hmmhive.native import core
from hmmhive.notices import Notices

Kind = Literal["sequences", "profiles"]

_LOOSE_BLOCK = 4096


class Batch(NamedTuple):
    block: SequenceBlock
    source: str
    taxa: bytes | None = None  # if they were stored


class Compiled(NamedTuple):
    """A profile as a database holds it. `cutoffs` has a bit for each of `CUTOFF_OPTIONS`."""

    nodes: int
    label: bytes
    binary: bytes
    cutoffs: int
    table: bytes

    @classmethod
    def of(cls, profile: Packed) -> "Compiled":
        nodes, label, binary, options = profile
        cutoffs = sum(1 << CUTOFF_OPTIONS.index(option) for option in options)
        try:
            return cls(nodes, label, binary, cutoffs, core.compile_profile(binary))
        except ValueError as error:
            name = as_text(split_label(label)[0])
            raise InputError(f"profile {name}: cannot be searched ({error}).") from error


@dataclass
class _Input:
    member: int  # which of the given paths it belongs to
    item: Any  # a Source, a database, a block of sequences, or a list of profiles
    name: str = "the objects given"
    source: str = ""
    in_folder: bool = False


@dataclass
class Contents:
    """Read once, by `batches` or `profiles`, which fill in the fields after `into_member`.

    members: for each member database, what `entries_of` yields.
    folder: for temporary files.
    into_member: put all in this member, from 0, whatever members the inputs have.
    """

    members: Iterable[Iterable[Any]]
    notices: Notices
    expect: Kind | None = None
    folder: pathlib.Path | None = None
    check_pressed: bool = False
    into_member: int | None = None
    member_sizes: list[int] = field(default_factory=list)
    entries: int = 0
    starts: list[int] = field(default_factory=list)  # of each source
    sources: list[str] = field(default_factory=list)
    in_folder: bool = False

    def __post_init__(self) -> None:
        self._rest, self._leading = self._inputs(), list[_Input]()
        kind = None  # the first input that is not empty decides it
        while not kind and (each := next(self._rest, None)):
            self._leading.append(each)
            kind = kind_of(each.item, self.expect)
        self.kind: Kind = kind or self.expect or "sequences"
        self.is_blank = kind is None

    def profiles(self, helpers: Helpers = ALONE) -> Iterator[Compiled]:
        def calls() -> Iterator[Callable[[], Compiled]]:
            for each in self._of_one_kind():
                source = each.item if isinstance(each.item, Source) else None
                check = self.check_pressed or each.in_folder
                read = read_packed(source, self.notices, helpers, check) if source else None
                for profile in read or map(pack, each.item):
                    self.notices.progress(source.fraction_read() if source else None)
                    self.entries += 1
                    yield partial(Compiled.of, profile)

        return helpers.in_order(calls())

    def batches(self, helpers: Helpers = ALONE) -> Iterator[Batch]:
        """An input is one member, or several if it is a set or an hmmpgmd file."""
        sizes, given = self.member_sizes, None
        member = self.into_member or 0
        for each in self._of_one_kind():
            own = [] if self.into_member is not None or each.in_folder else _members_of(each.item)
            if self.into_member is None and (own or each.member != given):
                member, given = len(sizes), None if own else each.member
                sizes += own or [0]
            if len(sizes) > MAX_MEMBERS:
                raise InputError(f"{each.name}: a set holds at most {MAX_MEMBERS} databases.")
            for batch in self._batches_of(each, member if own else None, helpers):
                self.entries += len(batch.block)
                if not own:
                    sizes[member] += len(batch.block)
                yield batch if own else batch._replace(block=batch.block.in_member(member))
        if not sizes:
            sizes.append(0)

    def warn_of_repeats(self, count: int, example: bytes) -> None:
        if self.in_folder and self.kind == "sequences":  # genomes, whose files tell them apart
            return
        self.notices.warn(
            f"{count:,} {self.kind} repeat an earlier name (such as {as_text(example)}). "
            "All are kept; their positions tell them apart."
        )

    def _batches_of(self, each: _Input, first: int | None, helpers: Helpers) -> Iterator[Batch]:
        """`first` is the number of its first member, if it has its own."""
        item = each.item
        if isinstance(item, SequenceDatabase):
            done = 0
            for block, taxa in item._blocks(first or 0):
                yield Batch(block, item._sources.of(done), taxa)
                self.notices.progress((done := done + len(block)) / len(item))
        elif isinstance(item, SequenceBlock):
            yield Batch(item, "")
        elif item.content != "empty":
            for block in read_sequences(item, self.notices, helpers=helpers):
                self.notices.progress(item.fraction_read())
                yield Batch(block.numbered_from(first) if first else block, each.source)

    def _of_one_kind(self) -> Iterator[_Input]:
        for each in chain(self._leading, self._rest):
            if (other := kind_of(each.item, self.kind)) not in (None, self.kind):
                raise InputError(
                    f"{self._leading[-1].name} holds {self.kind} but {each.name} holds {other}. "
                    "Build one database for each kind."
                )
            if isinstance(each.item, Source) and each.item.content == "empty":
                self.notices.warn(f"{each.name}: the file is empty.")
            self._note_sources(each)
            yield each

    def _note_sources(self, each: _Input) -> None:
        own, self.in_folder = [(0, each.source)], self.in_folder or each.in_folder
        if isinstance(built := each.item, BaseDatabase):
            inner = built._sources
            if inner.several or not each.in_folder:
                outer = f"{each.source}/" if each.in_folder else ""
                own = [(at, outer + n) for at, n in zip(inner.starts, inner.names, strict=True)]
            self.in_folder |= inner.several
        for start, name in own:
            if name or self.sources[-1:] != [""]:
                self.starts.append(self.entries + start)
                self.sources.append(name)

    def _inputs(self) -> Iterator[_Input]:
        for member, entries in enumerate(self.members):
            for loose, run in groupby(entries, lambda entry: isinstance(entry, tuple)):
                if loose:
                    for _, some in groupby(enumerate(run), lambda pair: pair[0] // _LOOSE_BLOCK):
                        yield _Input(member, SequenceBlock.of(entry for _, entry in some))
                    continue
                for entry in run:
                    if isinstance(entry, Source):
                        item = self._built(entry) if entry.content == "hive" else entry
                        yield _Input(member, item, entry.name, entry.source, entry.in_folder)
                    elif isinstance(entry, BaseDatabase):
                        yield _Input(member, entry, entry.name)
                    else:
                        yield _Input(member, entry if isinstance(entry, SequenceBlock) else [entry])

    def _built(self, source: Source) -> SequenceDatabase | ProfileDatabase:
        import tempfile

        if source.path and os.path.isfile(source.path) and is_built(source.path):
            return open_built(source.path)
        with tempfile.TemporaryFile(dir=self.folder) as file:
            return load(copy_built(source, file))


def copy_built(source: Source, file: BinaryIO) -> Container:
    """Of a database that is compressed, or comes through a pipe."""
    file.writelines(source.chunks())
    file.flush()
    container = Container(file, source.name)
    container.verify()
    return container


def kind_of(item: Any, expect: Kind | None) -> Kind | None:
    """None for an empty file."""
    if not isinstance(item, Source):
        return "sequences" if isinstance(item, SequenceBlock | SequenceDatabase) else "profiles"
    if item.content == "empty":
        return "profiles" if item.name.endswith(".h3m") else None
    if item.content == "alignment":
        return expect or ("sequences" if item.format in FASTA_LIKE else "profiles")
    return "profiles" if item.holds_profiles else "sequences"


def _members_of(item: Any) -> list[int]:
    if isinstance(item, SequenceDatabase):
        return item.member_sizes
    is_set = isinstance(item, Source) and item.content == "hmmpgmd"
    return list(Totals.of(item).full_counts) if is_set else []

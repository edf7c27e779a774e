"""Build databases from plain files, and open either kind."""

import os
import pathlib
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import BinaryIO, Literal

from hmmhive.database import cards
from hmmhive.database.cache import Cache
from hmmhive.database.container import Container, ContainerWriter
from hmmhive.database.profiles import ProfileDatabase, write_profiles
from hmmhive.database.sequences import SequenceDatabase, write_sequences
from hmmhive.errors import DatabaseError, HmmhiveError, InputError
from hmmhive.files import replace_atomically, using_tmpdir
from hmmhive.formats import pressed
from hmmhive.formats.hmmpgmd import MAX_MEMBERS, Totals
from hmmhive.formats.profiles import HMM, read_and_check, read_profiles
from hmmhive.formats.sequences import SequenceBlock, read_sequences
from hmmhive.formats.source import FASTA_LIKE, HIVE_MAGIC, Path, Source, checked_format, open_source
from hmmhive.notices import Notices

Kind = Literal["sequences", "profiles"]


def open_database(
    path: Path,
    *,
    notices: Notices | None = None,
    format: str | None = None,
    expect: Kind | None = None,
    cache: bool = True,
) -> SequenceDatabase | ProfileDatabase:
    """Open a built database, or a plain file of sequences or profiles (`-` is standard input).

    A built database is verified against its checksums. A plain file is built into
    the cache, or else into an unnamed temporary file that goes when the database does.

    format: what the file is, such as "fasta" or "stockholm", if its content does not tell.
    expect: what to take an alignment or an empty file as.
    cache: False neither reads nor writes the cache of plain files.
    """
    if is_built(path):
        return open_built(path)
    notices, format = notices or Notices(), checked_format(format)
    stored = os.fspath(pressed.file_to_read(path))
    name = "standard input" if path == "-" else os.fspath(path)

    def write(file: BinaryIO, notices: Notices, folder: pathlib.Path | None) -> None:
        with open_source(stored, format) as source:
            if source.content == "hive":  # compressed, or from a pipe
                file.writelines(source.chunks())
                file.flush()
                Container(file, name).verify()
            else:
                _write(file, iter([source]), 1, notices, folder, expect)

    container, before = None, cards.stamp(path)
    if cache and path != "-" and (kept := Cache.configured()):
        container = kept.open(stored, f"{format} {expect}", name, notices, write)
    if container is None:
        with using_tmpdir(f"prepare {name}"), tempfile.TemporaryFile() as file:
            write(file, notices, None)
            container = Container(file, name)
    database = _load(container)
    if isinstance(database, ProfileDatabase):  # never cached: the pressed files may have changed
        told: list[str] = []
        pressed.check(stored, len(database), database._digest, Notices(warn=told.append))
        for warning in told:
            notices.warn(warning)
            before = ""
    if container.clean_stamp and format is None:
        cards.keep(os.fspath(path), before, container, container.clean_stamp)
    return database


def build_database(
    inputs: Path | Iterable[Path],
    output: Path,
    *,
    notices: Notices | None = None,
    format: str | None = None,
) -> SequenceDatabase | ProfileDatabase:
    """Build `output` atomically. Several sequence files become the members of one set."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    paths = [pressed.file_to_read(path) for path in given]
    target = pathlib.Path(os.path.realpath(output))
    if target.exists() and not target.is_file():
        raise InputError(f"{output}: is a folder or a device. Name the database file to write.")
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise InputError(f"{path}: No such file or directory.")
        if path != "-" and target.exists() and target.samefile(path):
            raise InputError(f"{output}: is also an input. Choose another name for the database.")
    try:
        with replace_atomically(target) as file, closing(_opened(paths, format)) as sources:
            _write(file, sources, len(paths), notices or Notices(), target.parent, None, True)
            return _load(Container(file, os.fspath(output), os.fspath(target)))
    except OSError as error:
        raise HmmhiveError(f"{output}: cannot write it ({error.strerror}).") from error


def open_built(path: Path, verify: bool = True) -> SequenceDatabase | ProfileDatabase:
    """`verify` reads every byte, unless that was done since the file last changed."""
    before = cards.stamp(path)
    try:
        with open(path, "rb") as file:
            container = Container(file, os.fspath(path), os.path.abspath(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    if verify:
        cards.verify_once(container, os.fspath(path), before)
    return _load(container)


def is_built(path: Path) -> bool:
    if path == "-" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        # By name too, so that a file whose start is damaged is reported as that.
        return file.read(len(HIVE_MAGIC)) == HIVE_MAGIC or os.fspath(path).endswith(".hive")


def _load(container: Container) -> SequenceDatabase | ProfileDatabase:
    match container.manifest.get("kind"):
        case "profiles":
            return ProfileDatabase(container)
        case "sequences":
            return SequenceDatabase(container)
    raise DatabaseError(f"{container.name}: holds neither sequences nor profiles.")


def _opened(paths: Sequence[Path], format: str | None) -> Generator[Source, None, None]:
    """One at a time, so that there may be any number."""
    for path in paths:
        with open_source(path, format) as source:
            yield source


def _kind_of(source: Source, expect: Kind | None) -> Kind | None:
    if source.content == "hive":
        raise InputError(f"{source.name}: is already built. Build from the plain files.")
    if source.content == "empty":
        return "profiles" if source.name.endswith(".h3m") else None
    if source.content == "alignment":
        return expect or ("sequences" if source.format in FASTA_LIKE else "profiles")
    return "profiles" if source.content in ("profiles", "binary profiles") else "sequences"


def _write(
    file: BinaryIO,
    sources: Iterator[Source],
    count: int,
    notices: Notices,
    folder: pathlib.Path | None,
    expect: Kind | None,
    check_pressed: bool = False,
) -> None:
    leading: list[Source] = []  # up to the first that is not empty, which decides the kind
    kind = None
    while not kind and (source := next(sources, None)):
        leading.append(source)
        kind = _kind_of(source, expect)

    def of_one_kind() -> Iterator[Source]:
        for source in chain(leading, sources):
            if source.content == "empty":
                notices.warn(f"{source.name}: the file is empty.")
            if (other := _kind_of(source, kind)) not in (None, kind):
                raise InputError(
                    f"{leading[-1].name} holds {kind} but {source.name} holds {other}. "
                    "Build one database for each kind."
                )
            yield source

    with tempfile.TemporaryFile(dir=folder) as spool:
        writer = ContainerWriter(file)
        if (kind or expect) == "profiles":
            write_profiles(writer, _profiles(of_one_kind(), notices, check_pressed), spool, notices)
        else:
            sizes: list[int] = []
            blocks = _member_blocks(of_one_kind(), count <= MAX_MEMBERS, sizes, notices)
            write_sequences(writer, blocks, sizes, spool, notices)


def _profiles(sources: Iterable[Source], notices: Notices, check_pressed: bool) -> Iterator[HMM]:
    for source in sources:
        read = read_and_check if check_pressed else read_profiles
        for hmm in read(source, notices=notices):
            notices.progress(source.fraction_read())
            yield hmm


def _member_blocks(
    sources: Iterable[Source], numbered: bool, sizes: list[int], notices: Notices
) -> Iterator[SequenceBlock]:
    """Each input is a member database, or several if it is an hmmpgmd file. Fills `sizes`."""
    if not numbered:
        notices.warn(f"over {MAX_MEMBERS} inputs: they form one database, without members.")
        sizes.append(0)
    for source in sources:
        first = len(sizes) if numbered else 0
        own_members = numbered and source.content == "hmmpgmd"
        if numbered:
            sizes += Totals.of(source).full_counts if own_members else [0]
        if len(sizes) > MAX_MEMBERS:
            raise InputError(f"{source.name}: a set holds at most {MAX_MEMBERS} databases.")
        for block in read_sequences(source, notices) if source.content != "empty" else ():
            notices.progress(source.fraction_read())
            if not own_members:
                sizes[first] += len(block)
            yield block.numbered_from(first) if own_members else block.in_member(first)
    if not sizes:
        sizes.append(0)

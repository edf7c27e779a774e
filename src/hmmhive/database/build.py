"""Build a database, append to one, and open one of either kind: built or plain."""

import os
import pathlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from hmmhive.database import cards
from hmmhive.database.built import is_built, load, open_built
from hmmhive.database.cache import MIN_BYTES, Cache
from hmmhive.database.container import Container
from hmmhive.database.contents import Contents, Kind, copy_built
from hmmhive.database.header import APPENDING, HEADER, VERSION, Header
from hmmhive.database.profiles import ProfileDatabase
from hmmhive.database.sequences import SequenceDatabase
from hmmhive.database.streamed import PIECE_BYTES, StreamedDatabase, StreamedProfiles, Survey
from hmmhive.errors import HmmhiveError, InputError, OptionError
from hmmhive.files import NoLocksError, locked, replace_atomically, using_tmpdir
from hmmhive.formats import pressed
from hmmhive.formats.folders import files_of, open_inputs
from hmmhive.formats.hmmpgmd import MAX_MEMBERS
from hmmhive.formats.source import Path, checked_format, refuse_url
from hmmhive.native import core
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from hmmhive.database.classifier import Classifier

__all__ = ["Kind", "append_database", "build_database", "is_built", "open_built", "open_database"]

_BYTES_FOR_THREADS = 4 << 20


def open_database(
    path: object,
    *,
    notices: Notices | None = None,
    format: str | None = None,
    expect: Kind | None = None,
    cache: bool = True,
    genes: str | None = None,
    cpu: int | None = None,
    stream: bool = False,
) -> SequenceDatabase | ProfileDatabase:
    """Open a built database, a plain file of sequences or profiles, or a folder of those.

    No part of a built database is used before it is verified against its checksum. Plain files
    are built into the cache, or else into an unnamed temporary file that goes when the database
    does. `-` is standard input. In place of a path it takes the objects that `search` does.

    format: what the file is, such as "fasta" or "stockholm", if its content does not tell.
    expect: what to take an alignment or an empty file as.
    cache: False neither reads nor writes the cache of plain files.
    genes: "auto", "single" or "meta", to call the genes of contigs.
    cpu: threads that read; by default every core that the process may use.
    stream: for a caller that only searches. Files that are not cached then need no temporary
        copy: a small one is held in memory, and a large one is read anew in each pass.
    """
    notices, format = notices or Notices(), checked_format(format)
    if not isinstance(path, str | os.PathLike):
        return database_of(path, notices, format, genes, expect)
    if is_built(path):
        return open_built(path)
    given, before = os.fspath(path), cards.stamp(path)
    name = "standard input" if path == "-" else given
    files = [file for file, _ in files_of(path, Notices(warn=lambda _: None), bool(genes))]
    stored, threads = given if os.path.isdir(given) else files[0], _threads(files, cpu)

    def write(file: BinaryIO, notices: Notices, folder: pathlib.Path | None) -> None:
        with closing(open_inputs(path, notices, format, genes, cpu)) as sources:
            first = next(sources)
            if first.content == "hive" and not first.in_folder:
                copy_built(first, file)
            else:
                _write(file, Contents([chain([first], sources)], notices, expect, folder), threads)

    def temporary(notices: Notices) -> Container:
        return _temporary(name, lambda file: write(file, notices, None))

    regular = path != "-" and all(os.path.isfile(f) and os.access(f, os.R_OK) for f in files)
    kept = Cache.configured() if cache and path != "-" else None
    entry = kept.entry(stored, files, (format, expect, genes), name) if kept and regular else None
    container = entry.open(notices) if entry else None
    small = regular and sum(map(os.path.getsize, files)) < MIN_BYTES
    stream = stream and not genes
    if not container and regular and (entry or stream):
        survey = Survey.of(files, format, expect)
        kind = survey.kind if stream else None
        if entry:
            container = entry.build(notices, write, survey.text_bytes, wait=kind != "sequences")
        how = (given, files, format, notices, survey, threads, temporary)
        if kind == "profiles" and not container:
            return StreamedProfiles(*how)
        if kind and not container:
            streamed = StreamedDatabase(*how)
            if small and survey.text_bytes < PIECE_BYTES:
                streamed._hold()
            return streamed
    database = load(container := container or temporary(notices))
    if isinstance(database, ProfileDatabase):  # never cached: the pressed files may have changed
        told: list[str] = []
        pressed.check(stored, len(database), database._digest, Notices(warn=told.append))
        for warning in told:
            notices.warn(warning)
            before = ""
    if container.clean_stamp and format is None and not genes:
        cards.keep(given, before, container, container.clean_stamp)
    return database


def database_of(
    given: Any,
    notices: Notices,
    format: str | None = None,
    genes: str | None = None,
    expect: Kind | None = None,
) -> SequenceDatabase | ProfileDatabase:
    """A temporary database of whatever `entries_of` takes."""
    from hmmhive.formats.objects import entries_of

    entries = entries_of(given, notices, format, genes, keep=(SequenceDatabase, ProfileDatabase))
    return database_of_entries(entries, notices, expect)


def database_of_entries(
    entries: Iterable[Any], notices: Notices, expect: Kind | None = None
) -> SequenceDatabase | ProfileDatabase:
    """A temporary database of whatever `entries_of` yields, or of blocks of sequences."""
    contents = Contents([entries], notices, expect)
    if contents.kind == "sequences":
        contents.into_member, contents.member_sizes = 0, [0]
    return load(_temporary("the database in memory", lambda file: _write(file, contents, 1)))


def build_database(
    inputs: Path | Iterable[Path],
    output: Path,
    *,
    notices: Notices | None = None,
    format: str | None = None,
    genes: str | None = None,
    cpu: int | None = None,
    taxonomy: Path | None = None,
    taxon_map: Path | None = None,
) -> SequenceDatabase | ProfileDatabase:
    """Build `output` atomically, from files, folders and built databases.

    Several inputs of sequences become the members of one set.

    taxonomy: an NCBI-style taxdump, as a folder or an archive. By default that of a built input.
    taxon_map: a table of the taxon ids of sequences or files, which overrides their headers.
    The other keywords are `open_database`'s.
    """
    notices, target = notices or Notices(), pathlib.Path(os.path.realpath(output))
    if target.exists() and not target.is_file():
        raise InputError(f"{output}: is a folder or a device. Name the database file to write.")
    paths = _checked_inputs(inputs, output, compacting=True)
    opened = (open_built(path, verify=False) for path in paths if is_built(path))
    built = [each for each in opened if isinstance(each, SequenceDatabase)]
    sets = (len(each.member_sizes) - 1 for each in built)
    with _writing(output), replace_atomically(target) as file, ExitStack() as stack:
        members = _members(paths, stack, notices, format, genes, cpu)
        contents = Contents(members, notices, None, target.parent, check_pressed=True)
        if contents.kind == "sequences" and len(paths) + sum(sets) > MAX_MEMBERS:
            notices.warn(f"over {MAX_MEMBERS} inputs: they form one database, without members.")
            contents.into_member, contents.member_sizes = 0, [0]
        classifier = _classifier(contents, taxonomy, taxon_map, built)
        _write(file, contents, _threads(paths, cpu), classifier, flush=True)
        container = Container(file, os.fspath(output), os.fspath(target))
    container.trust()
    return load(container)


def append_database(
    database: Path,
    inputs: Path | Iterable[Path],
    *,
    member: int | None = None,
    notices: Notices | None = None,
    format: str | None = None,
    genes: str | None = None,
    cpu: int | None = None,
    taxon_map: Path | None = None,
) -> SequenceDatabase | ProfileDatabase:
    """Add entries to a built database, atomically. Whoever has it open keeps it as it was.

    member: which member of a set gets the sequences, from 1. By default the last; the number after
        that starts a new one. The other keywords are `build_database`'s.
    """
    notices, target = notices or Notices(), pathlib.Path(os.path.realpath(database))
    open_built(database, verify=False)
    paths = _checked_inputs(inputs, database)
    with _writing(database), locked(target) as file, ExitStack() as stack:
        old = load(Container(file, os.fspath(database)))
        kind: Kind = "sequences" if isinstance(old, SequenceDatabase) else "profiles"
        members = _members(paths, stack, notices, format, genes, cpu)
        contents = Contents(members, notices, kind, target.parent, check_pressed=True)
        if contents.kind != kind:
            raise InputError(
                f"{database} holds {kind}, so {contents.kind} cannot be added. "
                "Build one database for each kind."
            )
        sizes = old.member_sizes if isinstance(old, SequenceDatabase) else [0]
        most = min(len(sizes) + (kind == "sequences"), MAX_MEMBERS)
        if member is not None and not 1 <= member <= most:
            raise OptionError(f"{database}: the member must be from 1 to {most}, not {member}.")
        contents.into_member = (member or len(sizes)) - 1
        contents.member_sizes = sizes + [0] * (contents.into_member == len(sizes))
        if contents.is_blank and contents.member_sizes == sizes:
            notices.warn(f"{database}: the input is empty, so there is nothing to add.")
            return open_built(database, verify=False)
        classifier = _classifier(contents, None, taxon_map, [old], extended=True)
        with _extending(file, old._container.header) as writable:
            _write(writable, contents, _threads(paths, cpu), classifier, old, flush=True)
    return open_built(database, verify=False)


def _classifier(
    contents: Contents,
    taxdump: Path | None,
    taxon_map: Path | None,
    built: Iterable[SequenceDatabase | ProfileDatabase],
    extended: bool = False,
) -> "Classifier | None":
    sequences = (each for each in built if isinstance(each, SequenceDatabase))
    earlier = next((each for each in sequences if each.taxonomy is not None), None)
    if taxdump is None and taxon_map is None and earlier is None:
        return None
    if contents.kind == "profiles":
        raise InputError("a taxonomy is for sequences, and these are profiles. Leave it out.")
    from hmmhive.database.classifier import Classifier

    return Classifier(taxdump, taxon_map, earlier, extended)


def _write(file: BinaryIO, contents: Contents, *how: Any, **named: Any) -> None:
    from hmmhive.database.writing import write_database

    write_database(file, contents, *how, **named)


def _temporary(name: str, write: Callable[[BinaryIO], None]) -> Container:
    import tempfile

    with using_tmpdir(f"prepare {name}"), tempfile.TemporaryFile() as file:
        write(file)
        container = Container(file, name)
    container.trust()
    return container


def _threads(paths: Iterable[Path], cpu: int | None) -> int:
    sizes = (os.path.getsize(p) if os.path.isfile(p) else _BYTES_FOR_THREADS for p in paths)
    if sum(sizes) < _BYTES_FOR_THREADS:
        return 1
    return core.available_cores() if cpu is None else max(cpu, 1)


def _checked_inputs(
    inputs: Path | Iterable[Path], output: Path, compacting: bool = False
) -> list[Path]:
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    for path in (path for path in map(pressed.file_to_read, given) if path != "-"):
        refuse_url(path)
        if not os.path.exists(path):
            raise InputError(f"{path}: No such file or directory.")
        inside = [file for file, _ in files_of(path, Notices(warn=lambda _: None))]
        for file in inside if os.path.exists(output) else ():
            same = os.path.exists(file) and os.path.samefile(file, output)
            if same and not (compacting and os.path.isfile(path) and is_built(path)):
                raise InputError(
                    f"{output}: is also an input. Choose another name for the database."
                )
    return given


def _members(
    paths: list[Path], stack: ExitStack, notices: Notices, *reading: Any
) -> Iterator[Iterable[Any]]:
    """One file is open at a time, so that there may be any number."""
    for path in paths:
        yield stack.enter_context(closing(open_inputs(path, notices, *reading)))


@contextmanager
def _writing(output: Path) -> Iterator[None]:
    try:
        yield
    except NoLocksError as error:
        raise HmmhiveError(
            f"{output}: cannot append to it, since {error.strerror}. Use "
            f"'hmmhive db build {output} MORE -o {output}'."
        ) from error
    except OSError as error:
        raise HmmhiveError(f"{output}: cannot write it ({error.strerror}).") from error


@contextmanager
def _extending(file: BinaryIO, header: Header) -> Iterator[BinaryIO]:
    """The mark lets readers pass over what follows the end, even if this process is killed."""
    fd, marked = file.fileno(), header._replace(version=VERSION, mark=APPENDING).pack()
    try:
        os.pwrite(fd, marked, 0)
        os.fsync(fd)
        os.ftruncate(fd, header.size)
        with open(fd, "r+b", closefd=False) as writable:  # its buffer is gone before any undoing
            yield writable
    finally:
        if os.pread(fd, HEADER.size, 0) == marked:
            os.ftruncate(fd, header.size)
            os.fsync(fd)
            os.pwrite(fd, header.pack(), 0)
        os.fsync(fd)

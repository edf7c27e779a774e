"""Build databases from plain files, and open either kind."""

import os
import pathlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO

from hmmhive.database.container import Container, ContainerWriter, replace_atomically
from hmmhive.database.profiles import ProfileDatabase, write_profiles
from hmmhive.database.sequences import MAX_MEMBERS, SequenceDatabase, write_sequences
from hmmhive.errors import HmmhiveError, InputError
from hmmhive.formats.profiles import HMM, read_profiles
from hmmhive.formats.sequences import SequenceBlock, read_sequences
from hmmhive.formats.source import HIVE_MAGIC, Path, Source, open_source
from hmmhive.notices import Notices

_PROFILE_CONTENT = ("profiles", "binary profiles", "alignment")


def open_database(
    path: Path, *, notices: Notices | None = None
) -> SequenceDatabase | ProfileDatabase:
    """Open a built database, or a plain file of sequences or profiles (`-` is standard input).

    A built database is verified against its checksums. A plain file is built
    into an unnamed temporary file, which goes when the database does.
    """
    if is_built(path):
        return open_built(path)
    with open_source(path) as source, tempfile.TemporaryFile() as file:
        try:
            if source.content == "hive":  # compressed, or from a pipe
                file.writelines(source.chunks())
                file.flush()
            else:
                _write(file, [source], notices or Notices(), None)
        except OSError as error:
            raise HmmhiveError(
                f"{source.name}: cannot prepare it in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with room, or use 'hmmhive db build'."
            ) from error
        return _load(file, source.name, verify=source.content == "hive")


def build_database(
    inputs: Path | Iterable[Path], output: Path, *, notices: Notices | None = None
) -> SequenceDatabase | ProfileDatabase:
    """Build `output` atomically. Several sequence files become the members of one set."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    target = pathlib.Path(output)
    if target.is_dir():
        raise InputError(f"{target}: is a folder. Name the database file to write.")
    if target.exists() and any(os.path.exists(p) and target.samefile(p) for p in paths):
        raise InputError(f"{target}: is also an input. Choose another name for the database.")
    with ExitStack() as stack:
        sources = [stack.enter_context(open_source(path)) for path in paths]
        try:
            with replace_atomically(target) as file:
                _write(file, sources, notices or Notices(), target.parent)
                return _load(file, os.fspath(output), verify=False)
        except OSError as error:
            raise HmmhiveError(f"{target}: cannot write it ({error.strerror}).") from error


def open_built(path: Path, verify: bool = True) -> SequenceDatabase | ProfileDatabase:
    try:
        with open(path, "rb") as file:
            return _load(file, os.fspath(path), verify)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def is_built(path: Path) -> bool:
    if path == "-" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        # By name too, so that a file whose start is damaged is reported as that.
        return file.read(len(HIVE_MAGIC)) == HIVE_MAGIC or os.fspath(path).endswith(".hive")


def _load(file: BinaryIO, name: str, verify: bool) -> SequenceDatabase | ProfileDatabase:
    container = Container(file, name)
    if verify:
        container.verify()
    if container.manifest["kind"] == "profiles":
        return ProfileDatabase(container)
    return SequenceDatabase(container)


def _write(
    file: BinaryIO, sources: Sequence[Source], notices: Notices, folder: pathlib.Path | None
) -> None:
    for source in sources:
        if source.content == "hive":
            raise InputError(f"{source.name}: is already built. Build from the plain files.")
        if source.content == "empty":
            notices.warn(f"{source.name}: the file is empty.")
    profiles = [source for source in sources if source.content in _PROFILE_CONTENT]
    others = [s for s in sources if s not in profiles and s.content != "empty"]
    if profiles and others:
        raise InputError(
            f"{profiles[0].name} holds profiles but {others[0].name} holds sequences. "
            "Build one database for each kind."
        )
    with tempfile.TemporaryFile(dir=folder) as spool:
        if profiles:
            write_profiles(ContainerWriter(file), _profiles(profiles, notices), spool, notices)
        else:
            write_sequences(ContainerWriter(file), _member_blocks(sources, notices), spool, notices)


def _profiles(sources: Sequence[Source], notices: Notices) -> Iterator[HMM]:
    for source in sources:
        for hmm in read_profiles(source):
            notices.progress(source.fraction_read())
            yield hmm


def _member_blocks(
    sources: Sequence[Source], notices: Notices
) -> Iterator[tuple[int, SequenceBlock]]:
    """Each input is a member database; too many to number become a single one."""
    numbered = len(sources) <= MAX_MEMBERS
    if not numbered:
        notices.warn(f"over {MAX_MEMBERS} inputs: they form one database, without members.")
    for number, source in enumerate(sources):
        member = number if numbered else 0
        yield member, SequenceBlock(b"", b"", b"")
        for block in read_sequences(source, notices):
            notices.progress(source.fraction_read())
            yield member, block

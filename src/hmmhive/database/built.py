"""Open a .hive file."""

import os
from functools import partial

from hmmhive.database import cards
from hmmhive.database.container import QUICK_BYTES, Container
from hmmhive.database.header import Header
from hmmhive.database.profiles import ProfileDatabase
from hmmhive.database.sequences import SequenceDatabase
from hmmhive.errors import DatabaseError, InputError
from hmmhive.formats.source import HIVE_MAGIC, Path


def open_built(
    path: Path, verify: bool = True, as_of: Header | None = None
) -> SequenceDatabase | ProfileDatabase:
    """Each part is verified before its first use, unless all were since the file last changed.

    verify: do that now, if the file is small.
    """
    name, before = os.fspath(path), cards.stamp(path)
    try:
        with open(path, "rb") as file:
            container = Container(file, name, os.path.abspath(path), as_of)
            is_newest = container.size == os.fstat(file.fileno()).st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    database = load(container)
    if cards.vouches_for(name, before):
        container.trust()
    elif is_newest:
        database._when_verified = partial(cards.keep, name, before, container, before)
    if verify and container.size <= QUICK_BYTES:
        database._verify()
    return database


def is_built(path: Path) -> bool:
    if path == "-" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        # By name too, so that a file whose start is damaged is reported as that.
        return file.read(len(HIVE_MAGIC)) == HIVE_MAGIC or os.fspath(path).endswith(".hive")


def load(container: Container) -> SequenceDatabase | ProfileDatabase:
    match container.manifest.get("kind"):
        case "profiles":
            return ProfileDatabase(container)
        case "sequences":
            return SequenceDatabase(container)
    raise DatabaseError(f"{container.name}: holds neither sequences nor profiles.")

"""What the rest of the product may read from a database, beyond its public interface."""

import mmap
from collections.abc import Iterable, Iterator
from typing import Any

from hmmhive.database import Database, ProfileDatabase, SequenceDatabase
from hmmhive.database.profiles import CUTOFF_OPTIONS
from hmmhive.database.shards import Shard
from hmmhive.formats.labels import as_text, split_label
from hmmhive.native import core

Targets = Database | Shard


def letters(database: Database) -> int:
    return database.nodes if isinstance(database, ProfileDatabase) else database.residues


def expected_entries(database: Database) -> int:
    """For progress."""
    return len(database)


def may_repeat_names(targets: Targets) -> bool:
    return isinstance(targets, Shard) or targets._container.manifest["repeated_names"] > 0


def names_without(database: ProfileDatabase, cutoff_option: str) -> list[str]:
    bit = 1 << CUTOFF_OPTIONS.index(cutoff_option)
    lacking = (i for i, bits in enumerate(database._container["cutoffs"]) if not bits & bit)
    return [as_text(split_label(label)[0]) for label in labels(database, lacking)]


def labels(database: Database, positions: Iterable[int]) -> Iterator[bytes]:
    return map(database._label, positions)


def residues(database: SequenceDatabase, positions: Iterable[int]) -> Iterator[bytes]:
    ids = database._container["sequence_ids"].cast("I")
    return (database._codes(ids[position]) for position in positions)


def segments(targets: Targets) -> Iterator[core.Segment]:
    if not isinstance(targets, Shard):
        require_intact(targets)
    yield targets._native


def require_intact(database: Database) -> None:
    """Raise DatabaseError if its file was overwritten in place, as `cp` does."""
    database._container.require_intact()


def file_state(database: Database) -> object:
    """What was read between two equal states is not disturbed by a write."""
    return database._container.map.state


def outlast_overwriting(database: Database) -> None:
    """For a server. The core checks these offsets only once, so it gets copies of them."""
    offsets = ("starts", "copy_starts") if isinstance(database, SequenceDatabase) else ()
    database._container.outlast_overwriting(offsets)
    for stale in ("_whole", "_native"):
        vars(database).pop(stale, None)


def file_bytes(database: Database) -> memoryview:
    return database._container.data


def splits(database: SequenceDatabase, count: int) -> Iterator[tuple[Shard, dict[str, Any]]]:
    """Each shard, with the offset and length of each of its arrays in `file_bytes`."""
    whole, sections = database._whole, database._container.manifest["sections"]
    for index in range(count):
        spans = whole.spans(index, count).items()
        extents = {name: (sections[name][0] + s.start, s.stop - s.start) for name, s in spans}
        yield whole.split(index, count), extents
    # Whoever splits a database reads little of it again. The pages stay in the system's cache.
    database._container.map.madvise(mmap.MADV_DONTNEED)


def verify(database: Database) -> None:
    """Read every byte, whatever was verified before."""
    database._container.verify()


def facts(database: Database) -> dict[str, object]:
    container = database._container
    found: dict[str, object] = {"kind": container.manifest["kind"], "entries": len(database)}
    if isinstance(database, SequenceDatabase):
        found["residues"] = database.residues
        found["distinct sequences"] = len(database._whole.starts) - 1
        found["member sizes"] = " ".join(map(str, database.member_sizes))
    else:
        found["nodes"] = database.nodes
    return found | {
        "bytes": container.size,
        "format": container.version,
        "checksum": database.checksum,
    }

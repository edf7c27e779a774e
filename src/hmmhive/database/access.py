"""What the rest of the product may read from a database, beyond its public interface."""

import mmap
from collections.abc import Iterable, Iterator

from hmmhive.database import Database, ProfileDatabase, SequenceDatabase
from hmmhive.database.container import Container
from hmmhive.database.profiles import CUTOFF_OPTIONS
from hmmhive.database.shards import Extents, Shard, Slice, slices_of
from hmmhive.database.streamed import StreamedDatabase
from hmmhive.formats.folders import Sources
from hmmhive.formats.labels import as_text, split_label
from hmmhive.native import core

Targets = Database | Shard


def is_streamed(targets: Targets) -> bool:
    """If so, its length takes a reading of its file, and its entries take a temporary copy."""
    return isinstance(targets, StreamedDatabase) and not targets._is_copied


def letters(database: Database) -> int:
    """Of a streamed database, an estimate."""
    return database._expected[1]


def expected_entries(database: Database) -> int:
    """Of a streamed database that has not been read yet, an estimate."""
    return database._expected[0]


def may_repeat_names(targets: Targets) -> bool:
    return isinstance(targets, Shard) or targets._may_repeat_names


def names_without(database: ProfileDatabase, cutoff_option: str) -> list[str]:
    bit = 1 << CUTOFF_OPTIONS.index(cutoff_option)
    lacking = (i for i, bits in enumerate(database._cutoffs) if not bits & bit)
    return [as_text(split_label(label)[0]) for label in labels(database, lacking)]


def labels(database: Database, positions: Iterable[int]) -> Iterator[bytes]:
    return map(database._label, positions)


def residues(database: SequenceDatabase, positions: Iterable[int]) -> Iterator[bytes]:
    return map(database._codes, positions)


def built_segments(database: SequenceDatabase) -> core.Segments:
    """Those in which the core can look up an entry."""
    return core.Segments([segment.native for segment in database._segments])


def sources(database: Database) -> Sources:
    return database._sources


def file_bounds(database: Database) -> list[int]:
    """The first position of each file, and then the number of entries."""
    return [*database._sources.starts, len(database)]


def holds_genomes(database: Database) -> bool:
    """Whether it has several files, from a folder or with names in common. It reads none."""
    if isinstance(database, StreamedDatabase):
        return len(database._files) > 1
    return database._sources.several and len(database._sources.starts) > 1


def organisms(database: Database) -> core.Organisms | None:
    """What names the organisms of hits, if the database has a taxonomy."""
    return database._organisms if isinstance(database, SequenceDatabase) else None


def segments(targets: Targets) -> Iterator[core.Segment]:
    """At least one, in order. Asking for the next may find damage, and raise."""
    if isinstance(targets, Shard):
        return (each.native for each in targets.slices)
    return targets._searchable()


def segment_weights(targets: Targets) -> list[int]:
    """Roughly the share of each in a search. Not for a streamed database."""
    if isinstance(targets, Shard):
        return [len(each.starts) for each in targets.slices]
    return [each.entries + 1 for each in targets._segments]


def require_intact(database: Database) -> None:
    """Raise if its file was overwritten in place, as `cp` does."""
    database._require_intact()


def file_state(database: Database) -> object:
    """What was read between two equal states is not disturbed by a write."""
    return database._container.state


def outlast_overwriting(database: Database) -> None:
    """For a server: verify it now, and read on, though nonsense, if its file is overwritten."""
    database._verify()
    for segment in database._segments:
        segment.copy_offsets()
    database._container.map.guard.survive()


def container(database: Database) -> Container:
    """Its file, to hand on."""
    return database._container


def splits(database: SequenceDatabase, count: int) -> Iterator[list[tuple[Slice, Extents]]]:
    """The slices of each shard, and where in the file their arrays are."""
    for index in range(count):
        yield list(slices_of(database._commits, index, count))
    # Whoever splits a database reads little of it again. The pages stay in the system's cache.
    database._container.map.madvise(mmap.MADV_DONTNEED)


def verify(database: Database, again: bool = True) -> None:
    """Read every byte or, unless `again`, those that are not known to be sound."""
    database._container.verify(again)
    database._verify()


def facts(database: Database) -> dict[str, object]:
    file, parts = database._container, database._segments
    found: dict[str, object] = {"kind": file.manifest["kind"], "entries": len(database)}
    if isinstance(database, SequenceDatabase):
        found["residues"] = database.residues
        found["distinct sequences"] = sum(each.extents["starts"][1] // 8 - 1 for each in parts)
        found["member sizes"] = " ".join(map(str, database.member_sizes))
        if (taxonomy := database.taxonomy) is not None:
            found["taxa"], found["unclassified"] = len(taxonomy), taxonomy.taxon(0).sequences
    else:
        found["nodes"] = database.nodes
    return found | {
        "bytes": file.size,
        "format": file.version,
        "checksum": database.checksum,
        "sources": len(database._sources.names),
        "segments": len(parts),
    }

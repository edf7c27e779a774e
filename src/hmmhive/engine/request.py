"""What to do with a set of queries, and whether it can be done."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from hmmhive.database import Database, ProfileDatabase, SequenceDatabase
from hmmhive.database.access import Targets, is_streamed, may_repeat_names, names_without
from hmmhive.database.shards import Shard
from hmmhive.database.subset import Subset
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.errors import InputError, OptionError
from hmmhive.native import core
from hmmhive.notices import listed

if TYPE_CHECKING:
    from hmmhive.database.taxonomy import Clades

Program = Literal["hmmsearch", "phmmer", "hmmscan"]

# What becomes of a profile without the chosen cutoffs; see native/settings.h.
_ORDINARY_THRESHOLDS, _ZERO_BITS, _SKIP = range(3)


@dataclass(frozen=True)
class Request:
    """Everything besides the queries and the database that decides a result.

    member: search only this member of a multi-database set, from 1. Its size is Z.
    ranges: search only these inclusive ranges of positions, from 1. Z is unchanged.
    subset: search only these sequences, as if there were no others. Hits keep their positions.
    alignments: False skips the alignments, for outputs that show neither them nor
        their coordinates. Scores, envelopes and counts are the same.
    daemon_cutoffs: treat missing cutoffs as hmmpgmd does, instead of refusing them.
    first_hits: the caller keeps no more of a query's hits. Those that provably rank later may
        come without alignments or, if domZ is given, not at all.
    keeps_profiles: a result's sequence query is to have the `hmm` that it was searched with.
    """

    options: SearchOptions = field(default_factory=SearchOptions)
    member: int | None = None
    ranges: tuple[tuple[int, int], ...] | None = None
    alignments: bool = True
    daemon_cutoffs: bool = False
    first_hits: int | None = None
    subset: Subset | None = None
    keeps_profiles: bool = False

    def check(self, queries: Sequence[Query], database: Database) -> None:
        """Refuse, before any searching, what cannot be searched."""
        scan = isinstance(database, ProfileDatabase)
        if self.member is not None:
            members = database.member_sizes if isinstance(database, SequenceDatabase) else []
            if not 1 <= self.member <= len(members):
                raise OptionError(f"{database.name} has no member database {self.member}.")
        if self.names_clades:
            self._clades(database)
        for query in queries:
            if scan and query.kind == "profile":
                raise InputError(
                    f"query {query.name} is a profile and {database.name} holds profiles too. "
                    "One side must be sequences."
                )
        if not scan and any(query.kind == "sequence" for query in queries):
            score_system(self.options)
        cutoff = self.options.cutoff
        if cutoff is None or self.options.cut_fallback or self.daemon_cutoffs:
            return
        if isinstance(database, ProfileDatabase):
            lacking = names_without(database, cutoff)
        elif any(query.kind == "sequence" for query in queries):
            raise OptionError(f"--{cutoff} needs profiles, but both sides are sequences. Drop it.")
        else:
            lacking = [query.name for query in queries if cutoff not in query.cutoffs]
        remedy = " Add --cut-fallback to use the ordinary thresholds for those."
        require_cutoffs(cutoff, lacking, remedy)

    @property
    def names_clades(self) -> bool:
        return self.options.taxa is not None or self.options.exclude_taxa is not None

    def resolved(self, targets: Targets) -> "Request":
        """With the options' clades as its subset, which is how a shard must get it."""
        if self.subset is not None or not self.names_clades:
            return self
        assert not isinstance(targets, Shard)
        clades = self._clades(targets)
        assert isinstance(targets, SequenceDatabase)
        return replace(self, subset=Subset.of_clades(targets, clades, self.member))

    def share_of(self, database: Database) -> float:
        """Roughly how much of the database is searched."""
        if not self.names_clades:
            return 1.0
        assert isinstance(database, SequenceDatabase) and database.taxonomy is not None
        return database.taxonomy.sequences_in(self._clades(database)) / len(database)

    def target_count(self, targets: Targets) -> int:
        """Of a `resolved` request. 0 for a streamed database, which a pass counts as it goes."""
        if self.subset is not None:
            return self.subset.count
        if is_streamed(targets):
            return 0
        if self.member is not None and not isinstance(targets, ProfileDatabase):
            return targets.member_sizes[self.member - 1]
        return targets.entries if isinstance(targets, Shard) else len(targets)

    def settings(self, targets: Targets) -> core.Settings:
        options, resolved = self.options, self.resolved(targets)
        per_source = options.per_source and not isinstance(targets, ProfileDatabase)
        first_hits = 0 if per_source else min(self.first_hits or 0, 2**32)
        numbers = {**options.numbers, "first_hits": first_hits}
        settings = core.Settings(numbers, resolved.target_count(targets))
        settings.per_source, settings.keeps_profiles = per_source, self.keeps_profiles
        settings.without_cutoff = _ORDINARY_THRESHOLDS
        if self.daemon_cutoffs and not options.cut_fallback:
            settings.without_cutoff = _SKIP if isinstance(targets, ProfileDatabase) else _ZERO_BITS
        # Hits of equal name and score rank by where their alignments start.
        settings.alignments = self.alignments or may_repeat_names(targets)
        settings.member_mask = 1 << (self.member - 1) if self.member else 0
        settings.ranges = _disjoint([(1, 2**32)] if self.ranges is None else self.ranges)
        if resolved.subset is not None:
            resolved.subset.restrict(settings)
        return settings

    def _clades(self, database: Database) -> "Clades":
        flag = "--taxa" if self.options.taxa is not None else "--exclude-taxa"
        if isinstance(database, ProfileDatabase):
            raise OptionError(f"{flag} chooses sequences, but {database.name} holds profiles.")
        if (taxonomy := database.taxonomy) is None:
            raise OptionError(
                f"{flag} needs a database with a taxonomy, and {database.name} has none. "
                "Build it with 'hmmhive db build --taxonomy'."
            )
        clades = taxonomy.clades(self.options.clades("taxa"), self.options.clades("exclude_taxa"))
        if not taxonomy.sequences_in(clades):
            raise OptionError(f"{database.name} has no sequence in the chosen clades. Widen them.")
        return clades


def require_cutoffs(cutoff: str, lacking: Sequence[str], remedy: str = "") -> None:
    if lacking:
        names = listed(lacking, 10)
        raise OptionError(f"--{cutoff}: no {cutoff[-2:].upper()} cutoffs in {names}.{remedy}")


def program_for(query: Query, database: Database) -> Program:
    return core.program_of(isinstance(database, ProfileDatabase), query.kind == "sequence")


@lru_cache(maxsize=16)
def score_system(options: SearchOptions) -> core.ScoreSystem:
    """What turns a sequence query into a profile."""
    try:
        name = options.mx if options.matrix_text is None else ""
        return core.ScoreSystem(options.numbers, name, options.matrix_text or "")
    except ValueError as error:
        raise OptionError(f"matrix {options.mxfile or options.mx}: {error}") from error


def _disjoint(ranges: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Sorted half-open ranges from 0, out of inclusive ranges from 1 that may overlap."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        begin, end = max(first, 1) - 1, min(last, 2**32)
        if begin >= end:
            continue
        if merged and begin <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((begin, end))
    return merged

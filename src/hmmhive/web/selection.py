"""Which of a result's hits a request is about. Pages, trees, groups and downloads all take this."""

import asyncio
from collections.abc import Sequence
from typing import Literal, cast

from pydantic import BaseModel, Field

from hmmhive.database import ProfileDatabase, SequenceDatabase
from hmmhive.database.access import require_intact
from hmmhive.engine.queries import Query, one_by_one, queries_at
from hmmhive.errors import HmmhiveError
from hmmhive.service import Served
from hmmhive.views.order import SortKey, Subset, from_ranges
from hmmhive.web import rounds
from hmmhive.web.jobs import Jobs
from hmmhive.web.listing import Listing
from hmmhive.web.parameters import RANGES
from hmmhive.web.refusal import Refusal
from hmmhive.web.runner import database_of
from hmmhive.web.scans import Proteins, Survey
from hmmhive.web.settings import MAX_FILTER_LENGTH
from hmmhive.web.store import Job

_ROUND_TO_ROUND = {"newly_included": "gained", "no_longer_included": "dropped"}


class HitFilter(BaseModel):
    filter: str = Field(
        "",
        max_length=MAX_FILTER_LENGTH,
        description="Words and quoted phrases that must all be in the name, accession, "
        "description or species. Commas part alternatives.",
    )
    only: Literal[Subset, "newly_included", "no_longer_included"] | None = None
    taxonomy_ids: list[int] = Field([], description="Hits in any of these clades.")
    taxon: list[str] = Field([], description="The same, by id or name.")
    architecture: str | None = Field(None, description="Accessions, with spaces between.")
    profiles: str | None = Field(None, description="Of architectures. By default the first.")
    ranks: str | None = Field(None, pattern=RANGES, description="From 0, as in `0-4,9`.")

    @property
    def narrows(self) -> bool:
        named = self.filter.strip() or self.only or self.taxonomy_ids or self.taxon
        return bool(named or self.architecture) or self.ranks is not None


class Selection(HitFilter):
    sort: SortKey = Field("rank", description="`rank` is HMMER's order, by E-value.")
    order: Literal["asc", "desc"] = "asc"


class Hits:
    """One finished result, as one client asks about it."""

    def __init__(self, jobs: Jobs, job: Job, listing: Listing, client: str) -> None:
        self.job, self.listing = job, listing
        self._jobs, self._client = jobs, client

    @classmethod
    async def of(cls, jobs: Jobs, job: Job, client: str, keep: bool = True) -> "Hits":
        return cls(jobs, job, await asyncio.to_thread(jobs.archive.listing, job, keep), client)

    async def passing(
        self, wanted: HitFilter, wait: float | None = 0
    ) -> tuple[Sequence[int], bool]:
        """Their ranks, and whether that is all of them: architectures may be yet to come."""
        keys, complete = None, True
        if wanted.architecture:
            survey = await self.architectures(wanted.profiles, wait)
            keys, complete = survey.keys[:], survey.complete
        return await asyncio.to_thread(self._passing, wanted, keys), complete

    async def in_order(self, ranks: Sequence[int], wanted: Selection) -> Sequence[int]:
        descending = wanted.order == "desc"
        return await asyncio.to_thread(self.listing.sorted, ranks, wanted.sort, descending)

    async def architectures(self, profiles: str | None, wait: float | None) -> Survey:
        """Of the hits, by rank."""
        self.require_sequences("architectures")
        job, listing, service = self.job, self.listing, self._jobs.service

        def proteins(ranks: range) -> list[Query]:
            database = cast(SequenceDatabase, database_of(job, service))
            positions = [listing.result[rank].position for rank in ranks]
            queries = list(one_by_one(queries_at(database, positions)))
            require_intact(database)
            return queries

        return await self._survey("hits", len(listing.result), proteins, profiles, wait)

    async def query_domains(self, profiles: str | None, wait: float) -> Survey:
        """Empty unless the query is a sequence."""
        job = self.job
        first = job.top if job.algo == "jackhmmer" else job.id
        query = await asyncio.to_thread(self._jobs.store.query, first)
        plain = Query("sequence", query.length, query.label, query.residues)
        return await self._survey("query", bool(query.residues), lambda _: [plain], profiles, wait)

    def require_sequences(self, view: str) -> None:
        if self.job.algo == "hmmscan":
            raise Refusal(409, "scan", f"a scan's hits are profiles, which have no {view}.")

    async def _survey(
        self, subject: str, total: int, proteins: Proteins, name: str | None, wait: float | None
    ) -> Survey:
        jobs, profiles = self._jobs, profile_database(self._jobs, name)
        key = (subject, profiles.database.checksum)
        survey = self.listing.surveys.setdefault(key, Survey(total))
        if not jobs.stopping:
            jobs.scans.start(survey, proteins, profiles, self._client, jobs.admitted(self._client))
        try:
            await survey.wait(wait)
        except HmmhiveError as error:
            raise Refusal(409, "no_architectures", str(error)) from error
        return survey

    def _passing(self, wanted: HitFilter, keys: list[str] | None) -> Sequence[int]:
        listing = self.listing
        ranks: Sequence[int] = range(len(listing.result))
        if wanted.ranks is not None:
            ranks = from_ranges(wanted.ranks, len(ranks))
        if keys is not None:
            key = " ".join((wanted.architecture or "").split())
            ranks = [rank for rank in ranks if rank < len(keys) and keys[rank] == key]
        if wanted.taxonomy_ids or wanted.taxon:
            ranks = _among(ranks, self._within([*wanted.taxonomy_ids, *wanted.taxon]))
        if wanted.only in _ROUND_TO_ROUND:
            before: rounds.Inclusion = {}
            if self.job.previous:
                before = self._jobs.archive.listing(
                    self._jobs.store.get(self.job.previous)
                ).inclusion
            changes = rounds.changes(before, listing.inclusion)
            ranks = _among(ranks, getattr(changes, _ROUND_TO_ROUND[wanted.only]))
            return listing.having(ranks, wanted.filter, None)
        return listing.having(ranks, wanted.filter, cast(Subset | None, wanted.only))

    def _within(self, taxa: list[int | str]) -> list[int]:
        self.require_sequences("taxonomy")
        try:
            return self.listing.taxa.within(taxa)
        except HmmhiveError as error:
            raise Refusal(422, "invalid_input", str(error), ("query", "taxonomy_ids")) from error


def profile_database(jobs: Jobs, name: str | None) -> Served:
    candidates = [jobs.service.find(name)] if name else list(jobs.service.served.values())
    for served in candidates:
        if served and isinstance(served.database, ProfileDatabase):
            return served
    which = f" named {name!r}" if name else ", which architectures need"
    raise Refusal(404, "no_profiles", f"this server has no database of profiles{which}.")


def _among(ranks: Sequence[int], others: list[int]) -> list[int]:
    return list(filter(set(others).__contains__, ranks))

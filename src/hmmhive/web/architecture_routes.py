"""Domain architectures of a result's hits and of its query. EBI's routes count included hits."""

import asyncio
import math
import zlib
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from typing_extensions import TypedDict

from hmmhive.database import Database
from hmmhive.formats.labels import as_text, label_of, split_label
from hmmhive.views.architectures import (
    NO_DOMAIN,
    Architecture,
    PlacedDomain,
    architecture_of,
    grouped,
    key_of,
)
from hmmhive.web import schema
from hmmhive.web.context import (
    AllJobs,
    AwaitedJob,
    Client,
    Wait,
    heavy,
    last_round,
    require_one_result,
)
from hmmhive.web.jobs import Jobs
from hmmhive.web.listing import Listing
from hmmhive.web.refusal import Refusal
from hmmhive.web.selection import HitFilter, Hits, profile_database
from hmmhive.web.settings import MAX_PAGE_SIZE
from hmmhive.web.store import Job

router = APIRouter(prefix="/architecture", tags=["architecture"])

_COLOURS = ("#1f7f8d", "#7556b8", "#c2491f", "#2f6fc0", "#4b7f22", "#b83a78", "#8a6a1c", "#586779")


class Region(TypedDict):
    """`start` and `end` are the envelope's. An end is jagged where the profile goes further."""

    text: str
    type: str
    color: str
    display: bool
    href: str
    clan: str
    start_style: str
    end_style: str
    start: int
    end: int
    ali_start: int
    ali_end: int
    model_start: int
    model_end: int
    model_length: int
    metadata: dict[str, Any]


class Annotation(TypedDict):
    length: int
    regions: list[Region]


class Graphics(Annotation):
    """`hits` says where the query's included domains lie on the protein and on the query."""

    hits: list[dict[str, int]]


class Drawn(TypedDict):
    """One protein's architecture. `score` is the sum of its domains' bits."""

    names: str
    accessions: str
    score: int
    graphics: Graphics
    sequence_accession: str | None
    sequence_external_link: None


class Group(TypedDict):
    count: int
    architecture: Drawn


class Groups(TypedDict):
    """`scanned` of the result's `total` hits have their architecture so far."""

    status: schema.State
    architectures: list[Group] | None
    page_count: int | None
    group_count: int | None
    scanned: int
    total: int


class Members(TypedDict):
    status: schema.State
    architectures: list[Drawn] | None
    page_count: int | None


class Annotations(TypedDict):
    status: schema.State
    annotations: list[Annotation] | None


class Grouping(HitFilter):
    page: int = Field(1, ge=1)
    page_size: int = Field(50, ge=1, le=MAX_PAGE_SIZE)
    all_hits: bool = Field(False, description="Also those that are not included.")
    partial: bool = Field(False, description="While it is STARTED, take what is found so far.")

    @property
    def shown(self) -> slice:
        return slice((self.page - 1) * self.page_size, self.page * self.page_size)


@router.get("/name/{accessions}")
async def get_architecture(accessions: str, jobs: AllJobs, profiles: str | None = None) -> Drawn:
    """The names that go with accessions, and the whole profiles drawn end to end."""
    served = profile_database(jobs, profiles)
    domains = await heavy(_end_to_end, served.database, accessions.split())
    return _drawn(domains, domains[-1].end if domains else 0, None, [])


@router.get("/{id}")
async def get_architectures(
    job: AwaitedJob, jobs: AllJobs, wanted: Annotated[Grouping, Query()], wait: Wait, client: Client
) -> Groups:
    """The hits by their order of domains, largest group first. Asking starts the scan."""
    job = _one_result(job, jobs)
    reply = Groups(
        status=jobs.state(job),
        architectures=None,
        page_count=None,
        group_count=None,
        scanned=0,
        total=job.summary.get("hits", 0),
    )
    if job.status != "SUCCESS":
        return reply
    found = await Hits.of(jobs, job, client)
    survey = await found.architectures(wanted.profiles, wait)
    reply["scanned"] = scanned = len(survey.keys)
    reply["status"] = "SUCCESS" if survey.complete else "STARTED"
    if survey.complete or wanted.partial:
        ranks, _ = await found.passing(_counted(wanted))
        groups = await asyncio.to_thread(grouped, survey.keys, (r for r in ranks if r < scanned))
        reply["group_count"] = len(groups)
        reply["page_count"] = math.ceil(len(groups) / wanted.page_size)
        reply["architectures"] = await heavy(
            lambda: [
                Group(count=len(own), architecture=_of_hit(found.listing, own[0], survey.found))
                for _, own in groups[wanted.shown]
            ]
        )
    return reply


@router.get("/{id}/annotations")
async def get_annotations(
    job: AwaitedJob, jobs: AllJobs, wait: Wait, client: Client, profiles: str | None = None
) -> Annotations:
    """The query's own domains. The list is empty if the query is not a sequence."""
    if (job := _one_result(job, jobs)).status != "SUCCESS":
        return Annotations(status=jobs.state(job), annotations=None)
    found = await Hits.of(jobs, job, client)
    if job.algo == "hmmscan":
        own = [await heavy(architecture_of, found.listing.result)]
    elif (survey := await found.query_domains(profiles, wait)).complete:
        own = survey.found
    else:
        return Annotations(status="STARTED", annotations=None)
    annotations = [Annotation(length=job.length, regions=list(map(_region, each))) for each in own]
    return Annotations(status="SUCCESS", annotations=annotations)


@router.get("/{id}/{accessions}")
async def get_members(
    job: AwaitedJob,
    accessions: str,
    jobs: AllJobs,
    wanted: Annotated[Grouping, Query()],
    wait: Wait,
    client: Client,
) -> Members:
    """The hits of one group, in rank order."""
    if (job := _one_result(job, jobs)).status != "SUCCESS":
        return Members(status=jobs.state(job), architectures=None, page_count=None)
    found = await Hits.of(jobs, job, client)
    survey = await found.architectures(wanted.profiles, wait)
    ranks, complete = await found.passing(_counted(wanted, architecture=accessions))
    if not (complete or wanted.partial):
        return Members(status="STARTED", architectures=None, page_count=None)
    return Members(
        status="SUCCESS" if complete else "STARTED",
        architectures=await heavy(
            lambda: [_of_hit(found.listing, rank, survey.found) for rank in ranks[wanted.shown]]
        ),
        page_count=math.ceil(len(ranks) / wanted.page_size),
    )


def _one_result(job: Job, jobs: Jobs) -> Job:
    require_one_result(job := last_round(job, jobs))
    return job


def _counted(wanted: Grouping, **changes: str) -> HitFilter:
    only = wanted.only or (None if wanted.all_hits else "included")
    return wanted.model_copy(update={"only": only, **changes})


def _of_hit(listing: Listing, rank: int, architectures: list[Architecture]) -> Drawn:
    hit = listing.result[rank]
    matches = [
        {
            "tstart": aligned.sequence_from,
            "tend": aligned.sequence_to,
            "qstart": aligned.profile_from,
            "qend": aligned.profile_to,
        }
        for aligned in (domain.alignment for domain in hit.domains if domain.included)
    ]
    length = hit.best_domain.alignment.sequence_length
    return _drawn(architectures[rank], length, hit.accession or hit.name, matches)


def _drawn(
    domains: Architecture, length: int, protein: str | None, matches: list[dict[str, int]]
) -> Drawn:
    return Drawn(
        names=" ".join(domain.name for domain in domains),
        accessions=key_of(domains),
        score=max(0, round(sum(domain.score for domain in domains))),
        graphics=Graphics(length=length, regions=list(map(_region, domains)), hits=matches),
        sequence_accession=protein,
        sequence_external_link=None,
    )


def _region(domain: PlacedDomain) -> Region:
    return Region(
        text=domain.name,
        type="pfam",
        color=_COLOURS[zlib.crc32(domain.family.encode()) % len(_COLOURS)],
        display=True,
        href="",
        clan="",
        start_style="curved" if domain.profile_from == 1 else "jagged",
        end_style="curved" if domain.profile_to == domain.profile_length else "jagged",
        start=domain.start,
        end=domain.end,
        ali_start=domain.sequence_from,
        ali_end=domain.sequence_to,
        model_start=domain.profile_from,
        model_end=domain.profile_to,
        model_length=domain.profile_length,
        metadata={
            "identifier": domain.name,
            "accession": domain.family,
            "description": domain.description,
            "score_name": "e-value",
            "score": domain.ievalue,
            "bitscore": domain.score,
        },
    )


def _end_to_end(database: Database, families: list[str]) -> Architecture:
    domains: list[PlacedDomain] = []
    for family in [] if families == [NO_DOMAIN] else families:
        if not (positions := database.positions_of(family)):
            raise Refusal(404, "no_family", f"no profile has the name or accession {family!r}.")
        hmm: Any = database[positions[0]]
        name, accession, description = map(as_text, split_label(label_of(hmm)))
        start = domains[-1].end if domains else 0
        span, nodes = (start + 1, start + hmm.M), (1, hmm.M, hmm.M)
        domains.append(
            PlacedDomain(name, accession, description, *span, *span, *nodes, 0, 0, True, 0, 0)
        )
    return tuple(domains)

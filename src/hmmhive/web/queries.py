"""The queries of a job that has several: their list, its filter and its table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from hmmhive.engine.results import Result
from hmmhive.output.tables import Columns
from hmmhive.views.architectures import architecture_of, in_short
from hmmhive.views.order import matcher
from hmmhive.web import schema
from hmmhive.web.archive import Archive
from hmmhive.web.settings import MAX_FILTER_LENGTH
from hmmhive.web.store import Job

_TEXT, _WHOLE, _EVALUE = (str, str), (int, str), (float, "{:.2g}".format)
COLUMNS: Columns = {
    "query": _TEXT,
    **dict.fromkeys(("query_position", "length"), _WHOLE),
    "status": _TEXT,
    **dict.fromkeys(("hits", "included"), _WHOLE),
    "best_hit": _TEXT,
    "best_evalue": _EVALUE,
    **dict.fromkeys(("architecture", "accessions", "error"), _TEXT),
}
_STATUS = {"SUCCESS": "done", "FAILURE": "failed", "REVOKED": "cancelled", "PENDING": "unfinished"}


class QueryFilter(BaseModel):
    query_filter: str = Field(
        "", max_length=MAX_FILTER_LENGTH, description="As `filter`, on queries and what they hit."
    )
    family: str = Field(
        "", description="Queries with an included domain of this name or accession."
    )
    outcome: Literal["included", "none_included", "no_hits", "unfinished"] | None = None

    @property
    def narrows_queries(self) -> bool:
        return bool(self.query_filter.strip() or self.family or self.outcome)


def summary(result: Result) -> dict[str, Any]:
    """What a job keeps of its result, so that a list of queries need not read them all."""
    found: dict[str, Any] = {"hits": len(result), "included": result.statistics.included}
    if len(result):
        found.update(best_hit=result[0].name, best_evalue=result[0].evalue)
    if result.program == "hmmscan":
        placed = (hit for hit in result if any(domain.included for domain in hit.domains))
        found["families"] = {hit.name: hit.accession for hit in placed}
        found["architecture"] = in_short(architecture_of(result))
    return found


def chosen(archive: Archive, top: Job, wanted: QueryFilter) -> list[Job]:
    """This blocks."""
    matches = matcher(wanted.query_filter)

    def is_wanted(job: Job) -> bool:
        families, done = job.summary.get("families", {}), job.status == "SUCCESS"
        words = [*families, *families.values()]
        outcomes = {
            "included": job.summary.get("included"),
            "none_included": done and not job.summary["included"],
            "no_hits": done and not job.summary["hits"],
            "unfinished": not done,
        }
        return bool(
            (not wanted.outcome or outcomes[wanted.outcome])
            and (not wanted.family or any(wanted.family in (w, w.split(".")[0]) for w in words))
            and matches(" ".join([job.name, job.summary.get("best_hit", ""), *words]).casefold())
        )

    children = (_with_families(archive, job) for job in archive.store.children(top.id))
    return list(filter(is_wanted, children))


def listing(job: Job, status: schema.State) -> schema.QueryListing:
    return schema.QueryListing(
        id=job.id,
        query_name=job.name,
        status=status,
        query_length=job.length,
        number_of_hits=job.summary.get("hits"),
        best_hit=job.summary.get("best_hit"),
        best_evalue=job.summary.get("best_evalue"),
        number=job.number,
        number_of_included=job.summary.get("included"),
        architecture=job.summary.get("architecture"),
        families=job.summary.get("families", {}),
        error=job.error,
    )


def rows(jobs: list[Job]) -> Iterator[dict[str, Any]]:
    for job in jobs:
        yield job.summary | {
            "query": job.name,
            "query_position": job.number,
            "length": job.length,
            "status": _STATUS[job.status],
            "accessions": " ".join(filter(None, job.summary.get("families", {}).values())),
            "error": job.error,
        }


def _with_families(archive: Archive, job: Job) -> Job:
    """Release 0.1.0 kept none."""
    if job.algo == "hmmscan" and job.summary.get("hits") and "families" not in job.summary:
        return replace(job, summary=job.summary | summary(archive.result(job)))
    return job

"""Taxa, and who has a result's hits. EBI's tree and graph count the included hits."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from json.encoder import encode_basestring_ascii as quoted
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from typing_extensions import TypedDict

from hmmhive.database import SequenceDatabase
from hmmhive.database.taxonomy import Taxon, Taxonomy
from hmmhive.views.taxonomy import Clade
from hmmhive.web import schema
from hmmhive.web.context import (
    AllJobs,
    AwaitedJob,
    Client,
    TheJob,
    heavy,
    last_round,
    named_database,
    require_one_result,
    require_success,
)
from hmmhive.web.jobs import Jobs
from hmmhive.web.listing import Listing
from hmmhive.web.refusal import Refusal
from hmmhive.web.selection import HitFilter, Hits
from hmmhive.web.store import Job

router = APIRouter(tags=["taxonomy"])

_BINS = 30
_ZERO_EVALUE = 1000.0  # its strength, beyond that of the least double
# EBI's categories and colours. A hit that is in none of them is unclassified.
_KINGDOMS = {
    2: ("Bacteria", "#b65417"),
    2157: ("Archaea", "#3b6fb6"),
    2759: ("Eukaryota", "#f4c61f"),
    10239: ("Viruses", "#d41645"),
    12908: ("Unclassified Sequences", "#a9abaa"),
    28384: ("Other Sequences", "#373a36"),
}
_UNCLASSIFIED = 12908


class TaxonInfo(TypedDict):
    """`lft` and `rgt` enclose those of its descendants. `sequences` counts the whole clade."""

    id: int
    name: str
    rank: str
    lft: int
    rgt: int
    depth: int
    parent_name: str | None
    sequences: int


class Node(TypedDict):
    """`hitdist` has 30 equal bins of -ln E, from the clade's weakest hit to its best."""

    id: int
    name: str
    rank: str
    hitcount: int
    hitdist: list[int] | None
    children: "list[Node] | None"


class Tree(TypedDict):
    status: schema.State
    tree: Node | None


class Graph(TypedDict):
    """`data` has a row for each label, with a count for each category."""

    data: list[list[int]]
    labels: list[str]
    categories: list[str]
    colors: list[str]


class Distribution(TypedDict):
    status: schema.State
    graph: Graph | None


@router.get("/taxonomy/search")
async def search_taxa(
    q: Annotated[str, Query(max_length=200)], database: str, jobs: AllJobs
) -> list[TaxonInfo]:
    """Up to 20 taxa that have sequences in the database, by id or by the start of a word."""
    found = _taxonomies(jobs, database)
    return await heavy(lambda: [_info(t, taxon) for t in found for taxon in t.search(q)])


@router.get("/taxonomy/{taxon}")
async def get_taxon(taxon: int, jobs: AllJobs, database: str | None = None) -> TaxonInfo:
    """By default from the first database that knows it."""
    for taxonomy in _taxonomies(jobs, database):
        if found := taxonomy.get(taxon):
            return _info(taxonomy, found)
    raise Refusal(404, "no_taxon", f"no taxonomy here has taxon {taxon}.")


@router.get("/taxonomy/{id}/tree", response_model=Tree)
async def get_tree(
    job: AwaitedJob, jobs: AllJobs, wanted: Annotated[HitFilter, Query()], client: Client
) -> Any:
    if (job := last_round(job, jobs)).status != "SUCCESS":
        return Tree(status=jobs.state(job), tree=None)
    listing, ranks = await _passing(jobs, job, _by_default_included(wanted), client)
    return await heavy(_tree, listing, ranks, True)


@router.get("/result/{id}/taxa", response_model=Tree)
async def get_taxa(
    job: TheJob, jobs: AllJobs, wanted: Annotated[HitFilter, Query()], client: Client
) -> Response:
    """The page's tree: of all hits that pass the filters, and without `hitdist`."""
    require_success(job)
    return await heavy(_tree, *await _passing(jobs, job, wanted, client), False)


@router.get("/taxonomy/{id}/distribution")
async def get_distribution(
    job: AwaitedJob, jobs: AllJobs, wanted: Annotated[HitFilter, Query()], client: Client
) -> Distribution:
    if (job := last_round(job, jobs)).status != "SUCCESS":
        return Distribution(status=jobs.state(job), graph=None)
    found = await _passing(jobs, job, _by_default_included(wanted), client)
    return Distribution(status="SUCCESS", graph=await heavy(_graph, *found))


def _taxonomies(jobs: Jobs, name: str | None) -> list[Taxonomy]:
    databases = [named_database(jobs, name)] if name else jobs.service.databases.values()
    held = (each.taxonomy for each in databases if isinstance(each, SequenceDatabase))
    return [taxonomy for taxonomy in held if taxonomy is not None]


def _info(taxonomy: Taxonomy, taxon: Taxon) -> TaxonInfo:
    lineage = taxonomy.lineage(taxon.id)
    ((node, end),) = taxonomy.clades([str(taxon.id)])
    left = 2 * node - len(lineage)
    return TaxonInfo(
        id=taxon.id,
        name=taxon.name,
        rank=taxon.rank,
        lft=left,
        rgt=left + 2 * (end - node) - 1,
        depth=len(lineage),
        parent_name=lineage[-2].name if lineage[1:] else None,
        sequences=taxon.sequences,
    )


def _by_default_included(wanted: HitFilter) -> HitFilter:
    return wanted.model_copy(update={"only": wanted.only or "included"})


async def _passing(
    jobs: Jobs, job: Job, wanted: HitFilter, client: str
) -> tuple[Listing, Sequence[int]]:
    require_one_result(job)
    found = await Hits.of(jobs, job, client)
    found.require_sequences("taxonomy")
    ranks, _ = await found.passing(wanted)
    return found.listing, ranks


def _strengths(listing: Listing) -> list[float]:
    return [-math.log(evalue) if evalue else _ZERO_EVALUE for evalue in listing.evalues]


def _scale(values: Sequence[float]) -> tuple[float, float]:
    """Where the first bin starts, and the width of each."""
    low, high = min(values, default=0.5), max(values, default=0.5)
    return (low, (high - low) / _BINS) if high > low else (low - 0.5, 1 / _BINS)


def _histogram(values: Iterable[float], low: float, width: float) -> list[int]:
    counts = [0] * (_BINS + 1)
    for value in values:
        counts[int((value - low) / width)] += 1
    return [*counts[:-2], counts[-2] + counts[-1]]  # the last bin has its upper edge too


def _tree(listing: Listing, ranks: Sequence[int], with_bins: bool) -> Response:
    """A `Tree`, written as text: tens of thousands of nodes would take seconds as objects."""
    strengths = _strengths(listing) if with_bins else []
    parts = ['{"status":"SUCCESS","tree":']

    @cache
    def of_equals(hits: int) -> str:
        return str(_histogram([0.0] * hits, *_scale([0.0])))

    def hitdist(clade: Clade) -> str:
        values = [strengths[rank] for rank in clade.ranks]
        if len(set(values)) < 2:
            return of_equals(len(values))
        return str(_histogram(values, *_scale(values)))

    def write(clade: Clade, name: str, bins: str | None) -> None:
        hits = len(clade.ranks)
        bins = (bins or hitdist(clade)) if with_bins else "null"
        parts.append(
            f'{{"id":{clade.id},"name":{quoted(name)},"rank":{quoted(clade.rank)},'
            f'"hitcount":{hits},"hitdist":{bins},"children":{"[" if clade.children else "null}"}'
        )
        for child in clade.children:
            write(child, child.name, bins if len(child.ranks) == hits else None)
            parts.append("]}" if child is clade.children[-1] else ",")

    write(listing.taxa.tree(ranks), "All", None)
    return Response("".join(parts) + "}", media_type="application/json")


def _graph(listing: Listing, ranks: Sequence[int]) -> Graph:
    column = dict.fromkeys(ranks, _UNCLASSIFIED)
    by_name = {name.casefold(): taxon for taxon, (name, _) in _KINGDOMS.items()}
    clades = [listing.taxa.tree(ranks)]
    while clades:  # by name, since GTDB has its own ids
        clade = clades.pop()
        if kingdom := by_name.get(clade.name.casefold()):
            column.update(dict.fromkeys(clade.ranks, kingdom))
        else:
            clades += clade.children
    strengths = _strengths(listing)
    low, width = _scale([strengths[rank] for rank in column])
    counts = [
        _histogram((strengths[rank] for rank in column if column[rank] == taxon), low, width)
        for taxon in _KINGDOMS
    ]
    edges = [f"{math.exp(-low - i * width):.2g}" for i in range(_BINS + 1)]
    return Graph(
        data=list(map(list, zip(*counts, strict=True))),
        labels=[f"{edges[i + 1]} < e-value ≤ {edges[i]}" for i in range(_BINS)],
        categories=[name for name, _ in _KINGDOMS.values()],
        colors=[colour for _, colour in _KINGDOMS.values()],
    )

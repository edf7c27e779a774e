"""The filters of `Refinement` on BLAST's records. The query is the profile, as in phmmer."""

import dataclasses

from hmmhive.batch.blast.records import BlastHit, BlastMatch, BlastRecord
from hmmhive.engine.overlaps import Span, without_overlaps
from hmmhive.engine.refinement import Refinement


def coverages(record: BlastRecord, hit: BlastHit, match: BlastMatch) -> tuple[float, float]:
    """The fractions of the query and of the subject that a match spans."""
    return (
        (abs(match.query_end - match.query_start) + 1) / record.query_length,
        (abs(match.subject_end - match.subject_start) + 1) / hit.subject_length,
    )


def _passes(record: BlastRecord, hit: BlastHit, refinement: Refinement) -> bool:
    itself = (hit.name, hit.subject_length) == (record.query_name, record.query_length)
    return not (
        (refinement.no_self and itself)
        or (refinement.E is not None and hit.total_expect > refinement.E)
        or (refinement.T is not None and max(match.score for match in hit) < refinement.T)
    )


def refine_record(record: BlastRecord, refinement: Refinement) -> BlastRecord:
    if not refinement:
        return record
    least = (refinement.min_profile_coverage or 0, refinement.min_sequence_coverage or 0)
    places = [
        (number, match)
        for number, hit in enumerate(record)
        if _passes(record, hit, refinement)
        for match in hit
        if all(c >= m for c, m in zip(coverages(record, hit, match), least, strict=True))
    ]
    if refinement.resolve_overlaps:
        ends = [sorted((match.query_start, match.query_end)) for _, match in places]
        spans = [Span(a, b, match.score) for (a, b), (_, match) in zip(ends, places, strict=True)]
        places = [places[i] for i in without_overlaps(spans, refinement.overlap or 0)]
    kept: dict[int, list[BlastMatch]] = {}
    for number, match in places:
        kept.setdefault(number, []).append(match)
    hits = [dataclasses.replace(record[number], matches=kept[number]) for number in kept]
    if refinement.best and hits:
        hits = [min(hits, key=lambda hit: hit.total_expect)]  # as BLAST ranks them
    first = hits[: refinement.max_hits]
    return dataclasses.replace(record, hits=first, capped=record.capped or len(first) < len(hits))

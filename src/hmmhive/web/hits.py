"""HMMER's serialized hits as EBI's JSON, which names nearly every field of the records."""

from collections.abc import Container, Iterator
from typing import Any, cast

from hmmhive.engine.hits import ALIGNMENT, DOMAIN, HIT, INCLUDED, REPORTED, evalue
from hmmhive.engine.results import Result
from hmmhive.formats.labels import as_text
from hmmhive.web import schema
from hmmhive.web.store import Job

NEW, DROPPED = 4, 8

# The fields of each record after its size, in stored order.
_HIT_FIELDS = (
    "window_length", "sortkey", "score", "pre_score", "sum_score", "lnP", "pre_lnP", "sum_lnP",
    "nexpected", "nregions", "nclustered", "noverlaps", "nenvelopes", "ndom", "flags",
    "nreported", "nincluded", "best_domain", "seqidx", "subseq_start",
)  # fmt: skip
_DOMAIN_FIELDS = (
    "ienv", "jenv", "iali", "jali", "iorf", "jorf", "envsc", "domcorrection", "dombias", "oasc",
    "bitscore", "lnP", "is_reported", "is_included", "scores_per_pos_length",
)  # fmt: skip
_ALIGNMENT_FIELDS = ("n", "hmmfrom", "hmmto", "m", "sqfrom", "sqto", "l")
# An alignment's strings, with the presence bits of those that are optional.
_STRINGS = {
    "rfline": 1, "mmline": 2, "csline": 4, "model": 0, "mline": 0, "aseq": 16, "ntseq": 32,
    "ppline": 8, "hmmname": 0, "hmmacc": 0, "hmmdesc": 0, "sqname": 0, "sqacc": 0, "sqdesc": 0,
}  # fmt: skip
_FLAGS = {"is_included": INCLUDED, "is_reported": REPORTED, "is_new": NEW, "is_dropped": DROPPED}
_COUNT, _STATE = (_HIT_FIELDS.index(name) + 1 for name in ("ndom", "flags"))

DomainKey = tuple[int, int, int]  # the hit's seqidx, and the envelope


def flags_of(result: Result) -> list[int]:
    offsets = memoryview(result._offsets).cast("Q")
    return [HIT.unpack_from(result._records, offset)[_STATE] for offset in offsets]


def domain_spans(result: Result, index: int) -> Iterator[tuple[schema.Span, bool]]:
    """Where each reported domain of a hit lies on the query, and whether it is included."""
    for domain, _, alignment in _domain_records(result, index):
        *_, reported, included, _ = domain
        _, _, hmm_from, hmm_to, _, seq_from, seq_to, _, _ = alignment
        if reported:
            span = (seq_from, seq_to) if result.program == "hmmscan" else (hmm_from, hmm_to)
            yield span, bool(included)


def hit_json(result: Result, index: int) -> schema.Hit:
    hit = result[index]
    values = HIT.unpack_from(result._records, memoryview(result._offsets).cast("Q")[index])
    fields = dict(zip(_HIT_FIELDS, values[1:-1], strict=True))
    flags = fields.pop("flags")
    fields.update(
        {name: bool(flags & bit) for name, bit in _FLAGS.items()},
        index=index,
        seqidx=hit.position + 1,
        name=f"{hit.position + 1:09}",
        acc=hit.accession or None,
        evalue=hit.evalue,
        bias=hit.bias,
        metadata=schema.Metadata(
            accession=hit.accession or hit.name, identifier=hit.name, description=hit.description
        ),
        domains=None,
        query_spans=[span for span, _ in domain_spans(result, index)],
    )
    return cast(schema.Hit, fields)


def domains_json(
    result: Result, index: int, outcompeted: Container[DomainKey]
) -> list[schema.Domain]:
    """Every domain of a hit, reported or not, in sequence order."""
    domains, seqidx = [], result[index].position + 1
    for values, offset, _ in _domain_records(result, index):
        fields = dict(zip(_DOMAIN_FIELDS, values[1:], strict=True))
        beaten = (seqidx, fields["ienv"], fields["jenv"]) in outcompeted
        fields.update(
            ievalue=evalue(fields["lnP"], result.statistics.Z),
            cevalue=evalue(fields["lnP"], result.statistics.domZ),
            is_reported=bool(fields["is_reported"]),
            is_included=bool(fields["is_included"]),
            significant=bool(fields["is_included"]),
            outcompeted=beaten,
            display=not beaten,
            alignment_display=_alignment_json(result._records, offset),
            scores_per_pos=[],
            uniq=1,
            segments=None,
            predicted_active_sites=None,
        )
        domains.append(cast(schema.Domain, fields))
    return domains


def stats_json(job: Job, result: Result) -> schema.Stats:
    pipeline, statistics = result._pipeline(), result.statistics
    return schema.Stats(
        id=job.id,
        algo=job.algo,
        database=job.database,
        elapsed=statistics.elapsed,
        user=0.0,
        sys=0.0,
        Z=statistics.Z,
        domZ=statistics.domZ,
        Z_setby=int(pipeline["Z_setby"]),
        domZ_setby=int(pipeline["domZ_setby"]),
        nmodels=int(pipeline["nmodels"]),
        nseqs=int(pipeline["nseqs"]),
        n_past_msv=statistics.past_msv,
        n_past_bias=statistics.past_bias,
        n_past_vit=statistics.past_viterbi,
        n_past_fwd=statistics.past_forward,
        nhits=len(result),
        nreported=len(result),
        nincluded=statistics.included,
        ngained=job.summary.get("gained"),
        nlost=job.summary.get("lost"),
        ndropped=job.summary.get("dropped"),
        first_gained_index=job.summary.get("first_gained_index"),
        capped=result.capped,
    )


def _domain_records(
    result: Result, index: int
) -> Iterator[tuple[tuple[Any, ...], int, tuple[Any, ...]]]:
    """Each domain's values, then the offset and the values of its alignment."""
    records, offset = result._records, memoryview(result._offsets).cast("Q")[index]
    hit = HIT.unpack_from(records, offset)
    offset += hit[0]
    for _ in range(hit[_COUNT]):
        domain = DOMAIN.unpack_from(records, offset)
        offset += domain[0]
        alignment = ALIGNMENT.unpack_from(records, offset)
        yield domain, offset, alignment
        offset += alignment[0]


def _alignment_json(records: bytes, offset: int) -> schema.AlignmentDisplay:
    size, *numbers, present = ALIGNMENT.unpack_from(records, offset)
    strings = map(as_text, records[offset + ALIGNMENT.size : offset + size].split(b"\0"))
    fields: dict[str, Any] = dict(zip(_ALIGNMENT_FIELDS, numbers, strict=True))
    for name, bit in _STRINGS.items():
        fields[name] = next(strings) if not bit or present & bit else None
    shorter = 1 + min(fields["hmmto"] - fields["hmmfrom"], fields["sqto"] - fields["sqfrom"])
    similar = len(fields["mline"].replace(" ", ""))
    identical = similar - fields["mline"].count("+")
    fields["identity"] = (identical / shorter, identical)
    fields["similarity"] = (similar / shorter, similar)
    return cast(schema.AlignmentDisplay, fields)

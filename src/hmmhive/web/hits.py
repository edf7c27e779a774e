"""HMMER's serialized hits as EBI's JSON, which names nearly every field of the records."""

from collections.abc import Container, Iterator
from typing import Any, cast

from hmmhive.engine import records
from hmmhive.engine.hits import evalue
from hmmhive.engine.records import ALIGNMENT, DROPPED, HIT, INCLUDED, NEW, REPORTED
from hmmhive.engine.results import Result
from hmmhive.formats.labels import as_text
from hmmhive.web import schema
from hmmhive.web.store import Job

_FLAGS = {"is_included": INCLUDED, "is_reported": REPORTED, "is_new": NEW, "is_dropped": DROPPED}

DomainKey = tuple[int, int, int]  # the hit's seqidx, and the envelope


def domain_spans(result: Result, index: int) -> Iterator[tuple[schema.Span, bool]]:
    """Where each reported domain of a hit lies on the query, and whether it is included."""
    for _, domain, _, a in records.domains(result._records, result._starts[index]):
        if domain.is_reported:
            span = (a.sqfrom, a.sqto) if result.program == "hmmscan" else (a.hmmfrom, a.hmmto)
            yield span, bool(domain.is_included)


def hit_json(result: Result, index: int, organism: tuple[int, str]) -> schema.Hit:
    hit, spans = result[index], list(domain_spans(result, index))
    fields = _fields(HIT.read(result._records, result._starts[index]))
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
            accession=hit.accession or hit.name,
            identifier=hit.name,
            description=hit.description,
            taxonomy_id=organism[0] or None,
            species=organism[1] or None,
        ),
        domains=None,
        query_spans=[span for span, _ in spans],
        query_spans_included=[included for _, included in spans],
    )
    return cast(schema.Hit, fields)


def domains_json(
    result: Result, index: int, outcompeted: Container[DomainKey]
) -> list[schema.Domain]:
    """Every domain of a hit, reported or not, in sequence order."""
    domains, seqidx = [], result[index].position + 1
    Z, domZ, _ = result._place(result._starts[index])
    for _, domain, offset, alignment in records.domains(result._records, result._starts[index]):
        fields = _fields(domain)
        beaten = (seqidx, fields["ienv"], fields["jenv"]) in outcompeted
        fields.update(
            ievalue=evalue(fields["lnP"], Z),
            cevalue=evalue(fields["lnP"], domZ),
            is_reported=bool(fields["is_reported"]),
            is_included=bool(fields["is_included"]),
            significant=bool(fields["is_included"]),
            outcompeted=beaten,
            display=not beaten,
            alignment_display=_alignment_json(result._records, offset, alignment),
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


def _fields(record: Any) -> dict[str, Any]:
    return {name: v for name, v in record._asdict().items() if name not in ("size", "present")}


def _alignment_json(data: bytes, offset: int, alignment: Any) -> schema.AlignmentDisplay:
    fields: dict[str, Any] = _fields(alignment) | dict.fromkeys(records.ALIGNMENT_STRINGS)
    fields |= {name: as_text(s) for name, s in ALIGNMENT.strings(data, offset, alignment).items()}
    for name, unequal in (("identity", " +"), ("similarity", " ")):
        fields[name] = records.ebi_identity(fields["mline"], alignment, unequal)
        fields[f"column_{name}"] = records.identity(fields["mline"], unequal)
    return cast(schema.AlignmentDisplay, fields)

"""Give the hits in each file of a database the E-values that it would get alone.

A file's search spaces are its size (Z) and the number of its reported hits (domZ). The core
searches as if both were 1, which admits whatever any file could report, so judging by the true
ones only ever takes a hit or a domain away.
"""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from hmmhive.engine.options import SearchOptions
from hmmhive.engine.records import DOMAIN, HIT, INCLUDED, domains, joined
from hmmhive.engine.results import Result


def judged_per_source(result: Result) -> Result:
    options, sources, whole = result.options, result.sources, result.statistics.targets
    sizes: dict[int, float] = {}
    reported: list[tuple[int, bytes]] = []
    own_cutoffs = options.cutoff in result.query.cutoffs

    def admits(level: str, log_pvalue: float, space: float) -> bool:
        return own_cutoffs or _admits(options, level, log_pvalue, space)

    for index in range(len(result)):
        hit = HIT.read(record := result._record(index))
        start, end = sources.span(hit.seqidx, whole)
        sizes[start] = options.Z or end - start
        if admits("", hit.lnP, sizes[start]):
            reported.append((start, record))
    counts = Counter(start for start, _ in reported)
    spaces = {start: (sizes[start], options.domZ or count) for start, count in counts.items()}
    hits, included_hits = [], 0
    for start, record in reported:
        (Z, domZ), hit, edited = spaces[start], HIT.read(record), bytearray(record)
        included = bool(hit.flags & INCLUDED) and admits("inc", hit.lnP, Z)
        shown = kept = 0
        for offset, domain, _, _ in domains(record):
            show = domain.is_reported and admits("dom", domain.lnP, domZ)
            keep = included and domain.is_included and admits("incdom", domain.lnP, domZ)
            DOMAIN.edit(edited, offset, is_reported=show, is_included=keep)
            shown, kept = shown + show, kept + keep
        flags = hit.flags if included else hit.flags & ~INCLUDED
        HIT.edit(edited, 0, flags=flags, nreported=shown, nincluded=kept)
        hits.append(bytes(edited))
        included_hits += included
    records, offsets = joined(hits)
    statistics = dataclasses.replace(
        result.statistics,
        Z=options.Z or float(whole),
        domZ=options.domZ or float(len(hits)),
        included=included_hits,
    )
    return dataclasses.replace(
        result,
        statistics=statistics,
        sources=sources._replace(spaces=spaces),
        _records=records,
        _offsets=offsets,
    )


def parts(result: Result) -> Iterator[Result]:
    """The result as pieces that each have one Z and one domZ: itself, or one for each file."""
    if result.error or not result.sources.spaces or not len(result):
        yield result
        return
    by_start = defaultdict(list)
    for index in range(len(result)):
        record = result._record(index)
        by_start[result.sources.span(HIT.read(record).seqidx)[0]].append(record)
    sources = result.sources._replace(spaces=None)
    for start, hits in sorted(by_start.items()):
        (Z, domZ), (records, offsets) = result.sources.spaces[start], joined(hits)
        included = sum(HIT.read(hit).flags & INCLUDED for hit in hits)
        statistics = dataclasses.replace(result.statistics, Z=Z, domZ=domZ, included=included)
        yield dataclasses.replace(
            result, statistics=statistics, sources=sources, _records=records, _offsets=offsets
        )


def _admits(options: SearchOptions, level: str, log_pvalue: float, space: float) -> bool:
    """A threshold in bits has been applied already."""
    by_score = getattr(options, f"{level}T") is not None
    return by_score or math.exp(log_pvalue) * space <= getattr(options, f"{level}E")

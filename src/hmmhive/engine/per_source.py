"""Give the hits in each file of a database the E-values that it would get alone.

native/refine/per_source.h says how.
"""

import dataclasses
from collections.abc import Iterator

from hmmhive.engine.findings import Converter, with_hits
from hmmhive.engine.results import Result
from hmmhive.native import core


def judged_per_source(result: Result) -> Result:
    options = result.options
    own_cutoffs = options.cutoff in result.query.cutoffs
    kept, spaces = core.judge_per_source(Converter().one(result), own_cutoffs)
    judged = dataclasses.replace(
        with_hits(result, kept), sources=result.sources._replace(spaces=spaces)
    )
    return _in_spaces(judged, options.Z or result.statistics.targets, options.domZ or len(judged))


def parts(result: Result) -> Iterator[Result]:
    """The result as pieces that each have one Z and one domZ: itself, or one for each file."""
    if result.error or not result.sources.spaces or not len(result):
        yield result
        return
    plain = dataclasses.replace(result, sources=result.sources._replace(spaces=None))
    for start, kept in core.hits_by_source(Converter().one(result)):
        yield _in_spaces(with_hits(plain, kept), *result.sources.spaces[start])


def _in_spaces(result: Result, Z: float, domZ: float) -> Result:
    statistics = dataclasses.replace(result.statistics, Z=float(Z), domZ=float(domZ))
    return dataclasses.replace(result, statistics=statistics)

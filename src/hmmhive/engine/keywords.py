"""The options and hit filters as keywords, for type checkers and editors.

`options.py` and `refinement.py` declare them. A test holds these lists to those.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypedDict

Path = str | PathLike[str]
Clades = int | str | Sequence[int | str] | set[int] | set[str]


class Keywords(TypedDict, total=False):
    E: float
    T: float | None
    domE: float
    domT: float | None
    incE: float
    incT: float | None
    incdomE: float
    incdomT: float | None
    cut_ga: bool
    cut_nc: bool
    cut_tc: bool
    cut_fallback: bool
    max: bool
    F1: float
    F2: float
    F3: float
    nobias: bool
    nonull2: bool
    Z: float | None
    domZ: float | None
    seed: int
    popen: float
    pextend: float
    mx: str
    mxfile: Path | None
    EmL: int
    EmN: int
    EvL: int
    EvN: int
    EfL: int
    EfN: int
    Eft: float
    per_source: bool
    taxa: Clades | None
    exclude_taxa: Clades | None
    min_profile_coverage: float | None
    min_sequence_coverage: float | None
    resolve_overlaps: bool
    best: bool
    max_hits: int | None
    cutoffs: Path | Mapping[str, Any] | None
    clans: Path | Mapping[str, Any] | None
    overlap: int | None
    no_self: bool
    best_per_source: bool
    reciprocal: bool

"""The arguments of `search` and `iterate`, for type checkers and editors alone.

They read the options and hit filters from their declarations, as inherited fields.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, ParamSpec, TypeVar

from hmmhive.engine.iteration import Building
from hmmhive.engine.options import DEFAULT_ROUNDS, SearchOptions
from hmmhive.engine.refinement import Refinement

Path = str | PathLike[str]
Clades = int | str | Sequence[int | str] | set[int] | set[str]
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@dataclass(frozen=True, kw_only=True)
class _Keywords(SearchOptions, Refinement):  # type: ignore[misc]
    cpu: int | None = None
    max_memory: int | str | None = None
    strict: bool = False
    query_format: str | None = None
    database_format: str | None = None
    genes: bool | str = False
    # These take more than the text that they are kept as.
    mxfile: Path | None = None  # type: ignore[assignment]
    taxa: Clades | None = None  # type: ignore[assignment]
    exclude_taxa: Clades | None = None  # type: ignore[assignment]
    cutoffs: Path | Mapping[str, Any] | None = None  # type: ignore[assignment]
    clans: Path | Mapping[str, Any] | None = None  # type: ignore[assignment]


@dataclass(frozen=True)
class _SearchStart:
    queries: object
    database: object
    options: SearchOptions | None = None


@dataclass(frozen=True)
class _IterateStart:
    queries: object
    database: object
    rounds: int = DEFAULT_ROUNDS


# The fields of the last base come first.
@dataclass(frozen=True)
class Search(_Keywords, _SearchStart):  # type: ignore[misc]
    pass


@dataclass(frozen=True, kw_only=True)
class Iterate(_Keywords, _IterateStart):  # type: ignore[misc]
    building: Building | None = None


def typed_as(
    _: Callable[Arguments, object],
) -> Callable[[Callable[..., Answer]], Callable[Arguments, Answer]]:
    return lambda function: function

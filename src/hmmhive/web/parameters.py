"""The body of a search request: EBI's fields, then every other option of `hmmhive search`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from hmmhive.engine.options import CUTOFFS, OPTIONS, SearchOptions
from hmmhive.engine.refine import needs_database
from hmmhive.engine.refinement import REFINE_OPTIONS, SIDE_FILES, Refinement
from hmmhive.errors import InputError, OptionError
from hmmhive.web.refusal import bad_field
from hmmhive.web.schema import Algorithm, DatabaseInfo, InputType, Task
from hmmhive.web.settings import MAX_ROUNDS

# EBI's defaults, which are not HMMER's.
_THRESHOLDS: dict[str, dict[str, float]] = {
    "evalue": {"E": 1, "domE": 1, "incE": 0.01, "incdomE": 0.03},
    "bitscore": {"T": 7, "domT": 5, "incT": 25, "incdomT": 22},
}
_SCORING = ("popen", "pextend", "mx")
CLADE_FIELDS = {"include_taxonomy": "taxa", "exclude_taxonomy": "exclude_taxa"}
RANGES = r"^(\d{1,10}(-\d{1,10})?(,\d{1,10}(-\d{1,10})?)*)?$"

# `threshold` stands for the cutoff flags, and `mxfile` would read a file of the server's.
_DECLARED = {
    name: option
    for name, option in (OPTIONS | REFINE_OPTIONS).items()
    if name not in (*CUTOFFS, "mxfile")
}

if TYPE_CHECKING:
    _Options = BaseModel
else:
    _Options = create_model(
        "Options",
        __config__=ConfigDict(allow_inf_nan=False),
        **{
            name: (option.type | None, Field(None, description=option.help))
            for name, option in _DECLARED.items()
        },
    )

SeqIndices = Annotated[list[int] | None, Field(description="Values of a hit's `seqidx`.")]
Clades = Annotated[list[int] | None, Field(max_length=1000, description="Taxon ids.")]
_ON_DEMAND = "Not needed: the view is made when it is asked for."


class Parameters(_Options):
    threshold: Literal["evalue", "bitscore", "cut_ga", "cut_tc", "cut_nc"] | None = Field(
        None, description="By default `evalue`. Thresholds of the other kinds are dropped."
    )
    format: str | None = Field(
        None, max_length=20, description="Of the input, such as `afa`. By default recognised."
    )
    iterations: int | None = Field(
        None, ge=0, le=MAX_ROUNDS, description="jackhmmer: rounds to run at most. By default 1."
    )
    include: SeqIndices = None
    exclude: SeqIndices = None
    exclude_all: bool | None = Field(None, description="Start from no hits, before `include`.")
    keep_out: bool | None = Field(None, description="Hits left out of earlier rounds stay out.")
    include_taxonomy: Clades = None
    exclude_taxonomy: Clades = None


class SearchRequest(Parameters):
    model_config = ConfigDict(extra="allow")

    input: str = Field(
        min_length=1,
        description="Sequences, alignments or profiles. For jackhmmer also a round's id.",
        examples=[">HBB\nVHLTPEEKSAVTALWGKVNVDEVGGEALGRLLVVYPWTQRFFESFGDLSTPDAVMGNPKVKAHGKKVLGAF"],
    )
    database: str | None = Field(None, max_length=255, description="A database's id.")
    ranks: str | None = Field(
        None, pattern=RANGES, description="jackhmmer: exactly these hits go on, as in `0-4,9`."
    )
    with_taxonomy: bool | None = Field(None, description=_ON_DEMAND)
    with_architecture: bool | None = Field(None, description=_ON_DEMAND)

    def resolved(self, algo: Algorithm) -> dict[str, Any]:
        """The parameters in force, defaults included, as a job keeps them."""
        threshold = self.threshold or "evalue"
        given = self.model_dump(include={*_DECLARED, "format"}, exclude_none=True)
        for name, option in CLADE_FIELDS.items():
            if ids := getattr(self, name):
                given[option] = ",".join(map(str, [*filter(None, [given.get(option)]), *ids]))
                given[name] = ids
        defaults = {name: OPTIONS[name].default for name in _SCORING}
        values = defaults | _THRESHOLDS.get(self._ordinary_thresholds(), {}) | given
        for name in (*self._unused_thresholds(), *(_SCORING if algo == "hmmscan" else ())):
            values.pop(name, None)
        for name in values.keys() & _DECLARED.keys():
            try:
                values[name] = _DECLARED[name].convert(values[name])
            except OptionError as error:
                raise bad_field(name, error) from error
        values["threshold"] = threshold
        if values.get("reciprocal"):
            raise bad_field("reciprocal", needs_database("reciprocal"))
        for name in values.keys() & SIDE_FILES:
            try:  # the job keeps only the columns that matter
                values[name] = getattr(Refinement.from_given({name: values[name]}), name)
            except InputError as error:
                raise bad_field(name, error) from error
        if "cutoffs" in values and self.threshold is None and "E" not in given:
            del values["E"]
            values["T"] = refinement_of(values).searching(SearchOptions()).T
        if algo == "jackhmmer":
            values["iterations"] = self.iterations or 1
            if threshold in CUTOFFS:
                raise bad_field("threshold", "an iterative search's profiles have no cutoffs.")
            for name in refinement_of(values).changed():
                raise bad_field(name, f"{name} cannot be used in an iterative search. Drop it.")
        return values

    def ignored(self) -> Iterator[str]:
        """A warning for each field that has no effect, lest a slip go unseen."""
        for name, value in list((self.model_extra or {}).items())[:20]:
            if name == "email_address" and value:
                yield f"{name} is ignored: this server sends no e-mail."
            elif name == "taxonomy_ids" and value:
                raise bad_field(name, f"{name} filters a result. Here, use include_taxonomy.")
            elif name not in ("email_address", "taxonomy_ids"):
                yield f"{name[:40]!a} is not a field of a search, and is ignored."
        for name, default in self._unused_thresholds().items():
            if getattr(self, name) not in (None, default):
                yield f"{name} is ignored, because threshold is {self.threshold or 'evalue'}."

    def _ordinary_thresholds(self) -> str:
        falls_back = self.threshold in CUTOFFS and getattr(self, "cut_fallback", None)
        return "evalue" if self.threshold is None or falls_back else self.threshold

    def _unused_thresholds(self) -> dict[str, float]:
        others = _THRESHOLDS.keys() - {self._ordinary_thresholds()}
        return {name: value for kind in sorted(others) for name, value in _THRESHOLDS[kind].items()}


class JobDetails(Parameters):
    id: str
    read_only_id: str
    algo: Algorithm
    database: DatabaseInfo
    input_type: InputType
    task: Task
    date_submitted: str
    number_of_hits: int | None
    number_of_included: int | None
    number_of_gained: int | None
    number_of_dropped: int | None
    number_of_lost: int | None
    first_gained_index: int | None
    number_of_cancelled: int = Field(description="Of several queries, those cancelled one by one.")
    email_address: None = None
    iteration: int | None = Field(description="jackhmmer: the round; 0 for the whole search.")
    parent_job_id: str | None
    previous_job_id: str | None
    next_job_id: str | None
    query_name: str
    query_length: int
    progress: float = Field(description="From 0 to 1.")
    queue_position: int | None = Field(description="While it waits: 1 if it is next.")
    date_expires: str | None
    error: str | None
    warnings: list[str]


def options_of(parameters: dict[str, Any]) -> SearchOptions:
    given = {name: value for name, value in parameters.items() if name in OPTIONS}
    if parameters["threshold"] in CUTOFFS:
        given[parameters["threshold"]] = True
    return SearchOptions.from_given(given)


def refinement_of(parameters: dict[str, Any]) -> Refinement:
    return Refinement.take(dict(parameters))

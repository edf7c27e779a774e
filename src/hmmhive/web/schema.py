"""What the API returns. Names are EBI's where EBI has the field; docs/api.md lists ours."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12

from hmmhive.views.architectures import PlacedDomain

Algorithm = Literal["phmmer", "hmmsearch", "hmmscan", "jackhmmer"]
InputType = Literal["sequence", "hmm", "msa", "multi_sequence", "multi_hmm", "multi_msa"]
State = Literal["PENDING", "STARTED", "SUCCESS", "FAILURE", "REVOKED"]
Span = tuple[int, int]


class Problem(TypedDict):
    type: str
    loc: list[str | int]
    msg: str


class Problems(TypedDict):
    detail: list[Problem]


class DatabaseInfo(TypedDict):
    """`version` is the operator's label, else the checksum. `length` counts residues or nodes."""

    id: str
    type: Literal["seq", "hmm"]
    status: Literal["enabled", "disabled"]
    name: str
    version: str
    checksum: str
    release_date: None
    order: int
    entries: int
    length: int
    aliases: list[str]
    has_taxonomy: bool


class Submitted(TypedDict):
    id: str
    read_only_id: str
    warnings: list[str]


class Key(TypedDict):
    id: str | None


class Glimpse(TypedDict):
    """`residues` has the first and the last few of a sequence."""

    name: str
    length: int
    residues: str


class Inspection(TypedDict):
    algo: Algorithm
    input_type: InputType
    queries: int
    query_name: str
    query_length: int
    first_queries: list[Glimpse]
    warnings: list[str]


class Task(TypedDict):
    status: State
    date_created: str
    date_done: str | None


class JobListing(TypedDict):
    id: str
    read_only_id: str
    algo: Algorithm
    date_submitted: str
    query_name: str
    task: Task
    database_id: str
    number_of_hits: int | None


class QueryListing(TypedDict):
    """In a scan, `families` has the accession of each name that has an included domain."""

    id: str
    query_name: str
    status: State
    query_length: int
    number_of_hits: int | None
    best_hit: str | None
    best_evalue: float | None
    number: int
    number_of_included: int | None
    architecture: str | None
    families: dict[str, str]
    error: str | None


class Convergence(TypedDict):
    """Against the hits that built this round's profile.

    A dropped hit is still reported, below the inclusion threshold; a lost one is not.
    """

    gained: int
    dropped: int
    lost: int
    total: int


class BuiltFrom(TypedDict):
    """The hits that built a profile; of them, those below the threshold; and those left out."""

    hits: int
    added: int
    left_out: int


class RoundMarks(TypedDict):
    """Against the included hits of the round before. Text holds ranks, as in `0-4,9`."""

    gained: str
    dropped: str
    left_out: str
    ticked: str
    lost: int
    lost_names: list[str]


class RoundListing(TypedDict):
    """`changes` is against the included hits of the round before, whichever were chosen."""

    id: str
    status: State
    iteration: int
    convergence_stats: Convergence | None
    converged: bool
    previous_id: str | None
    changes: Convergence | None
    built_from: BuiltFrom | None


class Stats(TypedDict):
    id: str
    algo: Algorithm
    database: str
    elapsed: float
    user: float
    sys: float
    Z: float
    domZ: float
    Z_setby: int
    domZ_setby: int
    nmodels: int
    nseqs: int
    n_past_msv: int
    n_past_bias: int
    n_past_vit: int
    n_past_fwd: int
    nhits: int
    nreported: int
    nincluded: int
    ngained: int | None
    nlost: int | None
    ndropped: int | None
    first_gained_index: int | None
    capped: bool


class AlignmentDisplay(TypedDict):
    """`identity` and `similarity` are [fraction, count] over the shorter ungapped side.

    `column_identity`, which files show, and `column_similarity` are over all columns.
    """

    n: int
    hmmfrom: int
    hmmto: int
    m: int
    sqfrom: int
    sqto: int
    l: int  # noqa: E741
    model: str
    mline: str
    aseq: str
    ppline: str
    rfline: str | None
    mmline: str | None
    csline: str | None
    ntseq: None
    hmmname: str
    hmmacc: str
    hmmdesc: str
    sqname: str
    sqacc: str
    sqdesc: str
    identity: tuple[float, int]
    similarity: tuple[float, int]
    column_identity: float
    column_similarity: float


class Domain(TypedDict):
    """`envsc`, `domcorrection` and `dombias` are in nats."""

    ienv: int
    jenv: int
    iali: int
    jali: int
    iorf: int
    jorf: int
    bitscore: float
    ievalue: float
    cevalue: float
    lnP: float
    envsc: float
    domcorrection: float
    dombias: float
    oasc: float
    is_reported: bool
    is_included: bool
    scores_per_pos: list[float]
    scores_per_pos_length: int
    alignment_display: AlignmentDisplay
    display: bool
    outcompeted: bool
    significant: bool
    uniq: int
    segments: None
    predicted_active_sites: None


class Metadata(TypedDict):
    """`accession` repeats the name where the database has no accession."""

    accession: str
    identifier: str
    description: str
    taxonomy_id: int | None
    species: str | None


class Hit(TypedDict):
    """`seqidx` is the place in the database, from 1, and `name` the same in nine digits.

    `query_spans` says where the reported domains lie on the query.
    """

    index: int
    name: str
    acc: str | None
    seqidx: int
    evalue: float
    score: float
    bias: float
    pre_score: float
    sum_score: float
    lnP: float
    pre_lnP: float
    sum_lnP: float
    sortkey: float
    nexpected: float
    nregions: int
    nclustered: int
    noverlaps: int
    nenvelopes: int
    ndom: int
    nreported: int
    nincluded: int
    best_domain: int
    is_reported: bool
    is_included: bool
    is_new: bool
    is_dropped: bool
    window_length: int
    subseq_start: int
    metadata: Metadata
    domains: list[Domain] | None
    query_spans: list[Span]
    query_spans_included: list[bool]


class Hits(TypedDict):
    stats: Stats
    hits: list[Hit]


class ResultPage(TypedDict):
    """`hit_count` is the number of hits that pass the filter, on all pages."""

    status: State
    result: Hits | None
    page_count: int | None
    hit_count: int | None
    error: str | None


class Domains(TypedDict):
    status: State
    domains: list[Domain] | None


class Bar(TypedDict):
    """Hits whose E-value is above 10^`low` and at most 10^`high`. None is no bound."""

    low: int | None
    high: int | None
    included: int
    others: int


class Depth(TypedDict):
    """Reported domains over each position of the query."""

    included: list[int]
    others: list[int]


class Overview(TypedDict):
    """What the page draws. Of a scan's reported `domains`, `architecture` has those included.

    `lost` and `round` are for rounds. `included` holds ranks, as in `0-4,9`.
    """

    histogram: list[Bar]
    depth: Depth
    architecture: list[PlacedDomain]
    domains: list[PlacedDomain]
    lost: list[str]
    round: RoundMarks | None
    included: str
    has_species: bool


class Ranks(TypedDict):
    ranks: str


class Download(TypedDict):
    format: str
    name: str
    description: str
    status: Literal["AVAILABLE", "NOT_GENERATED"]
    url: str
    size: None


class Health(TypedDict):
    status: Literal["ok", "waiting"]
    reason: NotRequired[str]

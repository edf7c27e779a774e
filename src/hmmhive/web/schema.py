"""What the API returns. Names are EBI's where EBI has the field; docs/api.md lists ours."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12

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


class Submitted(TypedDict):
    id: str
    warnings: list[str]


class Inspection(TypedDict):
    algo: Algorithm
    input_type: InputType
    queries: int
    query_name: str
    query_length: int
    warnings: list[str]


class Task(TypedDict):
    status: State
    date_created: str
    date_done: str | None


class JobListing(TypedDict):
    id: str
    algo: Algorithm
    date_submitted: str
    query_name: str
    task: Task
    database_id: str
    number_of_hits: int | None


class QueryListing(TypedDict):
    id: str
    query_name: str
    status: State
    query_length: int
    number_of_hits: int | None
    best_hit: str | None
    best_evalue: float | None
    error: str | None


class Convergence(TypedDict):
    """Against the hits that built this round's profile.

    A dropped hit is still reported, below the inclusion threshold; a lost one is not.
    """

    gained: int
    dropped: int
    lost: int
    total: int


class RoundListing(TypedDict):
    id: str
    status: State
    iteration: int
    convergence_stats: Convergence | None
    converged: bool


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


class PlacedDomain(TypedDict):
    index: int
    name: str
    description: str
    start: int
    end: int
    ievalue: float
    outcompeted: bool


class Overview(TypedDict):
    """What the page draws. `architecture` is for scans and `lost` for rounds."""

    histogram: list[Bar]
    depth: Depth
    architecture: list[PlacedDomain]
    lost: list[str]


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

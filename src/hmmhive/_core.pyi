"""The compiled core. Bad arguments raise ValueError; long calls release the GIL."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

_T = TypeVar("_T")
_Bytes: TypeAlias = bytes | memoryview
_Numbers: TypeAlias = dict[str, float]
# The lines read; and each one's nodes, label, binary form, and bits for its GA, TC and NC.
_Profiles: TypeAlias = tuple[int, list[tuple[int, bytes, bytes, int]]]
# The cause of a failure, the fields of Statistics, the records, their offsets, unreported records,
# and the search spaces of each file.
_Ranking: TypeAlias = tuple[str, tuple[Any, ...], bytes, bytes, bytes, dict[int, Any]]
_Block: TypeAlias = tuple[bytes, bytes, bytes]  # the fields of a SequenceBlock
_Kept: TypeAlias = tuple[bytes, bytes, int, bool]  # records, offsets, included hits, capped

OVERWRITTEN: str
PROTEIN: str
MAX_RESIDUES: int
MIN_CACHED_BYTES: int
SYMBOLS: str

def start_library() -> None: ...
def answer_search(
    words: Sequence[str],
    program_file: str,
    show: Callable[[float, int], bool] | None,
    verify: Callable[[int, bytes], bool],
    /,
) -> int | None:
    """The exit status of an ordinary `hmmhive search`; None, with nothing done, otherwise.

    The two functions are the hooks of native/cli/small_call.h.
    """

def start_writeback(fd: int, /) -> None:
    """Has the system begin to put a file on its disk. It waits only for room in the queue."""

def cgroup_cores(root: str = "") -> int | None: ...
def cgroup_bytes(root: str = "") -> int | None: ...
def available_cores(root: str = "") -> int: ...
def default_matrix_bytes(root: str = "") -> int: ...
def chosen_simd() -> str: ...
def simd_available() -> list[str]:
    """Instruction sets that this CPU runs, slowest first."""

class Dialect(Enum):
    PLAIN = 0
    BLAST = 1
    ALIGNED = 2

class FastaParser:
    regular: bool
    lines: int
    gaps: int
    nucleotide_records: int
    first_nucleotide_name: bytes
    first_spaced_name: bytes
    first_damaged_name: bytes
    first_unknown_annotation: bytes
    def __init__(
        self,
        alphabet: str = ...,
        max_residues: int = ...,
        keep_case: bool = False,
        dialect: Dialect = ...,
    ) -> None:
        """The arguments are those of FastaRules in native/input/fasta.h."""
    def absorb(self, next: FastaParser, /) -> None: ...
    def feed(
        self, text: bytes, size: int = ...
    ) -> tuple[bytes, bytes, bytes, list[tuple[int, bytes, str, bytes]]]:
        """Residues, lengths, labels and problems of the records that `text` completes.

        Empty text ends the input. A problem is (line, name, kind, what was found).
        """

def alignment_error_line(path: bytes, format: str) -> int:
    """Where Easel stops reading an alignment, or 0. With an empty format it guesses."""

def pack_profiles(text: bytes) -> _Profiles | None:
    """None unless the text is nothing but whole, regular profiles of version 3/f."""

def profile_to_binary(text: bytes) -> bytes:
    """What libhmmer would read from one protein profile's text; empty unless that is regular."""

class MapGuard:
    """Catches SIGBUS in a map, which must outlive it. See native/input/map_guard.h."""

    def __init__(self, map: object, fd: int, offset: int, message: bytes, /) -> None: ...
    @property
    def fd(self) -> int: ...
    @property
    def faults(self) -> int: ...
    def survive(self) -> None: ...
    def restore(self) -> None: ...

# native/input/index.h and the headers of native/storage/ describe the following.
class PackedBlock:
    label_starts: bytes
    def __init__(self, residues: bytes, lengths: bytes, labels: bytes, /) -> None: ...

class SequenceIndex:
    def __init__(self, fd: int, offset: int) -> None:
        """The caller appends each result of `add` to `fd`, the first at `offset`."""
    def add(self, block: PackedBlock, begin: int, members: bytes, /) -> bytes:
        """Index some sequences; return the packed residues of those not seen before."""
    def arrays(self) -> dict[str, bytes]: ...

class Subset:
    size: int
    def __init__(self, mask: bytes, /) -> None: ...
    def restrict(self, settings: Settings, /) -> None: ...

def segment_of(blocks: list[PackedBlock], labels: list[bytes], first_position: int) -> Segment: ...
def key_hash(key: bytes, /) -> int: ...
def keys_of(label: bytes, /) -> list[bytes]: ...
def index_names(labels: Sequence[_Bytes], /) -> tuple[bytes, bytes, int]: ...
def new_names(
    earlier: Sequence[_Bytes], added: Sequence[_Bytes], part: int, parts: int, /
) -> tuple[int, int]: ...
def unpack_entries(residues: _Bytes, starts: _Bytes, ids: _Bytes, /) -> tuple[bytes, bytes]: ...
def members_by_position(positions: _Bytes, members: _Bytes, shift: int, /) -> bytes: ...
def fasta_text(letters: bytes, lengths: bytes, labels: bytes, /) -> bytes: ...
def taxa_of_labels(labels: _Bytes, /) -> bytes: ...
def mask_of_taxa(columns: Sequence[_Bytes], wanted: _Bytes, /) -> bytes: ...

class ScoreSystem:
    def __init__(self, options: _Numbers, matrix_name: str, matrix_text: str) -> None:
        """The text is used if there is no name."""
    def build(self, name: bytes, residues: bytes, simd: str) -> bytes:
        """The calibrated profile of one sequence, in HMMER's binary format."""

def compile_profile(hmm: bytes) -> bytes:
    """Score tables for the kernels, from a profile in HMMER's binary format."""

def unpack(packed: bytes) -> bytes:
    """The digital codes of one sequence as a database stores it."""

class Segment:
    def __init__(
        self, sections: Mapping[str, _Bytes], first_position: int, first_id: int
    ) -> None: ...

class Settings:
    without_cutoff: int
    alignments: bool
    keeps_profiles: bool
    per_source: bool
    member_mask: int
    ranges: list[tuple[int, int]]
    def __init__(self, options: _Numbers, targets: int) -> None: ...

def pipeline_fields(
    options: _Numbers, scan: bool, query_length: int, counts: list[int], Z: float, domZ: float
) -> _Numbers: ...
def program_of(scan: bool, is_sequence: bool) -> Literal["hmmsearch", "phmmer", "hmmscan"]: ...
def pass_size(scan: bool, database_letters: int) -> tuple[int, float, float]:
    """The most queries; the letters that any pass should have; those that this one should."""

class _Query(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def length(self) -> int: ...
    @property
    def label(self) -> bytes: ...
    @property
    def residues(self) -> bytes: ...
    @property
    def hmm(self) -> bytes: ...

class _QueryBlock(Protocol):
    """See engine/queries.py."""

    @property
    def sequences(self) -> object: ...

class SeenNames:
    def __init__(self, most: int) -> None: ...
    def first_repeat(self, labels: bytes) -> bytes | None: ...

class Pool:
    def __init__(self, threads: int, max_memory: int, simd: str) -> None: ...
    def close(self) -> None: ...
    def in_place_of_a_thread(self, work: Callable[[], _T], /) -> _T:
        """The caller does it, once one of the threads stands still for it."""
    def compare(
        self,
        queries: Sequence[_Query] | Comparison,
        scores: ScoreSystem | None,
        segment: Segment,
        settings: Settings,
        part: tuple[int, int],
        priority: int,
    ) -> Comparison: ...
    def run(
        self,
        next_pass: Callable[[], Sequence[_Query | _QueryBlock]],
        scores: ScoreSystem | None,
        segment: Callable[[int], Segment | None],
        settings: Settings,
        Z_grows: bool,
        files: Callable[[], Sequence[int]],
        scratch_folder: bytes,
    ) -> Run:
        """The arguments are those of Run::Plan in native/run/run.h."""

class Comparison:
    @property
    def progress(self) -> float: ...
    def wait(self, seconds: float) -> bool: ...
    def cancel(self) -> None: ...
    def take(self, query: int) -> bytes: ...
    def stage_seconds(self) -> dict[str, float]: ...

class Run:
    @property
    def progress(self) -> float: ...
    def next(self, seconds: float) -> Answers | None:
        """Empty at the end; None if `seconds` go by first."""

class Answers:
    def __len__(self) -> int: ...
    def take(self, index: int) -> _Ranking: ...
    def query(self, index: int, /) -> tuple[bytes, bytes, bytes]:
        """Its label, residues and kept profile."""
    def end_of_misses(self, begin: int, end: int, most_hits: int, /) -> int:
        """The first that failed, includes something or has more hits; else `end`."""
    def failures(self) -> list[tuple[bytes, str]]:
        """The name of each query that failed, and the cause."""

def rank(
    partials: list[bytes],
    settings: Settings,
    query_label: bytes,
    is_sequence: bool,
    segments: list[Segment],
    file_bounds: Sequence[int],
    numeric_ids: bool,
    seconds: float,
) -> _Ranking: ...
def banner(program: str) -> str: ...
def round_label(first_label: bytes, number: int, /) -> bytes: ...

class Invocation:
    def __init__(self, names: list[bytes], flags: dict[str, bytes]) -> None:
        """`names` are the program, the two files, the command line and the folder."""

def cache_folder() -> bytes: ...
def file_stamp(path: bytes) -> str: ...
def has_card(path: bytes) -> bool: ...
def keep_card(
    path: bytes,
    stamp: str,
    letters: int,
    repeats_names: bool,
    source: str,
    pieces: list[tuple[bytes, str, dict[str, tuple[int, int]]]],
) -> None: ...

class Organisms:
    def __init__(
        self, firsts: list[int], taxa: list[memoryview], section: Callable[[str], object]
    ) -> None:
        """From each segment's first position and taxa, and the sections of a taxonomy."""
    def of_hits(self, records: bytes) -> dict[int, tuple[int, str]]:
        """By position, the id and the name of those that have a taxon."""

class Search:
    def __init__(
        self, scan: bool, options: _Numbers, sources: object, organisms: Organisms | None
    ) -> None:
        """What the results of a search share. `sources` is a `Sources` of formats/folders.py."""

class Findings:
    @staticmethod
    def of_answers(
        answers: Answers, begin: int, end: int, search: Search, pool: Pool, scratch_folder: bytes
    ) -> Findings:
        """It takes those answers away. Writers leave out the ones that failed."""
    def __len__(self) -> int: ...
    def weight(self) -> int:
        """About its bytes. None may have failed, as for the next."""
    def query_names(self) -> list[str]:
        """As `one_line` gives them."""

class HeldResults(Findings):
    """Views of `Result`s, each with its query's position and perhaps its `Round`."""

    def add(self, result: object, search: Search, position: int, round: object = None) -> None: ...
    def add_misses(self, misses: Findings, position: int, as_rounds: bool, /) -> None: ...
    def copy(self, scratch_folder: bytes, /) -> Findings:
        """For `thin_pass`."""

class Format:
    """See native/output/format.h. One serves one output."""

    @staticmethod
    def named(
        name: str, invocation: Invocation, columns: Sequence[str] = (), width: int = 0
    ) -> Format: ...
    @staticmethod
    def proteins(region: str, segments: list[Segment]) -> Format: ...
    def opening(self) -> bytes: ...
    def write(
        self,
        findings: Findings,
        put: Callable[[bytes], object],
        pool: Pool | None = None,
        fd: int = -1,
    ) -> None: ...
    def closing(self) -> bytes: ...

class Segments:
    def __init__(self, all: list[Segment], /) -> None: ...
    def block_at(self, positions: Sequence[int], /) -> _Block: ...

class Thinner:
    def thin(self, findings: Findings, /) -> _Kept:
        """For one result."""
    def thin_pass(self, findings: Findings, /) -> int:
        """In place, for answers and copies. Returns how many results it capped."""

class Filter(Thinner):
    """A `Refinement` at work, on each result alone."""

    def __init__(self, refinement: object) -> None: ...

class Contest(Thinner):
    """See native/refine/contest.h."""

    def __init__(self, filter: Filter, scratch_folder: bytes, /) -> None: ...
    def add(self, findings: Findings, /) -> None: ...

class Reciprocity(Thinner):
    """See native/refine/reciprocity.h."""

    def __init__(
        self, filter: Filter, database: Segments, search: Search, scratch_folder: bytes, /
    ) -> None: ...
    def add(self, findings: Findings, /) -> None: ...
    def next_search(self) -> tuple[bytes, list[_Block]] | None:
        """The positions of the queries, as uint32, and their targets if not the database."""
    def add_back(self, findings: Findings, /) -> None: ...

def changes_since(
    before: bytes, records: bytes, /
) -> tuple[bytes, tuple[str, ...], tuple[str, ...], int]:
    """This and the next two are those of native/refine/rounds.h."""

def aligned_rows(records: bytes, /) -> int: ...
def alignable(records: bytes, /) -> bytes: ...
def first_hits(records: bytes, count: int, /) -> _Kept: ...
def without_overlaps(
    spans: Sequence[tuple[int, int, float]], tolerated: int, families: list[Any], /
) -> list[bool]: ...
def report_parts(
    findings: Findings, accessions: bool, alignments: bool, width: int
) -> tuple[bytes, bytes, bytes]: ...

USUAL_COLUMNS: int

def column_names() -> list[str]: ...

class RowGroup:
    def __len__(self) -> int: ...
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

class Rows:
    def __init__(self, columns: Sequence[str]) -> None: ...
    def add(self, findings: Findings, put: Callable[[RowGroup], object]) -> None:
        """`put` gets each group that is full."""
    def rest(self) -> RowGroup: ...

def usual_format(is_terminal: bool) -> str: ...
def qualified(source: str, name: str) -> str:
    """A protein's name where names may repeat from file to file."""

def one_line(text: str) -> str: ...
def text_cell(text: str, separator: str) -> str: ...
def gff3_id(text: str) -> str: ...
def gff3_value(text: str) -> str: ...
def ungapped_ceiling(simd: str, seconds: float) -> float:
    """Cells a second of the ungapped filter's two vector operations, with nothing else."""

def taxon_in(description: bytes) -> int:
    """From OX= or TaxID=; 0 if there is none."""

def species_in(description: bytes) -> bytes:
    """From OS=, Tax= or a final [name]."""

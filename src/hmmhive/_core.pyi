"""The compiled core. Bad arguments raise ValueError; long calls release the GIL."""

from enum import Enum
from typing import TypeAlias

_Bytes: TypeAlias = bytes | memoryview

PROTEIN: str
MAX_RESIDUES: int
SYMBOLS: str

def cgroup_cores(root: str = "") -> int | None: ...
def cgroup_bytes(root: str = "") -> int | None: ...
def available_cores(root: str = "") -> int: ...
def default_matrix_bytes(root: str = "") -> int: ...
def simd_available() -> list[str]:
    """Instruction sets that this CPU runs, slowest first."""

class Dialect(Enum):
    PLAIN = 0
    BLAST = 1
    ALIGNED = 2

class FastaParser:
    regular: bool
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
    def feed(self, text: bytes) -> tuple[bytes, bytes, bytes, list[tuple[int, bytes, str, bytes]]]:
        """Residues, lengths, labels and problems of the records that `text` completes.

        Empty text ends the input. A problem is (line, name, kind, what was found).
        """

def alignment_error_line(path: bytes, format: str) -> int:
    """Where Easel stops reading an alignment, or 0. With an empty format it guesses."""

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

class SequenceIndex:
    repeated_names: int
    first_repeated_name: bytes
    def __init__(self, fd: int, offset: int) -> None:
        """The caller appends each result of `add` to `fd`, the first at `offset`."""
    def add(self, residues: bytes, lengths: bytes, labels: bytes, members: bytes) -> bytes:
        """Index a block of sequences; return the packed residues of those not seen before."""
    def arrays(self) -> dict[str, bytes]: ...

class ScoreSystem:
    def __init__(
        self,
        *,
        matrix_name: str,
        matrix_text: str,
        popen: float,
        pextend: float,
        seed: int,
        samples: tuple[int, int, int, int, int, int],
        tail_mass: float,
    ) -> None: ...
    def build(self, name: bytes, residues: bytes, simd: str) -> bytes:
        """The calibrated profile of one sequence, in HMMER's binary format."""

def compile_profile(hmm: bytes) -> bytes:
    """Score tables for the kernels, from a profile in HMMER's binary format."""

def unpack(packed: bytes) -> bytes:
    """The digital codes of one sequence as a database stores it."""

class Profiles:
    def __init__(self, data: _Bytes, starts: _Bytes) -> None: ...

class Sequences:
    def __init__(
        self,
        residues: _Bytes,
        starts: _Bytes,
        copy_starts: _Bytes,
        positions: _Bytes,
        members: _Bytes,
        first_id: int,
    ) -> None: ...

class Labels:
    def __init__(self, text: _Bytes, starts: _Bytes) -> None: ...

class Settings:
    E: float
    T: float | None
    domE: float
    domT: float | None
    incE: float
    incT: float | None
    incdomE: float
    incdomT: float | None
    F1: float
    F2: float
    F3: float
    Z: float
    Z_is_given: bool
    domZ: float | None
    bias_filter: bool
    null2: bool
    seed: int
    cutoff: int
    without_cutoff: int
    alignments: bool
    member_mask: int
    ranges: list[tuple[int, int]]
    def __init__(self) -> None: ...

class Pool:
    def __init__(self, threads: int, max_memory: int, simd: str) -> None: ...
    def close(self) -> None: ...
    def search(
        self,
        queries: list[tuple[bytes, bytes, bytes]],
        scores: ScoreSystem | None,
        targets: Sequences,
        settings: Settings,
        part: tuple[int, int],
        priority: int,
    ) -> Comparison:
        """A query is (name, residues, hmm); `hmm` is used unless it is empty."""
    def scan(
        self,
        queries: list[bytes],
        targets: Profiles,
        settings: Settings,
        part: tuple[int, int],
        priority: int,
    ) -> Comparison: ...

class Comparison:
    @property
    def progress(self) -> float: ...
    def wait(self, seconds: float) -> bool: ...
    def cancel(self) -> None: ...
    def take(self, query: int) -> bytes: ...
    def stage_seconds(self) -> dict[str, float]: ...

class Ranking:
    error: str
    counts: tuple[int, int, int, int, int, int]
    included: int
    domZ: float
    records: bytes
    offsets: bytes
    unreported: bytes

def rank(
    partials: list[bytes],
    settings: Settings,
    query_label: bytes,
    labels: Labels,
    copies: Sequences | None,
    numeric_ids: bool,
) -> Ranking: ...

class Report:
    """libhmmer's own writers over serialized hits."""

    def __init__(self, records: bytes, unreported: bytes, pipeline: dict[str, float]) -> None: ...
    def table(self, kind: str, name: bytes, accession: bytes, header: bool) -> bytes: ...
    def targets(self, width: int) -> bytes: ...
    def domains(self, width: int) -> bytes: ...
    def statistics(self) -> bytes: ...

def ungapped_ceiling(simd: str, seconds: float) -> float:
    """Cells a second of the ungapped filter's two vector operations, with nothing else."""

"""HMMER's search options, declared once for every door."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from hmmhive.errors import OptionError

Command = Literal["hmmsearch", "phmmer", "hmmscan", "jackhmmer"]

MATRICES = (
    "BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM120", "PAM240"
)  # fmt: skip
DEFAULT_ROUNDS = 5
MAX_CALIBRATION = 100_000
MAX_CALIBRATION_RESIDUES = 10_000_000  # for each filter; it holds a thread without a break

CUTOFFS = ("cut_ga", "cut_nc", "cut_tc")
CLADE_OPTIONS = ("taxa", "exclude_taxa")
_THRESHOLDS = ("E", "T", "domE", "domT", "incE", "incT", "incdomE", "incdomT")

Range = tuple[str, Callable[[Any], bool]]


@dataclass(frozen=True)
class Between:
    """A range with both ends, which the commands that start without Python can check too."""

    low: float = -math.inf
    high: float = math.inf

    def __call__(self, value: float) -> bool:
        return self.low <= value <= self.high


ANY: Range = ("", lambda _: True)
POSITIVE: Range = ("above 0", Between(math.ulp(0)))
_SOME: Range = ("one or more ids or names", lambda text: bool(text.strip(",; ")))
_SAMPLES: Range = (f"from 1 to {MAX_CALIBRATION:,}", lambda n: 0 < n <= MAX_CALIBRATION)


@dataclass(frozen=True)
class Option:
    name: str
    type: type
    default: Any
    help: str
    range: Range
    excludes: tuple[str, ...]

    @property
    def flag(self) -> str:
        """HMMER's own keep their underscores."""
        words = self.name if self.name in CUTOFFS else self.name.replace("_", "-")
        return f"-{words}" if len(words) == 1 else f"--{words}"

    def convert(self, given: object) -> Any:
        """The checked value, from text or from a value of the right type."""
        wanted = {float: "a number", int: "a whole number", bool: "true or false", str: "text"}
        if self.name in CLADE_OPTIONS and isinstance(given, int | list | tuple | set):
            given = ",".join(map(str, [given] if isinstance(given, int) else given))
        try:
            value = self.type(given)
            if not isinstance(given, str | Path) and value != given:
                raise ValueError
            if (self.type is bool and isinstance(given, str)) or value != value:
                raise ValueError
        except (TypeError, ValueError, OverflowError):
            raise OptionError(f"{self.flag} takes {wanted[self.type]}, not {given!r}.") from None
        if self.name == "mx":
            value = value.upper()
        description, accepts = self.range
        if not accepts(value):
            raise OptionError(f"{self.flag} must be {description}, not {given}.")
        return value


def _option(
    kind: type, default: Any, help: str, range: Range = ANY, excludes: tuple[str, ...] = ()
) -> Any:
    return field(default=default, metadata={"option": (kind, default, help, range, excludes)})


@dataclass(frozen=True)
class SearchOptions:
    """Options under HMMER's names and with its defaults. Invalid ones raise `OptionError`."""

    E: float = _option(float, 10.0, "Report hits up to this E-value.", POSITIVE, ("T",))
    T: float | None = _option(float, None, "Report hits from this bit score.")
    domE: float = _option(float, 10.0, "Report domains up to this E-value.", POSITIVE, ("domT",))
    domT: float | None = _option(float, None, "Report domains from this bit score.")
    incE: float = _option(float, 0.01, "Include hits up to this E-value.", POSITIVE, ("incT",))
    incT: float | None = _option(float, None, "Include hits from this bit score.")
    incdomE: float = _option(
        float, 0.01, "Include domains up to this E-value.", POSITIVE, ("incdomT",)
    )
    incdomT: float | None = _option(float, None, "Include domains from this bit score.")
    cut_ga: bool = _option(
        bool, False, "Use each profile's gathering thresholds.", excludes=("cut_nc", "cut_tc")
    )
    cut_nc: bool = _option(bool, False, "Use each profile's noise cutoffs.", excludes=("cut_tc",))
    cut_tc: bool = _option(bool, False, "Use each profile's trusted cutoffs.")
    cut_fallback: bool = _option(
        bool, False, "Use the ordinary thresholds for profiles that lack the chosen cutoffs."
    )
    max: bool = _option(
        bool, False, "Turn all filters off (slow).", excludes=("F1", "F2", "F3", "nobias")
    )
    F1: float = _option(float, 0.02, "P-value to pass the ungapped filter.")
    F2: float = _option(float, 1e-3, "P-value to pass the Viterbi filter.")
    F3: float = _option(float, 1e-5, "P-value to pass the Forward filter.")
    nobias: bool = _option(bool, False, "Turn the composition bias filter off.")
    nonull2: bool = _option(bool, False, "Turn the composition score correction off.")
    Z: float | None = _option(
        float,
        None,
        "Number of targets, for E-values.",
        ("above 0", Between(math.ulp(0), sys.float_info.max)),
    )
    domZ: float | None = _option(float, None, "Number of hits, for domain E-values.", POSITIVE)
    seed: int = _option(
        int, 42, "Random seed; 0 picks one.", ("from 0 to 2147483647", Between(0, 2**31 - 1))
    )
    popen: float = _option(
        float,
        0.02,
        "Gap open probability.",
        ("from 0 to below 0.5", Between(0, math.nextafter(0.5, 0))),
    )
    pextend: float = _option(
        float,
        0.4,
        "Gap extend probability.",
        ("from 0 to below 1", Between(0, math.nextafter(1, 0))),
    )
    mx: str = _option(
        str,
        "BLOSUM62",
        "Substitution matrix for sequence queries.",
        ("one of " + ", ".join(MATRICES), MATRICES.__contains__),
        ("mxfile",),
    )
    mxfile: str | None = _option(str, None, "Read the substitution matrix from this file.")
    EmL: int = _option(int, 200, "Sequence length for MSV calibration.", _SAMPLES)
    EmN: int = _option(int, 200, "Sequences for MSV calibration.", _SAMPLES)
    EvL: int = _option(int, 200, "Sequence length for Viterbi calibration.", _SAMPLES)
    EvN: int = _option(int, 200, "Sequences for Viterbi calibration.", _SAMPLES)
    EfL: int = _option(int, 100, "Sequence length for Forward calibration.", _SAMPLES)
    EfN: int = _option(int, 200, "Sequences for Forward calibration.", _SAMPLES)
    Eft: float = _option(
        float, 0.04, "Tail mass for Forward calibration.", ("between 0 and 1", lambda x: 0 < x < 1)
    )
    # The text of `mxfile`, read once here so that no other machine needs the file.
    matrix_text: str | None = field(default=None, repr=False)
    per_source: bool = _option(
        bool,
        False,
        "Give each file of the database the E-values that it would get alone.",
        excludes=CLADE_OPTIONS,
    )
    taxa: str | None = _option(
        str, None, "Search only these clades: taxon ids or names, with commas between.", _SOME
    )
    exclude_taxa: str | None = _option(str, None, "Search all but these clades.", _SOME)

    def __post_init__(self) -> None:
        convert_fields(self, OPTIONS)
        _check_conflicts(self.changed())
        for stage in ("Em", "Ev", "Ef"):
            if getattr(self, f"{stage}L") * getattr(self, f"{stage}N") > MAX_CALIBRATION_RESIDUES:
                raise OptionError(
                    f"--{stage}L times --{stage}N must be at most {MAX_CALIBRATION_RESIDUES:,}."
                )
        if self.mxfile is not None and self.matrix_text is None:
            try:
                text = Path(self.mxfile).read_text("utf-8-sig", errors="replace")
            except OSError as error:
                raise OptionError(f"--mxfile {self.mxfile}: {error.strerror}.") from error
            object.__setattr__(self, "matrix_text", text)

    @classmethod
    def from_given(cls, given: Mapping[str, Any]) -> "SearchOptions":
        """From what a user gave, by name, as text or values. None and False are absent.

        `mxfile` reads a local file, so a door open to a network must refuse it first.
        """
        present = present_among(given, OPTIONS, "option")
        _check_conflicts(present)
        return cls(**present)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {name: getattr(self, name) for name in OPTIONS}
        return {name: value for name, value in values.items() if value != OPTIONS[name].default}

    @property
    def numbers(self) -> dict[str, float]:
        """For the core: the numbers that are set, and the switches that are on."""
        values = ((name, getattr(self, name)) for name in _NUMERIC)
        return {name: float(v) for name, v in values if v is not None and v is not False}

    def clades(self, name: Literal["taxa", "exclude_taxa"]) -> list[str]:
        words = (getattr(self, name) or "").replace(";", ",").split(",")
        return [word.strip() for word in words if word.strip()]

    @property
    def cutoff(self) -> str | None:
        """Which of cut_ga, cut_nc and cut_tc is set."""
        return next((name for name in CUTOFFS if getattr(self, name)), None)


def options_of(declaration: Any) -> dict[str, Option]:
    return {
        f.name: Option(f.name, *f.metadata["option"]) for f in fields(declaration) if f.metadata
    }


def convert_fields(values: object, options: Mapping[str, Option]) -> None:
    for name, option in options.items():
        if getattr(values, name) is not option.default:
            object.__setattr__(values, name, option.convert(getattr(values, name)))


def present_among(given: Mapping[str, Any], known: Mapping[str, Any], noun: str) -> dict[str, Any]:
    for name in given.keys() - known.keys():
        raise OptionError(f"unknown {noun} {name!r}. The {noun}s are {', '.join(known)}.")
    return {name: v for name, v in given.items() if v is not None and v is not False}


OPTIONS = options_of(SearchOptions)
_NUMERIC = [name for name, option in OPTIONS.items() if option.type is not str]
_NUMERIC.remove("per_source")


def excluded_by(name: str, cut_fallback: bool = False) -> tuple[str, ...]:
    return OPTIONS[name].excludes + (_THRESHOLDS if name in CUTOFFS and not cut_fallback else ())


def _check_conflicts(given: Mapping[str, Any]) -> None:
    for name in given:
        for other in excluded_by(name, "cut_fallback" in given):
            if other in given:
                raise OptionError(
                    f"{OPTIONS[name].flag} cannot be used with {OPTIONS[other].flag}. Drop one."
                )
    if "cut_fallback" in given and not any(name in given for name in CUTOFFS):
        raise OptionError("--cut-fallback needs one of --cut_ga, --cut_nc and --cut_tc.")

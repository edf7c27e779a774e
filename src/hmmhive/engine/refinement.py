"""The hit filters, declared once for every door. `refine.py` applies them."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hmmhive.engine.options import (
    OPTIONS,
    SearchOptions,
    _option,
    convert_fields,
    options_of,
    present_among,
)
from hmmhive.errors import OptionError
from hmmhive.formats.labels import as_text
from hmmhive.notices import listed

if TYPE_CHECKING:
    from hmmhive.formats.families import Cutoff, Family, FamilyTable

SIDE_FILES = ("cutoffs", "clans")

_FRACTION = ("from 0 to 1", lambda x: 0 <= x <= 1)
_BY_DOMAIN = ("min_profile_coverage", "min_sequence_coverage", "resolve_overlaps")


@dataclass(frozen=True)
class Refinement:
    """Hit filters, applied after the search. Invalid values raise `OptionError`.

    `cutoffs` and `clans` hold the text of their tables, never a path: see `from_files`.
    """

    min_profile_coverage: float | None = _option(
        float, None, "Keep domains that span this fraction of the profile.", _FRACTION
    )
    min_sequence_coverage: float | None = _option(
        float, None, "Keep domains that span this fraction of the sequence.", _FRACTION
    )
    resolve_overlaps: bool = _option(
        bool, False, "Of domains that overlap on a protein, keep the highest-scoring."
    )
    best: bool = _option(bool, False, "Keep only the highest-scoring hit of each protein.")
    max_hits: int | None = _option(
        int, None, "Keep the first N hits of each query.", ("at least 1", lambda n: n >= 1)
    )
    cutoffs: str | None = _option(
        str, None, "Keep hits that reach their profile's score in ko_list, or a table of both."
    )
    clans: str | None = _option(
        str, None, "Resolve overlaps within each clan of Pfam-A.clans.tsv or Pfam-A.hmm.dat."
    )
    overlap: int | None = _option(
        int, None, "Resolve overlaps of more than N residues.", ("at least 0", lambda n: n >= 0)
    )
    no_self: bool = _option(bool, False, "Drop the hit of a protein to itself.")
    best_per_source: bool = _option(
        bool, False, "Keep each query's best hit in each file of the database."
    )
    reciprocal: bool = _option(bool, False, "Keep only reciprocal best hits between files.")
    # For stored results. A search has these among its options.
    E: float | None = field(default=None)
    T: float | None = field(default=None)

    def __post_init__(self) -> None:
        convert_fields(self, REFINE_OPTIONS)
        for name in ("E", "T"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, OPTIONS[name].convert(getattr(self, name)))
        if self.clans is not None or self.overlap is not None:
            object.__setattr__(self, "resolve_overlaps", True)
        for name, table in self.tables.items():
            object.__setattr__(self, name, table.text)

    @classmethod
    def from_given(cls, given: Mapping[str, Any]) -> "Refinement":
        """From what a user gave, by name, as text or values. None and False are absent."""
        return cls(**present_among(given, REFINE_OPTIONS, "filter"))

    @classmethod
    def take(cls, given: dict[str, Any]) -> "Refinement":
        """As `from_given`, removing its own names from a dict that holds others too."""
        return cls.from_given({name: given.pop(name, None) for name in REFINE_OPTIONS})

    @classmethod
    def from_files(cls, given: dict[str, Any]) -> "Refinement":
        """As `take`, where a table is a path or a mapping. Not for a door open to a network."""
        for name in SIDE_FILES:
            if given.get(name) is not None:
                given[name] = _table_text(name, given[name])
        return cls.take(given)

    def changed(self) -> dict[str, Any]:
        """The filters that are on."""
        values = ((f.name, getattr(self, f.name)) for f in dataclasses.fields(self))
        return {name: v for name, v in values if v or (name == "T" and v is not None)}

    def __bool__(self) -> bool:
        return bool(self.changed())

    @cached_property
    def tables(self) -> "dict[str, FamilyTable[Any]]":
        given = {name: text for name in SIDE_FILES if (text := getattr(self, name)) is not None}
        return {name: _parse(name, text, name) for name, text in given.items()}

    @property
    def cutoff_table(self) -> "FamilyTable[Cutoff] | None":
        return self.tables.get("cutoffs")

    @property
    def clan_table(self) -> "FamilyTable[Family] | None":
        return self.tables.get("clans")

    def listing(self, name: bytes, accession: bytes) -> "tuple[float | None, bool, Family | None]":
        """A profile's cutoff, whether that is for its domains, and its family."""
        profile, cutoffs, clans = (
            (as_text(name), as_text(accession)),
            self.cutoff_table,
            self.clan_table,
        )
        bits, by_domain = (cutoffs.find(*profile) if cutoffs else None) or (None, False)
        return bits, by_domain, clans.find(*profile) if clans else None

    @cached_property
    def only_caps(self) -> bool:
        return self.changed().keys() <= {"max_hits"}

    @property
    def first_hits(self) -> int | None:
        """How many of a query's hits matter, if not all. One more shows whether any were cut."""
        return self.max_hits + 1 if self.max_hits and self.only_caps else None

    @cached_property
    def needs_alignments(self) -> bool:
        return any(getattr(self, name) for name in _BY_DOMAIN)

    def spans_queries(self, program: str) -> bool:
        """Whether a result depends on those of the other queries."""
        return self.reciprocal or (program == "hmmsearch" and (self.best or self.resolve_overlaps))

    def check(self, program: str) -> None:
        """Refuse a filter that means nothing for this kind of search."""
        unfit = {
            "hmmsearch": ("no_self", "reciprocal"),
            "hmmscan": ("no_self", "reciprocal", "best_per_source"),
            "phmmer": SIDE_FILES,
            "jackhmmer": (*SIDE_FILES, "reciprocal"),
        }.get(program, (*SIDE_FILES, "reciprocal", "best_per_source"))
        for name in filter(lambda name: getattr(self, name), unfit):
            needs = {
                "no_self": "sequences on both sides",
                "reciprocal": "sequences on both sides, as phmmer",
                "best_per_source": "a database of sequences. Give the profiles as queries",
            }.get(name, "profiles on one side")
            raise OptionError(
                f"{REFINE_OPTIONS[name].flag} does not fit {program}: it needs {needs}."
            )

    def searching(self, options: SearchOptions) -> SearchOptions:
        """With cutoffs and no other threshold, no E-value may hide a hit: -T 0, as in KofamScan."""
        if not self.cutoff_table or options.cutoff or options.changed().keys() & {"E", "T"}:
            return options
        lowest = min(cutoff.bits or 0 for cutoff in self.cutoff_table.entries.values())
        return dataclasses.replace(options, T=min(0.0, lowest))

    def unmatched(self, profiles: Iterable[tuple[str, str]]) -> list[str]:
        """Warnings about the tables, given the name and accession of every profile."""
        warnings, profiles = [], list(profiles) if self.tables else []
        for name, table in self.tables.items() if profiles else ():
            keys = [table.key_of(*profile) for profile in profiles]
            if unused := sorted(table.entries.keys() - set(keys)):
                warnings.append(
                    f"--{name}: {len(unused):,} of its {len(table.entries):,} names "
                    f"match no profile ({listed(unused)})."
                )
            if absent := [p[0] for p, key in zip(profiles, keys, strict=True) if key is None]:
                effect = "their hits are dropped" if name == "cutoffs" else "they have no clan"
                warnings.append(
                    f"--{name}: {len(absent):,} of the {len(profiles):,} profiles "
                    f"are not listed, so {effect} ({listed(absent)})."
                )
        return warnings


REFINE_OPTIONS = options_of(Refinement)


def _parse(name: str, text: str, file: str) -> "FamilyTable[Any]":
    from hmmhive.formats import families

    return (families.parse_cutoffs if name == "cutoffs" else families.parse_clans)(text, file)


def _table_text(name: str, given: object) -> str:
    from hmmhive.formats.tables import read_text

    if isinstance(given, str | os.PathLike):
        return _parse(name, read_text(given), os.fspath(given)).text
    if not hasattr(given, "items"):
        raise OptionError(f"{name} takes a path or a dict, not a {type(given).__name__}.")
    absent = ("None", "nan", "<NA>")  # pandas has two of its own
    return "".join(f"{key}\t{'-' if str(v) in absent else v}\n" for key, v in given.items())

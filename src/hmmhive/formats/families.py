"""Side files about families: the scores that call them, and the clans that they belong to.

Each is read into a table that can write itself as short text, which reads back to the same.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

from hmmhive.errors import InputError
from hmmhive.formats.tables import Row, heading, lines_of, quoted, rows_of

_NOTHING = ("", "-", "'-", "\N{EN DASH}", "\N{EM DASH}", "\\n", "na", "n/a", "#n/a", "null", "none")
_NAMES = ("knum", "ko", "family", "profile", "hmm", "model", "name", "accession", "pfam", "id")
_CUTOFF_HEADINGS = {
    "family": _NAMES,
    "score": ("threshold", "cutoff", "score", "bitscore", "bits"),
    "type": ("scoretype", "type"),
}
_CLAN_HEADINGS = {
    "family": ("pfamaacc", "pfamacc", "familyaccession", "accession", *_NAMES),
    "clan": ("clanacc", "clanaccession", "clan", "clanid", "clanname"),
    "name": ("pfamaid", "pfamid", "familyname", "name"),
    "nested": ("nested",),
}
_PFAM_FIELD = re.compile(r"""[\s"]*#=GF[\s,;"]+(ID|AC|CL|NE)[\s,;"]+([^\s,;"]+)""")
_ROWS_ABOVE = 10  # a title and a header are among the first


class Cutoff(NamedTuple):
    bits: float | None  # None: the family is never called
    by_domain: bool = False


class Family(NamedTuple):
    name: str
    clan: str
    nested: frozenset[str] = frozenset()  # names of the families that may nest in it


Entry = TypeVar("Entry", Cutoff, Family)


class FamilyTable(Generic[Entry]):
    def __init__(self, entries: dict[str, Entry], text: str, aliases: Mapping[str, str]) -> None:
        self.entries: dict[str, Entry] = entries
        self.text = text
        unversioned = {_unversioned(key): key for key in entries}
        self._keys = {**aliases, **unversioned, **{key: key for key in entries}}

    def key_of(self, name: str, accession: str) -> str | None:
        """A profile is found by its accession, with or without the version, or by its name."""
        keys = self._keys
        return keys.get(accession) or keys.get(_unversioned(accession)) or keys.get(name)

    def find(self, name: str, accession: str) -> Entry | None:
        return self.entries.get(self.key_of(name, accession) or "")


@lru_cache(maxsize=4)
def parse_cutoffs(text: str, file: str = "cutoffs") -> FamilyTable[Cutoff]:
    """KOfam's ko_list, or rows of a name, a bit score and perhaps `full` or `domain`."""
    entries: dict[str, Cutoff] = {}
    places, rows = _columns(rows_of(text, file), _CUTOFF_HEADINGS, r"[-+]?[\d.,eE+]*\Z")
    for line, cells in rows:
        where = f"{file}, line {line}"
        name, score, kind = _cells(cells, places or [0, 1, 2], where)
        if len(cells) < 2 and not places:
            raise InputError(
                f"{where}: {quoted(name)} has no score. A row is a profile's name, a tab and a "
                "bit score, or - for none."
            )
        if kind.lower() not in ("", "full", "domain") and (places or kind[0].isdigit()):
            raise InputError(f"{where}: the score type {quoted(kind)} must be full or domain.")
        _add(entries, name, Cutoff(_bits(score, where), kind.lower() == "domain"), where)
    if all(cutoff.bits is None for cutoff in entries.values()):
        raise InputError(f"{file}: holds no cutoffs. Give ko_list, or rows of name and bit score.")
    short = (
        f"{name}\t{'-' if bits is None else repr(bits)}" + "\tdomain" * by_domain
        for name, (bits, by_domain) in sorted(entries.items())
    )
    return FamilyTable(entries, "\n".join(["name\tscore\ttype", *short, ""]), {})


@lru_cache(maxsize=4)
def parse_clans(text: str, file: str = "clans") -> FamilyTable[Family]:
    """Pfam-A.clans.tsv, Pfam-A.hmm.dat, or rows of a family and its clan."""
    entries: dict[str, Family] = {}
    records = _pfam_records if "#=GF" in text[:10_000] else _clan_rows
    for line, key, family in records(text, file):
        _add(entries, key, family, f"{file}, line {line}")
    if not any(family.clan for family in entries.values()):
        raise InputError(
            f"{file}: names no clans. Give Pfam-A.clans.tsv, Pfam-A.hmm.dat, "
            "or rows of a family and its clan."
        )
    short = (
        f"{key}\t{clan}\t{name}\t{' '.join(sorted(nested))}".rstrip()
        for key, (name, clan, nested) in sorted(entries.items())
    )
    aliases = {family.name: key for key, family in entries.items()}
    return FamilyTable(entries, "\n".join(["family\tclan\tname\tnested", *short, ""]), aliases)


def _clan_rows(text: str, file: str) -> Iterator[tuple[int, str, Family]]:
    places, rows = _columns(rows_of(text, file), _CLAN_HEADINGS, r"\S*\Z")
    if not places and _columns(rows_of(text, file), _CUTOFF_HEADINGS, "")[0]:
        raise InputError(f"{file}: its header names scores, but no clans. Give it as --cutoffs.")
    for line, cells in rows:
        where = f"{file}, line {line}"
        key, clan, name, nested = _cells(cells, places or [0, 1, 3, None], where)
        is_pfam = not places and len(cells) != 2 and re.fullmatch(r"PF\d{5}\S*", key)
        if is_pfam and clan and not re.fullmatch(r"CL\d+", clan):
            raise InputError(
                f"{where}: {quoted(clan)} is not a clan's accession, such as CL0023. "
                "Keep the file's tabs: without a clan, two cells are empty."
            )
        yield line, key, Family("_".join(name.split()) or key, clan, frozenset(nested.split()))


def _pfam_records(text: str, file: str) -> Iterator[tuple[int, str, Family]]:
    fields: dict[str, list[str]] = {}
    start = 0
    for line, content in lines_of(text):
        if found := _PFAM_FIELD.match(content):
            start = start if fields else line
            fields.setdefault(found[1], []).append(found[2])
        elif content.strip(' \t",;') == "//" and fields:
            if len(fields.get("ID", ())) != 1:
                raise InputError(
                    f"{file}, line {start}: a record needs one '#=GF ID' line, and '//' at its end."
                )
            name, clan = fields["ID"][0], fields.get("CL", [""])[0]
            nested = frozenset(fields.get("NE", ()))
            yield start, fields.get("AC", [name])[0], Family(name, clan, nested)
            fields = {}
    if fields:
        raise InputError(
            f"{file}, line {start}: the record lacks its closing '//'. "
            "If the file is truncated, copy or download it again."
        )


def _columns(
    rows: Iterator[Row], headings: Mapping[str, tuple[str, ...]], second: str
) -> tuple[list[int | None] | None, Iterable[Row]]:
    """The place of each column if a header names the first two, and the rows of data.

    Without such a header, data starts at the first row whose second cell matches `second`.
    """
    top = list(islice(rows, _ROWS_ABOVE))
    for index, (_, cells) in enumerate(top):
        named = list(map(heading, cells))
        places = [
            next((named.index(word) for word in words if word in named), None)
            for words in headings.values()
        ]
        if None not in places[:2]:
            return places, (row for row in chain(top[index + 1 :], rows) if row[1] != cells)
    for index, (_, cells) in enumerate(top):
        if len(cells) > 1 and len(cells[0].split()) == 1 and re.match(second, cells[1]):
            # Above it may stand titles and one header, but no row whose score is mistyped.
            above = [c for _, c in top[:index] if len(c) > 1 and re.match(r"\S*\d\S*\Z", c[1])]
            return None, chain(top[0 if above else index :], rows)
    return None, chain(top, rows)


def _cells(cells: list[str], places: Iterable[int | None], where: str) -> list[str]:
    name, *rest = (cells[i] if i is not None and i < len(cells) else "" for i in places)
    if len(name.split()) != 1 or name.startswith((">", "HMMER")):
        raise InputError(
            f"{where}: {quoted(name)} is not a profile's name or accession, which is one word. "
            "Correct the row, or start it with # if it is a comment."
        )
    return [name, *("" if cell.lower() in _NOTHING else cell for cell in rest)]


def _bits(score: str, where: str) -> float | None:
    if not score:
        return None
    digits = re.sub(r"[\s']", "", score).replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise InputError(
            f"{where}: in {quoted(score)} the comma may mark decimals or thousands. "
            "Write the score with a decimal point."
        )
    if re.fullmatch(r"-?(?:\d*|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][-+]?\d+)?", digits):
        digits = digits.replace(".", "").replace(",", ".")
    elif re.fullmatch(r"-?\d{1,3}(?:,\d{3})+\.\d*", digits):
        digits = digits.replace(",", "")
    try:
        bits = float(digits)
    except ValueError:
        bits = math.nan
    if re.fullmatch(r"CL\d+", score):
        raise InputError(f"{where}: {score} is a clan, not a bit score. Give the file as --clans.")
    if not math.isfinite(bits) or 0 < bits < 0.01:
        raise InputError(
            f"{where}: {quoted(score)} is not a bit score. Write one such as 25.5, or - for none; "
            "for an E-value use -E."
        )
    return bits


def _add(entries: dict[str, Entry], key: str, entry: Entry, where: str) -> None:
    words: list[str] = [entry.name, entry.clan, *entry.nested] if isinstance(entry, Family) else []
    if '"' in "".join([key, *words]):
        raise InputError(f"{where}: a quotation mark lacks its partner. Delete it.")
    if entries.setdefault(key, entry) != entry:
        raise InputError(f"{where}: {key} is listed above with other values. Delete one of them.")


def _unversioned(accession: str) -> str:
    stem, _, version = accession.rpartition(".")
    return stem if version.isdecimal() and re.fullmatch(r"[A-Za-z_]+\d{3,}", stem) else accession

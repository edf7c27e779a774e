"""Text from a form, which unlike a file may have no header, or be no protein at all.

Nearly every letter is an amino acid, so it is the layout that tells residues from words.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from hmmhive.errors import InputError
from hmmhive.formats.fasta import read_fasta
from hmmhive.formats.labels import as_text
from hmmhive.formats.profiles import read_profiles, to_text
from hmmhive.formats.source import Content, Source
from hmmhive.notices import Notices, listed

NAME = "query"

_MARKER = re.compile(r"[ \t]*(?:ORIGIN|SQ +SEQUENCE .*|//)[ \t]*")
_RUN = re.compile(r"[A-Za-z*.-]{20}")
_GROUP = re.compile(r"[A-Z*.-]+|[a-z*.-]+")
_NAMED_ROW = re.compile(r"\s*([^\s,;]+)[\s,;]+([A-Za-z*.-]{20,})\s*")
_POSITION = re.compile(r"(?<!\S)\d+(?!\S)")
_RARE = re.compile(r"[BJOUZbjouz]")  # an eighth of English, and next to none of a protein
_WIDEST_WRAP = 120
_MOST_NAMES, _MOST_MISSES = 5000, 20
_RESIDUES_ANYWAY = "If these are residues, put a line like '>name' above them."

# The text of the entry with a name or accession, if there is one.
Lookup = Callable[[str], bytes | None]


@dataclass
class _Record:
    line: int  # of its first residues
    name: str = ""
    rows: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(_width, self.rows))


class _Upload(Source):
    def _recognise(self, bare_name: str | None) -> Content:
        is_utf16 = self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return "fasta" if is_utf16 or b"\0" not in self.head else super()._recognise(bare_name)


def text_of_file(data: bytes, name: str, max_bytes: int) -> str:
    """What a file holds, as it could have been pasted. It may be compressed."""
    source = _Upload(io.BytesIO(data), name, None, max_bytes)
    if source.content == "binary profiles":
        return as_text(b"".join(map(to_text, read_profiles(source))))
    if source.content == "hive":
        raise InputError(f"{name}: is a built database. Choose a file of sequences or profiles.")
    data = source.read()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if not data.strip():
        raise InputError(f"{name}: the file is empty.")
    return as_text(data)


def as_file(text: str, format: str | None, lookup: Lookup, notices: Notices) -> bytes:
    """What the readers of files should be given. Warnings say how loose text was understood."""
    data = text.encode(errors="replace")
    source = Source(io.BytesIO(data), NAME, format, len(data), bare_name=NAME) if format else None
    if source is None:
        try:
            source = Source(io.BytesIO(data), NAME, None, len(data), bare_name=NAME)
        except InputError as error:
            if "starts with" not in str(error):  # it is known for what it is, such as FASTQ
                raise
    if source and source.first_line:
        if source.content != "fasta":
            return data
        return re.sub(rb"(?m)^%b(?=\r?$)" % _MARKER.pattern.encode(), b"", data)
    lines = text.removeprefix("\ufeff").replace("\xa0", " ").splitlines()
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(">"):
            return _with_headless_start(lines, number, lookup, notices)
    return _without_headers(lines, lookup, notices)


def _with_headless_start(lines: list[str], header: int, lookup: Lookup, notices: Notices) -> bytes:
    """Line numbers after the first header are kept."""
    above, rest = lines[: header - 1], "\n".join(lines[header - 1 :]).encode(errors="replace")
    if not any(map(_is_residues, above)):
        notices.warn(f"The text above line {header} is not part of a sequence, and is left out.")
        return b"\n" * len(above) + rest
    start = _without_headers(above, lookup, notices)
    return start + b"\n" * (len(above) - start.count(b"\n")) + rest


def _without_headers(lines: list[str], lookup: Lookup, notices: Notices) -> bytes:
    if not any(map(_is_residues, lines)):
        return _by_name(re.findall(r"[^\s,;]+", "\n".join(lines)), lookup, notices)
    records = _named_rows(lines) or _joined(list(_blocks(lines, notices)))
    records = [part for record in records for part in _split(record, notices)]
    if len(records) > 1 and not all(record.name for record in records):
        notices.warn(
            f"The text has no headers, and is read as {len(records):,} sequences. "
            "If it is one, put a line like '>name' above it."
        )
    texts = []
    for number, record in enumerate(records, 1):
        name = record.name or (f"{NAME}_{number}" if len(records) > 1 else NAME)
        texts.append("\n".join([f">{name}", *record.rows, ""]).encode(errors="replace"))
        strict = Notices(strict=True, warn=lambda _: None)  # so that errors have the user's lines
        list(read_fasta([texts[-1]], NAME, strict, first_line=record.line - 1))
    return b"".join(texts)


def _by_name(words: list[str], lookup: Lookup, notices: Notices) -> bytes:
    found, missing = list[bytes](), list[str]()
    for word in dict.fromkeys(words[:_MOST_NAMES]):
        if text := lookup(word):
            found.append(text)
        elif len(missing := [*missing, word]) > _MOST_MISSES:
            break
    if len(missing) > len(found) and all(map(str.isalpha, missing)):
        shown = " ".join(words[:12])[:40]
        problem = f"{shown!r} looks like words, not a protein or the name of one in the database."
        raise InputError(f"{problem} {_RESIDUES_ANYWAY}")
    if len(words) > _MOST_NAMES:
        raise InputError(f"there are over {_MOST_NAMES:,} names, which is the limit. Split them.")
    if not missing:
        return b"".join(found)
    names = listed([repr(word[:40]) for word in missing])
    raise InputError(
        f"this is not a protein sequence, and no database here has the name or accession {names}. "
        "Paste the residues."
    )


def _is_residues(line: str) -> bool:
    """Residues come in one long run, or in groups of one size and one case."""
    if _MARKER.fullmatch(line):
        return False
    groups = _POSITION.sub(" ", line).split()
    letters = "".join(groups)
    if _RUN.search(line):
        longest = max(map(len, groups))
        is_word = longest < 30 and len(_RARE.findall(letters)) * 12 > len(letters)
        return not is_word and (longest * 3 > len(letters) or all(map(_GROUP.fullmatch, groups)))
    if not _GROUP.fullmatch(letters) or not any(map(str.isalpha, letters)):
        return False
    sizes = set(map(len, groups[:-1]))
    if sizes == {10}:
        return True
    regular = len(sizes) <= 1 and len(groups[-1]) <= max(sizes, default=len(letters))
    spaced_freely = letters.isupper() and len(letters) >= 6 * len(groups)
    return (regular or spaced_freely) and len(_RARE.findall(letters)) * 12 <= len(letters)


def _named_rows(lines: list[str]) -> list[_Record]:
    """Two columns, as from a spreadsheet. A name that comes again goes on, as in an alignment."""
    records: dict[str, _Record] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        row = _NAMED_ROW.fullmatch(line)
        if not row and not records and number == 1 and not _is_residues(line):
            continue  # the columns' titles
        if not row or _RUN.match(row[1]) or (row[1].isdigit() and "\t" not in line):
            return []
        records.setdefault(row[1], _Record(number, row[1])).rows.append(row[2])
    return list(records.values())


def _blocks(lines: list[str], notices: Notices) -> Iterator[_Record]:
    """Runs of residue lines, each with the line of words above it as its name."""
    record, words = None, list[tuple[int, str]]()
    for number, line in enumerate([*lines, ""], 1):
        blank, groups = not line.strip(), _POSITION.sub(" ", line).split()
        if not blank and not groups and not line.strip().isdigit():
            continue  # a ruler
        if record and groups and _goes_on(record, line):
            record.rows.append(line)
            continue
        if record and not groups and not blank:
            record.rows.append("")
            continue
        if record:
            yield record
        record = None
        if _is_residues(line) and not _is_name(line, lines[number : number + 1]):
            record = _Record(number, _name_from(words, notices), [line])
            words = []
        elif groups and not _MARKER.fullmatch(line):
            words.append((number, line.strip()))
    if words:
        raise InputError(
            f"{NAME}, line {words[0][0]}: {words[0][1][:40]!r} is not part of a protein. "
            f"Delete it. {_RESIDUES_ANYWAY}"
        )


def _goes_on(record: _Record, line: str) -> bool:
    """The last line of a sequence is too short to be judged by its letters."""
    if _is_residues(line):
        return True
    letters, above = "".join(_POSITION.sub(" ", line).split()), record.rows[-1]
    alike = letters.isupper() == above.isupper() and _GROUP.fullmatch(letters)
    full = _width(above) == _width(record.rows[0]) > len(letters)
    return bool(alike and full and len(line.split()) <= 2 and not _MARKER.fullmatch(line))


def _is_name(line: str, following: list[str]) -> bool:
    """Such as 'kinase' above a line of capitals."""
    return any(
        _width(line) < 20 <= _width(after) and line.isupper() != after.isupper()
        for after in following
        if _is_residues(after)
    )


def _name_from(words: list[tuple[int, str]], notices: Notices) -> str:
    if len(words) > 1:
        notices.warn(f"Lines {words[0][0]} to {words[-1][0]} are not residues, and are left out.")
    elif words:
        notices.warn(f"Line {words[0][0]} is read as a name: {words[0][1][:40]!r}.")
    return words[0][1] if len(words) == 1 else ""


def _joined(blocks: list[_Record]) -> list[_Record]:
    """Blank lines part sequences, unless they come after every full line or block of one."""
    sizes = list(map(len, blocks))
    even = len(set(sizes[:-1])) == 1 and sizes[-1] <= sizes[0] and sizes[0] % 10 == 0
    wrapped = all(_width(row) <= _WIDEST_WRAP for block in blocks for row in block.rows)
    if not (even and wrapped) or any(b.name or b.rows[0].split()[0] == "1" for b in blocks[1:]):
        return blocks
    first = blocks[0]
    for block in blocks[1:]:
        first.rows += [""] * (block.line - first.line - len(first.rows)) + block.rows
    return [first]


def _split(record: _Record, notices: Notices) -> Iterator[_Record]:
    """A sequence ends with a stop, with a short line among full ones, or with a very long line."""
    widths = [width for width in map(_width, record.rows) if width]
    widest = max(widths, default=0)
    one_a_line = min(widths[:-1], default=0) >= 30 and widest > _WIDEST_WRAP
    one_a_line &= widest % 10 > 0 or len(set(widths[:-1])) > 1
    wrapped = widths.count(widest) * 2 >= len(widths) and widths[0] == widest and widest % 10 == 0
    if not (record.name or one_a_line or wrapped) and len(set(widths[1:-1])) > 1:
        notices.warn(
            f"The {len(widths):,} lines from line {record.line} differ in length, but are read as "
            "one protein. If they are several, put a blank line between them."
        )
    part = _Record(record.line, record.name)
    for number, row in enumerate(record.rows, record.line + 1):
        part.rows.append(row)
        ends = one_a_line or (wrapped and _width(row) < widest) or row.rstrip().endswith("*")
        if ends and _width(row) and not record.name:
            yield part
            part = _Record(number)
    if len(part):
        yield part


def _width(row: str) -> int:
    return len(row) - sum(map(row.count, " \t0123456789"))

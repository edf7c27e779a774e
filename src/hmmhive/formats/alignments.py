"""Read multiple alignments, and tell aligned FASTA from a list of sequences."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from string import ascii_lowercase, ascii_uppercase
from typing import TYPE_CHECKING, Any

from hmmhive.errors import InputError
from hmmhive.formats.alphabets import PROTEIN, Alphabet
from hmmhive.formats.fasta import read_fasta, shown
from hmmhive.formats.source import (
    CHUNK_BYTES,
    FASTA_LIKE,
    MAX_RECORD_BYTES,
    STOCKHOLM,
    Source,
    with_lf,
)
from hmmhive.native import core
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from pyhmmer import easel

# What PyHMMER raises for bad input. An exception inside Easel can surface as SystemError.
LIBRARY_ERRORS = (ValueError, EOFError, RuntimeError, MemoryError, SystemError)

IF_UNALIGNED = "If the sequences are not aligned, give the format as fasta."

_GAPS = "-._~"
_ROWS = Alphabet(
    ascii_uppercase + _GAPS + "*",
    max_residues=MAX_RECORD_BYTES,
    if_too_long="the limit for a whole alignment.",
    dialect=core.Dialect.ALIGNED,
)
_COLUMNS = (core.SYMBOLS.ljust(32) + core.SYMBOLS.lower().replace("-", ".")).encode().ljust(256)
_GAP_CODES = bytes(map(_COLUMNS.index, b"-.~"))
_INSERTS = (ascii_lowercase + ".").encode()
_ANNOTATION = re.compile(rb">[ \t]*(?:ss|sa|aa)_")
# The endings by which Easel chooses between formats that look alike.
_TELLING_SUFFIXES = ("ph", "phy", "phyi", "phys", "slx", "selex", "pb")
_TWO_NUMBERS = rb"[\s\0]*\d+[ \t\0]+\d+(?![^\s\0])"
_QUIET = Notices(warn=lambda _: None)


def amino() -> "easel.AA":
    from pyhmmer import easel

    return easel.Alphabet.amino()


def format_by_suffix(source: Source) -> str | None:
    return source.suffix if source.suffix in FASTA_LIKE else None


def format_by_rows(rows: list[bytes]) -> str | None:
    """Whether FASTA is aligned.

    It needs two records and a gap; a final '.' is often a stop, and is not one. Rows of one
    length are afa, and rows with one number of upper-case letters and '-' are a3m.
    """
    if len(rows) < 2 or not any(b"-" in row or b"." in row[:-1] for row in rows):
        return None
    if len({len(row) for row in rows}) == 1:
        return "afa"
    return "a3m" if len({len(row.translate(None, _INSERTS)) for row in rows}) == 1 else None


def first_gapped_rows(source: Source) -> list[bytes]:
    """The complete records of the first megabyte of FASTA; none unless one has a gap."""
    head = source.head
    if len(head) > CHUNK_BYTES - 4:
        head = head[: head.rfind(b">")]
    blocks = list(read_fasta([head], "", replace(_QUIET), alphabet=_ROWS, keep_case=True))
    if not any(code in block.residues for block in blocks for code in _GAP_CODES):
        return []
    return [row.translate(_COLUMNS) for block in blocks for _, row in block]


def rules_for(source: Source, alphabet: Alphabet, notices: Notices) -> Alphabet:
    """How to take FASTA that may be aligned as a list of sequences.

    Unless it is told the format, HMMER keeps every '.' in place and refuses a '-'.
    """
    if source.format not in (None, *FASTA_LIKE):
        return alphabet
    named = source.format or format_by_suffix(source)
    if not source.format:
        rows = first_gapped_rows(source)
        format = named or format_by_rows(rows)
        if not format:
            return alphabet
        if not any(b"-" in row for row in rows) and not _ANNOTATION.search(source.head):
            if rows and "." in alphabet.characters:
                notices.warn(
                    f"{source.name}: to drop its gaps, give its format as {format}. "
                    "Until then each '.' keeps its place, as in HMMER."
                )
            return alphabet
    return replace(
        alphabet,
        characters="".join(c for c in alphabet.characters if c not in _GAPS),
        dialect=core.Dialect.ALIGNED,
        warns_of_gaps=not named,
    )


def read_alignments(
    source: Source, format: str | None = None, notices: Notices = _QUIET
) -> Iterator[tuple[int, "easel.DigitalMSA[Any]"]]:
    """Each alignment, after the line at which it starts."""
    format = format or source.format
    if format in ("stockholm", "pfam") or re.match(STOCKHOLM, source.head.lstrip()):
        for line, text in source.records("alignment"):
            yield from ((line, msa) for msa in _parse(text, "stockholm", source, line))
        return
    if format in FASTA_LIKE:
        text, format = _clean_fasta(source, format, notices), "afa" if format == "afa" else "a2m"
    else:
        text = with_lf(_whole(source))
        if format in ("phylip", "phylips") or (not format and re.match(_TWO_NUMBERS, text)):
            text = _checked_phylip(text, source)
        elif not format and re.match(rb"\s*CLUSTAL", text):
            format = "clustal"
    yield from ((1, msa) for msa in _parse(text, format, source))


def without_gaps(row: "easel.DigitalSequence[Any]") -> bytes:
    return bytes(row.sequence).translate(None, _GAP_CODES)


def warn_if_nucleotides(
    msa: "easel.DigitalMSA[Any]", name: bytes, file: str, notices: Notices
) -> None:
    """Its first rows are judged as one sequence would be."""
    rows = b"".join(map(without_gaps, islice(msa.sequences, 10)))[: PROTEIN.max_residues]
    name = b"_".join(name.split()) or b"alignment"
    list(read_fasta([b">%b\n%b" % (name, rows.translate(_COLUMNS))], file, notices))


def _clean_fasta(source: Source, format: str, notices: Notices) -> bytes:
    """Rows that Easel is sure to read. Without a bad one the profile would be another."""
    text = _whole(source)
    alphabet = _ROWS if format == "afa" else replace(_ROWS, characters=ascii_uppercase + _GAPS)
    blocks = read_fasta(
        [text], source.name, replace(notices, strict=True), alphabet=alphabet, keep_case=True
    )
    records = [(label.partition(b"\0")[0], row) for block in blocks for label, row in block]
    rows = [row.translate(_COLUMNS) for _, row in records]
    if format != "afa":
        # In A2M an O is not a residue, and Easel miscounts an o. In A3M it is pyrrolysine,
        # which HMMER scores as lysine.
        table, deleted = bytes.maketrans(b"oO~", b"kK-"), b"oO" if format == "a2m" else b""
        rows = [row.translate(table, deleted) for row in rows]
    widths = [len(row if format == "afa" else row.translate(None, _INSERTS)) for row in rows]
    if not any(widths):
        raise InputError(f"{source.name}: the alignment has no columns.")
    for number, width in enumerate(widths):
        if width != widths[0]:
            names = [name for name, _ in records[: number + 1]]
            unit = "columns" if format == "afa" else "match columns (upper case and '-')"
            raise InputError(
                f"{source.name}, line {_header_line(text, names)}: row {shown(names[-1])} has "
                f"{width:,} {unit}, but {shown(names[0])} has {widths[0]:,}. " + IF_UNALIGNED
            )
    if format != "afa":
        _limit_size(source, len(rows), _expanded_width(rows))
    return b"".join(
        b">%b\n%b\n" % (name, row) for (name, _), row in zip(records, rows, strict=True)
    )


def _checked_phylip(text: bytes, source: Source) -> bytes:
    """Easel takes a leading 0 for octal, loops for ever on no rows, and when it guesses the
    width of names may look as far past the end as a line is long.
    """
    size = re.match(rb"\s*([1-9]\d*)[ \t]+([1-9]\d*)\s", text)
    if not size or float(size[1]) * float(size[2]) > len(text):
        raise InputError(
            f"{source.name}, line 1: PHYLIP starts with its numbers of rows and columns, "
            "and these are missing or do not fit the rest. Is the file truncated?"
        )
    return text + b"\n" * max(map(len, io.BytesIO(text)))


def _header_line(text: bytes, names: list[bytes]) -> int:
    """Where the last of these records starts. Names may repeat."""
    text, name = with_lf(text), names[-1]
    headers = re.finditer(rb">[ \t]*%b(?![^ \t\n\0]).*" % re.escape(name), text)
    header = next(islice(headers, names.count(name) - 1, None), None)
    return text.count(b"\n", 0, header.start() if header else 0) + 1


def _whole(source: Source) -> bytes:
    text = bytearray()
    for chunk in source.chunks():
        text += chunk
        _limit_size(source, 1, len(text))
    return bytes(text)


def _limit_size(source: Source, rows: int, columns: int) -> None:
    if rows * columns > MAX_RECORD_BYTES:
        raise InputError(f"{source.name}: the alignment is over 1 GB in full. Use fewer rows.")


def _expanded_width(rows: list[bytes]) -> int:
    """The columns of an A3M once every row has room for the longest insert at each place."""
    longest: dict[int, int] = {}
    matches = 0
    for row in rows:
        row, inserted = row.replace(b".", b""), 0
        for insert in re.finditer(rb"[a-z]+", row):
            place = insert.start() - inserted
            longest[place] = max(longest.get(place, 0), len(insert[0]))
            inserted += len(insert[0])
        matches = max(matches, len(row) - inserted)
    return matches + sum(longest.values())


def _parse(
    text: bytes, format: Any, source: Source, first_line: int = 1
) -> list["easel.DigitalMSA[Any]"]:
    """With no format, Easel guesses."""
    from pyhmmer import easel

    def read(stored: Any) -> list["easel.DigitalMSA[Any]"]:
        with easel.MSAFile(stored, format, digital=True, alphabet=amino()) as file:
            if alignments := list(file):
                return alignments
        raise ValueError("it has no rows")

    # Easel would take such a line for shorter than the rows, and read past its end.
    if b"\0" in text and (markup := re.search(rb"(?m)^[ \t]*#=(?!G[FS]).*\0", text)):
        line = first_line + text.count(b"\n", 0, markup.start())
        raise InputError(f"{source.name}, line {line}: it holds NUL, so the file is damaged.")
    try:
        # On a stream, PyHMMER 0.12.3 misreads SELEX and crashes when it cannot guess.
        if format not in (None, "selex"):
            return read(io.BytesIO(text))
        with _as_file(text, source) as path:
            return read(path)
    except LIBRARY_ERRORS as error:
        if str(error).startswith("Could not determine format"):
            raise InputError(
                f"{source.name}, line 1: starts like PHYLIP or SELEX, but its rows fit neither. "
                "Give its format to learn where they fail. Stockholm starts with '# STOCKHOLM 1.0'."
            ) from error
        with _as_file(text, source) as path:
            line = core.alignment_error_line(os.fsencode(path), format or "")
        line = min(line, text.rstrip().count(b"\n") + 1)
        found = next(islice(io.BytesIO(text), max(0, line - 1), None), b"")
        hint = " In PHYLIP, pad names to 10 columns." if re.match(rb"\s*\d+ +\d", text) else ""
        raise InputError(
            f"{source.name}, line {first_line + max(0, line - 1)}: {_complaint(error, found, hint)}"
        ) from error


def _complaint(error: Exception, line: bytes, hint: str) -> str:
    raw = error.object if isinstance(error, UnicodeDecodeError) else str(error).encode()
    reason = shown(raw).removeprefix("Could not parse file: ").rstrip(".")
    if b"\xc2\xa0" in line:
        return "the line holds a no-break space. Replace it with an ordinary one."
    row = line.split(None, 1)[-1] if line.strip() else b""
    wrong = re.search(rb"[^A-Za-z*._~ \n-][\x80-\xbf]*", row)
    if wrong and re.search("invalid|illegal|^$", reason):
        return f"'{shown(wrong[0])}' is neither an amino acid nor a gap. Delete or correct it."
    return f"not a usable protein alignment ({reason or 'see that line'}).{hint}"


@contextmanager
def _as_file(text: bytes, source: Source) -> Iterator[str]:
    import tempfile

    suffix = source.suffix if source.suffix in _TELLING_SUFFIXES else "txt"
    with tempfile.NamedTemporaryFile(suffix=f".{suffix}") as copy:
        copy.write(text)
        copy.flush()
        yield copy.name

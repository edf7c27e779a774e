"""Read multiple alignments, and tell aligned FASTA from a list of sequences."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from string import ascii_lowercase, digits, whitespace
from typing import Any

from pyhmmer import easel

from hmmhive.errors import InputError
from hmmhive.formats.source import CHUNK_BYTES, MAX_RECORD_BYTES, Source, with_lf

AMINO = easel.Alphabet.amino()
# What PyHMMER raises for bad input. An exception inside Easel can surface as SystemError.
LIBRARY_ERRORS = (ValueError, EOFError, RuntimeError, MemoryError, SystemError)
FASTA_LIKE = ("afa", "a2m", "a3m")

_SUFFIX = re.compile(r"\.(afa|a2m|a3m)(?:\.(?:gz|bz2|xz|zst))?\Z", re.IGNORECASE)
# HH-suite's secondary structure and solvent accessibility lines, which pose as rows.
_ANNOTATIONS = (b"ss_pred", b"ss_conf", b"ss_dssp", b"sa_dssp")
_NOT_COLUMNS = (whitespace + digits + "\0\x1a").encode()
_INSERTS = (ascii_lowercase + ".").encode()


def format_by_suffix(source: Source) -> str | None:
    suffix = _SUFFIX.search(source.name)
    return suffix[1].lower() if suffix else None


def format_by_rows(source: Source) -> str | None:
    """Whether FASTA is aligned, from the complete records of its first megabyte.

    It needs two records and a gap; a final '.' is often a stop, and is not one. Rows of one
    length are afa, and rows with one number of upper-case letters and '-' are a3m.
    """
    head = source.head
    if len(head) > CHUNK_BYTES - 4:
        head = head[: head.rfind(b">")]
    rows = [row for _, row in _rows(head)]
    if len(rows) < 2 or not any(b"-" in row or b"." in row[:-1] for row in rows):
        return None
    if len({len(row) for row in rows}) == 1:
        return "afa"
    return "a3m" if len({len(row.translate(None, _INSERTS)) for row in rows}) == 1 else None


def read_alignments(source: Source, format: str | None = None) -> Iterator["easel.DigitalMSA[Any]"]:
    format = format or source.format
    if format in ("stockholm", "pfam") or source.head.lstrip().startswith(b"# STOCKHOLM"):
        for line, text in source.records("alignment"):
            yield from _parse(text, "stockholm", f"{source.name}, alignment at line {line}")
    elif format in FASTA_LIKE:
        rows = list(_rows(_whole(source)))
        if format != "afa":
            # In A2M an O is not a residue, and Easel miscounts an o. In A3M it is pyrrolysine,
            # which HMMER scores as lysine.
            change = (None, b"oO") if format == "a2m" else (bytes.maketrans(b"oO", b"kK"), b"")
            rows = [(header, row.translate(*change)) for header, row in rows]
            _limit_size(source, len(rows), _expanded_width([row for _, row in rows]))
        text = b"".join(b">%b\n%b\n" % row for row in rows)
        yield from _parse(text, "afa" if format == "afa" else "a2m", source.name)
    else:
        text = with_lf(_whole(source))
        if format in ("phylip", "phylips"):
            size = re.match(rb"\s*(\d{1,9})[ \t]+(\d{1,9})\s", text)
            if not size or not 0 < int(size[1]) * int(size[2]) <= len(text):
                raise InputError(f"{source.name}: its first line must count its rows and columns.")
        # Never let PyHMMER 0.12.3 guess: it crashes when it cannot.
        guess = "clustal" if text.lstrip().startswith(b"CLUSTAL") else "clustallike"
        yield from _parse(text, format or guess, source.name)


def without_annotations(source: Source) -> Iterator[bytes]:
    """The rows of aligned FASTA or A3M, as FASTA."""
    return (b">%b\n%b\n" % row for row in _rows(_whole(source)))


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


def _rows(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    for record in re.split(rb"\n[ \t]*>", b"\n" + with_lf(text))[1:]:
        header, _, lines = record.partition(b"\n")
        if not header.startswith(_ANNOTATIONS):
            yield header, lines.replace(b"\xc2\xa0", b"").translate(None, _NOT_COLUMNS)


def _parse(text: bytes, format: Any, where: str) -> Iterator["easel.DigitalMSA[Any]"]:
    try:
        with ExitStack() as stack:
            stored: Any = io.BytesIO(text)
            if format == "selex":  # which Easel misreads from a stream
                copy = stack.enter_context(tempfile.NamedTemporaryFile())
                copy.write(text)
                copy.flush()
                stored = copy.name
            file = easel.MSAFile(stored, format, digital=True, alphabet=AMINO)
            alignments = list(stack.enter_context(file))
        if not alignments:
            raise ValueError("it has no rows")
    except LIBRARY_ERRORS as error:
        raise InputError(
            f"{where}: not a usable protein alignment ({error}). "
            "If the sequences are not aligned, give the format as fasta."
        ) from error
    yield from alignments

"""Read sequences as letters. The engine's reader takes proteins only, and digitizes them."""

import io
import string
from collections.abc import Iterator
from typing import Literal

from hmmhive.errors import InputError
from hmmhive.formats import flatfile
from hmmhive.formats.alignments import FASTA_LIKE
from hmmhive.formats.labels import as_text
from hmmhive.formats.source import Source
from hmmhive.notices import Notices

Molecule = Literal["protein", "nucleotide"]

_LAYOUT = (string.whitespace + string.digits + "\x1a").encode()
_GAPS = b"-.~"
_ALLOWED = {
    "protein": string.ascii_letters.encode() + b"*",
    "nucleotide": b"ACGTURYKMSWBDHVNacgturykmswbdhvn",
}
_X_AS_N = bytes.maketrans(b"Xx", b"Nn")  # how repeat maskers blank out DNA
_BOM, _NO_BREAK_SPACE = "\ufeff".encode(), "\xa0".encode()
_DNA_SAMPLE = 10_000


def read_letters(
    source: Source, notices: Notices, molecule: Molecule | None
) -> Iterator[tuple[bytes, bytes]]:
    """The label and the letters of each sequence, in their case. None takes either molecule."""
    gaps, sample = 0, b""
    allowed = _ALLOWED[molecule or "protein"]
    for line, label, body in _records(source, notices):
        spaced = body.replace(_BOM, b"").replace(_NO_BREAK_SPACE, b"").translate(None, _LAYOUT)
        letters = spaced.translate(_X_AS_N if molecule == "nucleotide" else None, _GAPS)
        name = label.partition(b"\0")[0]
        if not name:
            notices.skip(f"{source.name}, line {line}: a record has no name. Put one after '>'.")
        elif wrong := letters.translate(None, allowed)[:1]:
            line += body.count(b"\n", 0, body.find(wrong)) + 1
            kind = "a nucleotide" if molecule == "nucleotide" else "an amino acid"
            hint = (
                "If the file holds proteins, choose a BLAST program that takes them."
                if wrong.isalpha()
                else "Check that the file is FASTA saved as plain text."
            )
            notices.skip(
                f"{source.name}, line {line}: {as_text(wrong)!r} is not {kind} "
                f"(record {as_text(name)}). {hint}"
            )
        else:
            gaps += len(spaced) - len(letters)
            if len(sample) < _DNA_SAMPLE:
                sample += letters[:_DNA_SAMPLE]
            yield label, letters
    if gaps:
        notices.warn(f"{source.name}: dropped {gaps:,} gap characters ('-' or '.').")
    other_letters = len(sample.upper().translate(None, b"ACGTUN"))
    if molecule == "protein" and len(sample) >= 100 and other_letters < len(sample) / 50:
        notices.warn(
            f"{source.name}: looks like DNA or RNA, but is read as protein. "
            "If it is, choose a BLAST program that takes nucleotides."
        )


def header(label: bytes) -> bytes:
    name, _, description, _ = label.split(b"\0")
    return b"%b %b" % (name, description) if description else name


def _records(source: Source, notices: Notices) -> Iterator[tuple[int, bytes, bytes]]:
    """The line, label and uncleaned body of each record."""
    if source.content == "empty":
        notices.warn(f"{source.name}: the file is empty.")
    elif source.content == "flatfile":
        for line, label, body in _fasta_records(flatfile.as_fasta(source, notices)):
            yield line, flatfile.restore_labels(label), body
    elif source.content == "fasta" or source.format in FASTA_LIKE:
        yield from _fasta_records(source.chunks())
    else:
        raise InputError(f"{source.name}: BLAST needs sequences as FASTA, GenBank or EMBL text.")


def _fasta_records(chunks: Iterator[bytes]) -> Iterator[tuple[int, bytes, bytes]]:
    label, start, body = None, 0, list[bytes]()
    lines = io.TextIOWrapper(io.BufferedReader(_Stream(chunks)), "latin-1", newline=None)
    for number, text in enumerate(lines, 1):
        line = text.encode("latin-1")
        if b">" in line and (opening := line.removeprefix(_BOM).lstrip()).startswith(b">"):
            if label is not None:
                yield start, label, b"".join(body)
            name, description, *_ = [*opening[1:].replace(b"\0", b" ").split(None, 1), b"", b""]
            label, start, body = b"%b\0\0%b\0" % (name, description.rstrip()), number, []
        else:
            body.append(b"\n" if line.startswith((b";", b"#")) else line)
    if label is not None:
        yield start, label, b"".join(body)


class _Stream(io.RawIOBase):
    """A file over chunks of bytes."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        if not (count := self._current.readinto(buffer)):
            self._current = io.BytesIO(next(self._chunks, b""))
            count = self._current.readinto(buffer)
        return count

"""GenBank, DDBJ, EMBL and UniProt text, with the names and descriptions that HMMER takes."""

import re
from collections.abc import Iterator

from hmmhive.formats.labels import as_text
from hmmhive.formats.source import CHUNK_BYTES, Source
from hmmhive.notices import Notices

# Parts the accession from the description on their way through a FASTA header.
_SEPARATOR = b"\x02"
_CONTROLS_TO_SPACES = bytes.maketrans(b"\0\1\2", b"   ")
# As in HMMER, a digit may stand anywhere.
_IN_RESIDUES = bytes.maketrans(b"0123456789", b" " * 10)

_NAME = re.compile(rb"^(?:LOCUS +(\S+)|ID   +([^\s;]+))", re.MULTILINE)
_ACCESSION = re.compile(rb"\n(?:VERSION   +(\S+)|AC   ([^;\n]+))")
_DESCRIPTION = re.compile(rb"\n(?:DEFINITION .|DE   )(.*)")
_SEQUENCE = re.compile(rb"\n(?:ORIGIN|SQ   ).*\n")


def as_fasta(source: Source, notices: Notices) -> Iterator[bytes]:
    """FASTA in which every residue keeps its line number. Pass its labels to `restore_labels`."""
    text, next_line = bytearray(), 1
    for line, record in source.records("record"):
        name, sequence = _NAME.search(record), _SEQUENCE.search(record)
        if not name or not sequence:
            lacks = f"record {as_text(name[1] or name[2])} has no" if name else "no LOCUS, ID,"
            notices.skip(
                f"{source.name}, line {line}: {lacks} ORIGIN or SQ line. "
                "Download it again with its sequence."
            )
            continue
        header = record[: sequence.end()].translate(_CONTROLS_TO_SPACES)
        if len(_NAME.findall(header)) > 1 or _NAME.search(record, sequence.end()):
            raise source.truncated("record", line)
        accession = _ACCESSION.search(header)
        residues = record[sequence.end() : record.rindex(b"//")].translate(_IN_RESIDUES)
        if b">" in residues:
            notices.skip(
                f"{source.name}, line {line}: record {as_text(name[1] or name[2])} has a '>' "
                "among its residues. Keep FASTA in a file of its own."
            )
            continue
        entry = b"%b>%b %b%b%b%b%b" % (
            b"\n" * max(0, line - next_line),
            (name[1] or name[2]).translate(_CONTROLS_TO_SPACES),
            accession[1] or accession[2] if accession else b"",
            _SEPARATOR,
            b" ".join(part.rstrip() for part in _DESCRIPTION.findall(header)),
            b"\n" * header.count(b"\n"),
            residues,
        )
        text += entry
        next_line += entry.count(b"\n")
        if len(text) >= CHUNK_BYTES:
            yield bytes(text)
            text.clear()
    if text:
        yield bytes(text)


def restore_labels(labels: bytes) -> bytes:
    return labels.replace(b"\0\0", b"\0").replace(_SEPARATOR, b"\0")

"""Sequences as letters, which is how BLAST takes them."""

from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import Literal

from hmmhive.formats.alphabets import Alphabet
from hmmhive.formats.labels import split_label
from hmmhive.formats.sequences import read_sequences, spell
from hmmhive.formats.source import Source
from hmmhive.native import core
from hmmhive.notices import Notices

Molecule = Literal["protein", "nucleotide"]

_EITHER = Alphabet(
    ascii_uppercase + "*",
    max_residues=2**31 - 1,
    if_too_long="BLAST's limit.",
    dialect=core.Dialect.BLAST,
)
_ALPHABETS = {
    None: _EITHER,
    "protein": replace(
        _EITHER, if_nucleotides="this program takes protein. Choose one that takes nucleotides."
    ),
    "nucleotide": replace(
        _EITHER,
        characters="ACGTURYKMSWBDHVNX",
        residue="a nucleotide",
        if_protein="If the file holds proteins, choose a BLAST program that takes them.",
    ),
}
_X_AS_N = bytes.maketrans(b"Xx", b"Nn")  # how repeat maskers blank out DNA


def read_letters(
    source: Source, notices: Notices, molecule: Molecule | None
) -> Iterator[tuple[bytes, bytes]]:
    """The label and the letters of each sequence, in their case. None takes either molecule."""
    synonyms = _X_AS_N if molecule == "nucleotide" else None
    for block in read_sequences(source, notices, _ALPHABETS[molecule], keep_case=True):
        for label, residues in block:
            yield label[:-1].rstrip() + b"\0", spell(residues).encode().translate(synonyms)


def header(label: bytes) -> bytes:
    name, _, description = split_label(label)
    return b"%b %b" % (name, description) if description else name

"""What each kind of search takes as a sequence, and what it advises about the rest."""

from dataclasses import dataclass

from hmmhive.native import core


@dataclass(frozen=True)
class Alphabet:
    """Whatever the alphabet, a residue's code is its place in `core.SYMBOLS`."""

    characters: str  # in upper case; a gap character that is not here is dropped
    residue: str = "an amino acid"
    max_residues: int = core.MAX_RESIDUES
    if_too_long: str = "the limit of HMMER's method. Is it a genome rather than a protein?"
    if_protein: str = ""
    if_nucleotides: str = ""
    for_blast: bool = False  # a header goes on past ^A, and any '#' line is a comment


PROTEIN = Alphabet(
    core.PROTEIN, if_nucleotides="this search is for protein. Translate nucleotides first."
)
NUCLEOTIDES = Alphabet(
    "ACGTURYMKSWHBVDNXI*_~",
    "a nucleotide",
    if_too_long="the limit of this method. HMMER's nhmmer searches genomes.",
    if_protein="The profiles are of DNA or RNA, so the sequences must be too.",
)

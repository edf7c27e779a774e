"""What each kind of search takes as a sequence, and what it advises about the rest."""

from dataclasses import dataclass

from hmmhive.native import core


@dataclass(frozen=True)
class Alphabet:
    """Whatever the alphabet, a residue's code is its place in `core.SYMBOLS`."""

    characters: str  # as for FastaRules in native/input/fasta.h
    residue: str = "an amino acid"
    max_residues: int = core.MAX_RESIDUES
    if_too_long: str = (
        "the limit of HMMER's method. Is it a genome rather than a protein? Then use --genes."
    )
    if_protein: str = ""
    if_nucleotides: str = ""
    dialect: core.Dialect = core.Dialect.PLAIN
    warns_of_gaps: bool = True


PROTEIN = Alphabet(
    core.PROTEIN,
    if_nucleotides="this search is for protein. Translate nucleotides first, "
    "or call their genes with --genes.",
)
NUCLEOTIDES = Alphabet(
    "ACGTURYMKSWHBVDNXI*._~",
    "a nucleotide",
    if_too_long="the limit of this method. HMMER's nhmmer searches genomes.",
    if_protein="The profiles are of DNA or RNA, so the sequences must be too.",
)

"""Read sequences in blocks, from any format, with residues as HMMER's digital codes."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hmmhive.errors import InputError
from hmmhive.formats import alignments, flatfile, hmmpgmd
from hmmhive.formats.alphabets import PROTEIN, Alphabet
from hmmhive.formats.fasta import SequenceBlock, cause, read_fasta
from hmmhive.formats.labels import label_of, make_label, split_label
from hmmhive.formats.parallel import ALONE, Helpers
from hmmhive.formats.source import FASTA_LIKE, Source
from hmmhive.native import core
from hmmhive.notices import Notices

__all__ = [
    "SequenceBlock",
    "digitize",
    "fasta_record",
    "read_fasta",
    "read_sequences",
    "searchable",
    "spell",
]

# Of the ways to write a gap, '.' is one that FASTA may hold.
_SYMBOLS = core.SYMBOLS.replace("-", ".")
_LETTERS = (_SYMBOLS.ljust(32, "?") + _SYMBOLS.lower()).encode().ljust(256, b"?")
_PYRROLYSINE = bytes(map(_LETTERS.index, b"Oo"))


def spell(residues: bytes) -> str:
    """Digital codes as letters, which are upper case unless they were read with `keep_case`."""
    return residues.translate(_LETTERS).decode()


def fasta_record(name: str, description: str, letters: str) -> bytes:
    text, label = letters.encode(), make_label(name, None, description)
    return core.fasta_text(text, array("I", [len(text)]).tobytes(), label)


def digitize(letters: str, name: str) -> bytes:
    """The codes of one sequence, under the same rules as a FASTA record."""
    if ">" in letters:
        raise InputError(f"sequence {name}: '>' is not an amino acid. Give the residues alone.")
    text = f">{'_'.join(name.split()) or 'sequence'}\n{letters}".encode(errors="replace")
    blocks = read_fasta([text], f"sequence {name}", Notices(strict=True), first_line=0)
    return b"".join(block.residues for block in blocks)


def read_sequences(
    source: Source,
    notices: Notices,
    alphabet: Alphabet = PROTEIN,
    keep_case: bool = False,
    helpers: Helpers = ALONE,
) -> Iterator[SequenceBlock]:
    """The sequences of any source that has some. An alignment gives its rows, without gaps."""

    def parse(
        chunks: Iterable[bytes],
        notices: Notices = notices,
        alphabet: Alphabet = alphabet,
        helpers: Helpers = helpers,
    ) -> Iterator[SequenceBlock]:
        return read_fasta(
            chunks, source.name, notices, source.first_line, alphabet, keep_case, helpers
        )

    if source.content == "empty":
        notices.warn(f"{source.name}: the file is empty.")
    elif source.holds_profiles or source.content == "hive":
        found = "a built protein database" if source.content == "hive" else "a file of profiles"
        raise InputError(f"{source.name}: is {found}. Give sequences as FASTA, GenBank or EMBL.")
    elif source.content == "flatfile":
        for block in parse(flatfile.as_fasta(source, notices), helpers=ALONE):  # notices in order
            yield replace(block, labels=flatfile.restore_labels(block.labels))
    elif source.content == "hmmpgmd":
        membership, residues = hmmpgmd.Membership(source), 0
        # Clients know a sequence by its position, which skipping a record would shift.
        for block in parse(source.chunks(helpers), replace(notices, strict=True)):
            labels, members = membership.split(block.labels)
            residues += len(block.residues)
            yield replace(block, labels=labels, members=members)
        membership.check(residues)
    elif source.content == "alignment" and source.format not in FASTA_LIKE:
        for _, msa in alignments.read_alignments(source):
            rows = ((label_of(row), alignments.without_gaps(row)) for row in msa.sequences)
            yield SequenceBlock.of(searchable(rows, source.name, notices, alphabet))
    else:
        for block in parse(
            source.chunks(helpers), alphabet=alignments.rules_for(source, alphabet, notices)
        ):
            if source.format == "a2m":  # in which O is not a residue
                yield SequenceBlock.of((n, row.translate(None, _PYRROLYSINE)) for n, row in block)
            else:
                yield block


def searchable(
    sequences: Iterable[tuple[bytes, bytes]],
    file: str,
    notices: Notices,
    alphabet: Alphabet = PROTEIN,
) -> Iterator[tuple[bytes, bytes]]:
    """Hold the labels and codes that Easel has read to the alphabet and its limit."""
    for label, residues in sequences:
        wrong = spell(residues).lstrip(alphabet.characters)[:1].encode()
        if wrong or len(residues) > alphabet.max_residues:
            kind = "character" if wrong else "length"
            notices.skip(f"{file}: {cause(kind, split_label(label)[0], wrong, alphabet)}")
        else:
            yield label, residues

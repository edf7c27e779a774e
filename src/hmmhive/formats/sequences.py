"""Read sequences in blocks, with residues as HMMER's digital codes."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from hmmhive.errors import InputError
from hmmhive.formats import alignments, flatfile, hmmpgmd
from hmmhive.formats.alphabets import PROTEIN, Alphabet
from hmmhive.formats.labels import as_text, label_of, split_label
from hmmhive.formats.source import Source
from hmmhive.native import core
from hmmhive.notices import Notices

_LETTERS = (core.SYMBOLS.ljust(32, "?") + core.SYMBOLS.lower()).encode().ljust(256, b"?")
_GAP_CODES = bytes(map(core.SYMBOLS.index, "-~"))

_PROBLEMS = {
    "character": "{found!r} is not {alphabet.residue} (record {name}). {hint}",
    "length": "record {name} has over {alphabet.max_residues:,} residues, {alphabet.if_too_long}",
    "start": "there is text before the first header. A FASTA record starts with '>name'.",
    "name": "a record has no name. Put one after '>'.",
    "header": "the header of record {name} is over 1 MB long. Are its line breaks missing?",
}
_USUAL_HINT = "Check that the file is FASTA saved as plain text."
_HINTS = [
    ("\0", "The file is damaged, or its copy or download was cut short."),
    ("|=:[]()", "Has a header lost its '>', or been broken over two lines?"),
    ('",', "Was the file saved from a spreadsheet? Save it as plain text."),
    ("?#+", "Write X for an unknown residue and * for a stop."),
]


@dataclass(frozen=True)
class SequenceBlock:
    """Sequences end to end. `lengths` and `members` hold one uint32 for each."""

    residues: bytes
    lengths: bytes
    labels: bytes
    members: bytes = b""

    def __len__(self) -> int:
        return len(self.lengths) // 4

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        """The label and the residues of each sequence."""
        fields = self.labels.split(b"\0")
        start = 0
        for i, length in enumerate(array("I", self.lengths)):
            yield (
                b"\0".join(fields[3 * i : 3 * i + 3]) + b"\0",
                self.residues[start : start + length],
            )
            start += length

    def in_member(self, member: int) -> "SequenceBlock":
        """With every sequence in one member database, counted from 0."""
        return replace(self, members=array("I", [1 << member]).tobytes() * len(self))

    def numbered_from(self, member: int) -> "SequenceBlock":
        """With its own member databases placed after `member` others."""
        shifted = array("I", (bits << member for bits in array("I", self.members)))
        return replace(self, members=shifted.tobytes())

    @classmethod
    def of(cls, sequences: Iterable[tuple[bytes, bytes]]) -> "SequenceBlock":
        pairs = list(sequences)
        return cls(
            b"".join(residues for _, residues in pairs),
            array("I", (len(residues) for _, residues in pairs)).tobytes(),
            b"".join(label for label, _ in pairs),
        )


def spell(residues: bytes) -> str:
    """Digital codes as letters, which are upper case unless they were read with `keep_case`."""
    return residues.translate(_LETTERS).decode()


def digitize(letters: str, name: str) -> bytes:
    """The codes of one sequence, under the same rules as a FASTA record."""
    if ">" in letters:
        raise InputError(f"sequence {name}: '>' is not an amino acid. Give the residues alone.")
    text = f">{'_'.join(name.split()) or 'sequence'}\n{letters}".encode(errors="replace")
    blocks = read_fasta([text], f"sequence {name}", Notices(strict=True), first_line=0)
    return b"".join(block.residues for block in blocks)


def read_sequences(
    source: Source, notices: Notices, alphabet: Alphabet = PROTEIN, keep_case: bool = False
) -> Iterator[SequenceBlock]:
    """The sequences of any source that has some. An alignment gives its rows, without gaps."""

    def parse(chunks: Iterable[bytes], notices: Notices = notices) -> Iterator[SequenceBlock]:
        return read_fasta(chunks, source.name, notices, source.first_line, alphabet, keep_case)

    format = source.format or alignments.format_by_suffix(source)
    if source.content == "empty":
        notices.warn(f"{source.name}: the file is empty.")
    elif source.content in ("profiles", "binary profiles", "hive"):
        found = "a built protein database" if source.content == "hive" else "a file of profiles"
        raise InputError(f"{source.name}: is {found}. Give sequences as FASTA, GenBank or EMBL.")
    elif source.content == "flatfile":
        for block in parse(flatfile.as_fasta(source, notices)):
            yield replace(block, labels=flatfile.restore_labels(block.labels))
    elif source.content == "hmmpgmd":
        membership, residues = hmmpgmd.Membership(source), 0
        # Clients know a sequence by its position, which skipping a record would shift.
        for block in parse(source.chunks(), replace(notices, strict=True)):
            labels, members = membership.split(block.labels)
            residues += len(block.residues)
            yield replace(block, labels=labels, members=members)
        membership.check(residues)
    elif format in ("a2m", "a3m"):
        yield from parse(alignments.without_annotations(source))
    elif source.content == "alignment" and format != "afa":
        for msa in alignments.read_alignments(source):
            rows = ((label_of(row), bytes(row.sequence)) for row in msa.sequences)
            yield SequenceBlock.of(_searchable(rows, alphabet, source, notices))
    else:
        yield from parse(source.chunks())


def read_fasta(
    chunks: Iterable[bytes],
    name: str,
    notices: Notices,
    first_line: int = 1,
    alphabet: Alphabet = PROTEIN,
    keep_case: bool = False,
) -> Iterator[SequenceBlock]:
    parser = core.FastaParser(
        alphabet.characters, alphabet.max_residues, keep_case, alphabet.for_blast
    )
    odd_name = None
    for chunk in chain(filter(None, chunks), [b""]):
        residues, lengths, labels, problems = parser.feed(chunk)
        for line, record, kind, found in problems:
            cause = _cause(kind, as_text(record), as_text(found), alphabet)
            notices.skip(f"{name}, line {line + first_line - 1}: {cause}")
        if not odd_name and b"\xa0" in labels:
            odd_name = next((n for n in labels.split(b"\0")[::3] if b"\xc2\xa0" in n), None)
        if lengths:
            yield SequenceBlock(residues, lengths, labels)
    if odd_name:
        notices.warn(
            f"{name}: the name {as_text(odd_name)!r} holds a no-break space, which does not end "
            "a name, here or in HMMER. Replace it with an ordinary space."
        )
    if parser.gaps:
        notices.warn(f"{name}: dropped {parser.gaps:,} gap characters ('-' or '.').")
    if alphabet.if_nucleotides and (count := parser.nucleotide_records):
        others = f" and {count - 1:,} more look" if count > 1 else " looks"
        notices.warn(
            f"{name}: {as_text(parser.first_nucleotide_name)}{others} like DNA or RNA, but "
            f"{alphabet.if_nucleotides}"
        )


def _cause(kind: str, name: str, found: str, alphabet: Alphabet) -> str:
    name = name if name.isprintable() else ascii(name)
    hint = next((hint for marks, hint in _HINTS if found and found in marks), _USUAL_HINT)
    if found.isascii() and found.isalpha():
        hint = alphabet.if_protein
    return _PROBLEMS[kind].format(name=name, found=found, hint=hint, alphabet=alphabet)


def _searchable(
    rows: Iterable[tuple[bytes, bytes]], alphabet: Alphabet, source: Source, notices: Notices
) -> Iterator[tuple[bytes, bytes]]:
    for label, row in rows:
        residues = row.translate(None, _GAP_CODES)
        wrong = spell(residues).lstrip(alphabet.characters)[:1]
        if wrong or len(residues) > alphabet.max_residues:
            kind, name = "character" if wrong else "length", as_text(split_label(label)[0])
            notices.skip(f"{source.name}: {_cause(kind, name, wrong, alphabet)}")
        else:
            yield label, residues

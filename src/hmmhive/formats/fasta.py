"""Run the native FASTA parser, and put what it finds into words."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hmmhive.formats.alphabets import PROTEIN, Alphabet
from hmmhive.formats.labels import as_text
from hmmhive.formats.parallel import ALONE, Helpers
from hmmhive.native import core
from hmmhive.notices import Notices

_PROBLEMS = {
    "character": "{found} is not {alphabet.residue} (record {name}). {hint}",
    "length": "record {name} has over {alphabet.max_residues:,} residues, {alphabet.if_too_long}",
    "start": "this text has no header above it. A FASTA record starts with '>name'.",
    "name": "a record has no name. Put one after '>'.",
    "header": "the header of record {name} is over 1 MB long. Are its line breaks missing?",
}
_DAMAGED = "there are NUL bytes (record {name}). The file is damaged; copy or download it again."
_HINTS = [
    ("|=:[]()", "Has a header lost its '>', or been broken over two lines?"),
    ("0123456789", "Is it a typo, or has a header lost its '>'? Position numbers stand apart."),
    ('",', "Was the file saved from a spreadsheet? Save it as plain text."),
    ("?+", "Write X for an unknown residue and * for a stop."),
    ("#;", "A comment needs a line that starts with ';'. A stop is written *."),
    ("*", "This format has no stops. Delete it, or write X."),
    ("\N{EN DASH}\N{EM DASH}\N{HORIZONTAL ELLIPSIS}", "Has a word processor replaced gaps?"),
]

# What a parser made of some text, and the parser if that was its last.
_Fed = tuple[tuple[bytes, bytes, bytes, list[Any]], core.FastaParser | None]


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

    def packed(self) -> core.PackedBlock:
        return core.PackedBlock(self.residues, self.lengths, self.labels)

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


def read_fasta(
    chunks: Iterable[bytes],
    name: str,
    notices: Notices,
    first_line: int = 1,
    alphabet: Alphabet = PROTEIN,
    keep_case: bool = False,
    helpers: Helpers = ALONE,
) -> Iterator[SequenceBlock]:
    """With helpers the text is cut at headers, and each piece has a parser of its own."""
    rules = (alphabet.characters, alphabet.max_residues, keep_case, alphabet.dialect)

    def feed(parser: core.FastaParser, text: bytes, size: int, last: bool) -> _Fed:
        return parser.feed(text, size), parser if last else None

    def calls() -> Iterator[Callable[[], _Fed]]:
        parser = core.FastaParser(*rules)
        for chunk in filter(None, chunks):
            if helpers.threads and (cut := chunk.rfind(b"\n>") + 1):
                yield partial(feed, parser, chunk, cut + 1, True)
                parser, chunk = core.FastaParser(*rules), chunk[cut:]
            yield partial(_given, feed(parser, chunk, len(chunk), False))
        yield partial(feed, parser, b"", 0, True)

    whole = core.FastaParser(*rules)
    for (residues, lengths, labels, problems), ended in helpers.in_order(calls()):
        for line, record, kind, found in problems:
            number = whole.lines + line + first_line - 1
            notices.skip(f"{name}, line {number}: {cause(kind, record, found, alphabet)}")
        if ended:
            whole.absorb(ended)
        if lengths:
            yield SequenceBlock(residues, lengths, labels)
    for warning in _warnings(whole, alphabet):
        notices.warn(f"{name}: {warning}")


def _given(fed: _Fed) -> _Fed:
    return fed


def cause(kind: str, record: bytes, found: bytes, alphabet: Alphabet) -> str:
    """One of the parser's problems, with what to do about it."""
    character = as_text(found)
    hint = next((hint for marks, hint in _HINTS if character in marks), "Delete or correct it.")
    return (_DAMAGED if (kind, found) == ("character", b"\0") else _PROBLEMS[kind]).format(
        name=shown(record) or "without a name",
        found=f"'{shown(found)}'",
        hint=alphabet.if_protein if found.isalpha() else hint,
        alphabet=alphabet,
    )


def shown(raw: bytes) -> str:
    """With escapes for whatever cannot be seen."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in as_text(raw))


def _warnings(parser: core.FastaParser, alphabet: Alphabet) -> Iterator[str]:
    if name := shown(parser.first_spaced_name):
        yield (
            f"the name '{name}' holds a no-break space, which does not end "
            "a name, here or in HMMER. Replace it with an ordinary space."
        )
    if name := shown(parser.first_damaged_name):
        yield f"a NUL byte cuts the header of {name} short, as in HMMER. Is the file damaged?"
    if name := shown(parser.first_unknown_annotation):
        yield (
            f"{name} is left out, like every row whose name starts with ss_, sa_ or aa_, which "
            "HH-suite keeps for annotation. If it is a sequence, rename it."
        )
    if parser.gaps and alphabet.warns_of_gaps:
        yield f"dropped {parser.gaps:,} gap characters ('-' or '.')."
    if alphabet.if_nucleotides and (count := parser.nucleotide_records):
        others = f" and {count - 1:,} more look" if count > 1 else " looks"
        name = shown(parser.first_nucleotide_name)
        yield f"{name}{others} like DNA or RNA, but {alphabet.if_nucleotides}"

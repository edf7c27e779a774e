"""Read protein sequences in blocks, with residues as HMMER's digital codes."""

import io
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from pyhmmer import easel

from hmmhive.errors import InputError
from hmmhive.formats.labels import as_text, make_label
from hmmhive.formats.source import Source
from hmmhive.native import core
from hmmhive.notices import Notices

_LETTERS = core.SYMBOLS.encode().ljust(256, b"?")

_PROBLEMS = {
    "character": "{found!r} is not an amino acid (record {name}). "
    "Check that the file is protein FASTA saved as plain text.",
    "length": f"record {{name}} has over {core.MAX_RESIDUES:,} residues, the limit of HMMER's "
    "method. Is it a genome rather than a protein?",
    "name": "a record has no name. Put one after '>'.",
    "header": "the header of record {name} is over 1 MB long. Are its line breaks missing?",
}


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

    @classmethod
    def of(cls, sequences: Iterable[tuple[bytes, bytes]]) -> "SequenceBlock":
        pairs = list(sequences)
        return cls(
            b"".join(residues for _, residues in pairs),
            array("I", (len(residues) for _, residues in pairs)).tobytes(),
            b"".join(label for label, _ in pairs),
        )


def spell(residues: bytes) -> str:
    """Digital codes as upper-case letters."""
    return residues.translate(_LETTERS).decode()


def digitize(letters: str, name: str) -> bytes:
    """The codes of one sequence, under the same rules as a FASTA record."""
    if ">" in letters:
        raise InputError(f"sequence {name}: '>' is not an amino acid. Give the residues alone.")
    text = [f">{'_'.join(name.split()) or 'sequence'}\n{letters}".encode()]
    blocks = read_fasta(text, f"sequence {name}", Notices(strict=True))
    return b"".join(block.residues for block in blocks)


def read_sequences(source: Source, notices: Notices) -> Iterator[SequenceBlock]:
    if source.content == "flatfile":
        return _read_flatfile(source)
    return read_fasta(source.chunks(), source.name, notices)


def read_fasta(chunks: Iterable[bytes], name: str, notices: Notices) -> Iterator[SequenceBlock]:
    parser = core.FastaParser()
    for chunk in chain(chunks, [b""]):
        residues, lengths, labels, problems = parser.feed(chunk)
        for line, record, kind, found in problems:
            cause = _PROBLEMS[kind].format(name=as_text(record), found=as_text(found))
            notices.skip(f"{name}, line {line}: {cause}")
        if lengths:
            yield SequenceBlock(residues, lengths, labels)
    if parser.gaps:
        notices.warn(f"{name}: dropped {parser.gaps:,} gap characters ('-' or '.').")


def _read_flatfile(source: Source) -> Iterator[SequenceBlock]:
    try:
        with easel.SequenceFile(io.BytesIO(source.read())) as file:
            yield SequenceBlock.of(
                (make_label(s.name, s.accession, s.description), digitize(s.sequence, s.name))
                for s in file
            )
    except (ValueError, EOFError) as error:
        raise InputError(f"{source.name}: {error}") from error

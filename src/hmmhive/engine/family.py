"""The profile of an alignment, and the alignment of sequences to a profile, by libhmmer."""

from collections.abc import Iterable, Iterator
from typing import Any

from pyhmmer import easel, plan7

from hmmhive.engine.queries import Query
from hmmhive.errors import InputError
from hmmhive.formats import alignments, profiles
from hmmhive.formats.labels import qualified, split_label
from hmmhive.formats.source import Source
from hmmhive.notices import Notices


def build(source: Source, notices: Notices, name: str | None = None) -> Iterator[bytes]:
    """The text of each alignment's profile, as hmmbuild writes it."""
    format = None
    if source.content == "fasta":
        rows = alignments.first_gapped_rows(source)
        format = alignments.format_by_suffix(source) or alignments.format_by_rows(rows) or "afa"
    elif source.content != "alignment":
        raise InputError(
            f"{source.name}: holds no alignment. Give Stockholm, Clustal, aligned FASTA or A3M."
        )
    try:
        for count, (text, where) in enumerate(
            profiles.profile_texts(source, format, notices, name)
        ):
            if name and count:
                raise InputError(f"{where}: --name fits only a file of one alignment. Drop it.")
            yield text
    except InputError as error:
        cause, unaligned, _ = str(error).partition(alignments.IF_UNALIGNED)
        if not unaligned:
            raise
        raise InputError(
            f"{cause}Align the sequences first: with 'hmmhive align', 'hmmhive search -A' "
            "or a program such as MAFFT."
        ) from error


def align(profile: Query, sequences: Iterable[Query], trim: bool = False) -> easel.MSA | None:
    """As hmmalign, with a column for each position of the profile. None without sequences.

    trim: leave out the residues before and after the part that matches.
    """
    rows = easel.DigitalSequenceBlock(alignments.amino(), map(_row, sequences))
    if not rows:
        return None
    hmm, aligner = profiles.from_binary(profile.hmm), plan7.TraceAligner()
    traces = aligner.compute_traces(hmm, rows)
    return aligner.align_traces(hmm, rows, traces, trim=trim, all_consensus_cols=True)


def _row(query: Query) -> "easel.DigitalSequence[Any]":
    """A '.' is an unknown residue here: libhmmer cannot align a gap."""
    row: Any = easel.TextSequence(sequence=query.sequence.replace(".", "X").replace("~", "X"))
    row.name, row.accession, row.description = split_label(query.label)
    if query.in_folder:
        row.name = qualified(query.source, query.name)
    return row.digitize(alignments.amino())  # type: ignore[no-any-return]

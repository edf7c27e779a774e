"""What jackhmmer writes about the rounds of an iterative search."""

import glob
import io
from collections.abc import Callable, Iterator
from typing import BinaryIO, Protocol

from hmmhive.engine.iteration import Round
from hmmhive.output.alignments import alignment_text
from hmmhive.output.hmmer import ReportParts, is_skipped, stockholm
from hmmhive.output.invocation import Invocation

CHECKPOINT_ENDINGS = {"--chkhmm": "hmm", "--chkali": "sto"}


class RoundWriter(Protocol):
    def write(self, found: Round) -> None: ...

    def finish(self) -> None: ...


class RoundsReportWriter(ReportParts):
    """`-o`: every round's hits, marked + if gained and - if lost."""

    def write(self, found: Round) -> None:
        if is_skipped(found.result):
            return
        if found.number == 1:
            self._write_query(found.query)
            self._file.write(b"\n")
        else:
            own = bool(found.query.residues)
            self._say(
                "@@",
                f"@@ Round:                  {found.number}",
                f"@@ Included in MSA:        {found._rows_before} subsequences ({own * 'query + '}"
                f"{found._rows_before - own} subseqs from {found._names_before} targets)",
                f"@@ Model size:             {found.result.query.length} positions",
                "@@",
                "",
            )
        self._write_hits(found.result)
        self._say(
            "",
            f"@@ New targets included:   {len(found.gained)}",
            f"@@ New alignment includes: {found._rows} subseqs (was {found._rows_before})"
            + (", including original query" if found.query.residues else ""),
        )
        if found.converged:
            self._say("@@", f"@@ CONVERGED (in {found.number} rounds). ", "@@", "")
        elif not found.last:
            self._say("@@ Continuing to next round.", "")
        if found.last:
            if self._alignment_file is not None:
                self._write_alignment_note(found._rows)
            self._say("//")

    def _say(self, *lines: str) -> None:
        self._file.write("".join(f"{line}\n" for line in lines).encode())


class FinalAlignmentWriter:
    """`-A`: the alignment of each query's last round."""

    def __init__(self, file: BinaryIO, invocation: Invocation) -> None:
        self._file, self._invocation = file, invocation

    def write(self, found: Round) -> None:
        if found.last:
            self._file.write(stockholm(found.alignment(), self._invocation))

    def finish(self) -> None:
        pass


class CheckpointWriter:
    """`--chkhmm` or `--chkali`: PREFIX-N.hmm or PREFIX-N.sto holds round N of every query."""

    def __init__(self, flag: str, prefix: str, open_file: Callable[[str], BinaryIO]) -> None:
        self._flag, self._prefix, self._open_file = flag, prefix, open_file
        self._files = {1: open_file(checkpoint_path(flag, prefix, 1))}

    def write(self, found: Round) -> None:
        if is_skipped(found.result):
            return
        if found.number not in self._files:
            path = checkpoint_path(self._flag, self._prefix, found.number)
            self._files[found.number] = self._open_file(path)
        if self._flag == "--chkali":
            text = alignment_text(found.alignment(), "pfam")
        else:
            found.profile().write(buffer := io.BytesIO())
            text = buffer.getvalue()
        self._files[found.number].write(text)

    def finish(self) -> None:
        pass


def checkpoint_path(flag: str, prefix: str, number: int) -> str:
    return f"{prefix}-{number}.{CHECKPOINT_ENDINGS[flag]}"


def existing_checkpoints(flag: str, prefix: str) -> Iterator[tuple[int, str]]:
    """The round and path of each file that checkpoints with this prefix could replace."""
    for path in glob.glob(f"{glob.escape(prefix)}-*.{CHECKPOINT_ENDINGS[flag]}"):
        number = path.rpartition("-")[2].partition(".")[0]
        if number.isdecimal() and path == checkpoint_path(flag, prefix, int(number)):
            yield int(number), path

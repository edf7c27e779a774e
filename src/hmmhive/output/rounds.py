"""What jackhmmer writes about the rounds of an iterative search."""

import glob
import io
from collections.abc import Callable, Iterator
from typing import BinaryIO, Protocol

from hmmhive.engine.iteration import Round
from hmmhive.engine.results import Result
from hmmhive.native import core
from hmmhive.output import TextWriter
from hmmhive.output.invocation import Invocation

CHECKPOINT_ENDINGS = {"--chkhmm": "hmm", "--chkali": "sto"}


class RoundWriter(Protocol):
    def write(self, found: Round) -> None: ...

    def finish(self) -> None: ...


class RoundsReportWriter:
    """`-o`: every round's hits, marked + if gained and - if lost."""

    def __init__(
        self, file: BinaryIO, invocation: Invocation, pool: core.Pool | None = None
    ) -> None:
        self._file, self._text = file, invocation.native()
        file.write(self._text.report_header())
        self._hits = TextWriter(core.Format.named("hits", self._text), file, pool=pool)

    def write(self, found: Round) -> None:
        if _is_skipped(found.result):
            return
        if found.number == 1:
            query = found.query
            heading = core.query_heading(query.label, query.kind == "sequence", query.length)
            self._file.write(heading + b"\n")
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
        self._hits.write(found.result)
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
            self._file.write(self._text.alignment_note(found._rows))
            self._say("//")

    def finish(self) -> None:
        self._say("[ok]")

    def _say(self, *lines: str) -> None:
        self._file.write("".join(f"{line}\n" for line in lines).encode())


class FinalAlignmentWriter:
    """`-A`: the alignment of each query's last round."""

    def __init__(self, file: BinaryIO, format: str, pool: core.Pool | None = None) -> None:
        self._file, self._format, self._pool = file, format, pool

    def write(self, found: Round) -> None:
        if found.last:
            write_alignment(self._file, found, self._format, self._pool)

    def finish(self) -> None:
        pass


class CheckpointWriter:
    """`--chkhmm` or `--chkali`: PREFIX-N.hmm or PREFIX-N.sto holds round N of every query."""

    def __init__(self, flag: str, prefix: str, open_file: Callable[[str], BinaryIO]) -> None:
        self._flag, self._prefix, self._open_file = flag, prefix, open_file
        self._files = {1: open_file(checkpoint_path(flag, prefix, 1))}

    def write(self, found: Round) -> None:
        if _is_skipped(found.result):
            return
        if found.number not in self._files:
            path = checkpoint_path(self._flag, self._prefix, found.number)
            self._files[found.number] = self._open_file(path)
        if self._flag == "--chkali":
            write_alignment(self._files[found.number], found, "pfam")
        else:
            found.profile().write(text := io.BytesIO())
            self._files[found.number].write(text.getvalue())

    def finish(self) -> None:
        pass


def write_alignment(
    file: BinaryIO, found: Round, format: str, pool: core.Pool | None = None
) -> None:
    """`found.alignment()` in one of `ALIGNMENT_FORMATS`. Stockholm is as jackhmmer writes it."""
    first = (found.query.label, found.query.residues)
    named = core.Format.named_alignment(format, found._label, "jackhmmer", *first, True)
    TextWriter(named, file, pool=pool).write(found._going_on)


def _is_skipped(result: Result) -> bool:
    """jackhmmer prints nothing for a query without residues."""
    return result.program == "phmmer" and not result.query.length


def checkpoint_path(flag: str, prefix: str, number: int) -> str:
    return f"{prefix}-{number}.{CHECKPOINT_ENDINGS[flag]}"


def existing_checkpoints(flag: str, prefix: str) -> Iterator[tuple[int, str]]:
    """The round and path of each file that checkpoints with this prefix could replace."""
    for path in glob.glob(f"{glob.escape(prefix)}-*.{CHECKPOINT_ENDINGS[flag]}"):
        number = path.rpartition("-")[2].partition(".")[0]
        if number.isdecimal() and path == checkpoint_path(flag, prefix, int(number)):
            yield int(number), path

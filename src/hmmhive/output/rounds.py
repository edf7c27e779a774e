"""What jackhmmer writes about the rounds of an iterative search."""

import glob
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, Protocol

from hmmhive.engine.findings import Converter
from hmmhive.engine.iteration import Round, Turn, findings_of
from hmmhive.native import core
from hmmhive.output import TextWriter
from hmmhive.output.invocation import Invocation

CHECKPOINT_ENDINGS = {"--chkhmm": "hmm", "--chkali": "sto"}


class RoundWriter(Protocol):
    def write(self, turns: Sequence[Turn]) -> None: ...

    def finish(self) -> None: ...


class RoundsFile:
    """`format` is "hmmer" for the report, with hits marked + if gained and - if lost; "profiles"
    for what each round searched with; or an alignment format, for what it gives.

    only_last: of each query's rounds.
    """

    def __init__(
        self,
        file: BinaryIO,
        format: str,
        invocation: Invocation | None = None,
        pool: core.Pool | None = None,
        only_last: bool = False,
    ) -> None:
        native = (invocation or Invocation("jackhmmer", "-", "-")).native()
        self._text = TextWriter(core.Format.named(format, native), file, pool=pool)
        self._is_report, self._only_last, self._convert = format == "hmmer", only_last, Converter()

    def write(self, turns: Sequence[Turn]) -> None:
        own = (turn for turn in turns if turn.last or not self._only_last)
        hits = (lambda found: found.result) if self._is_report else lambda found: found._going_on
        self._text.write_findings(findings_of(own, hits, self._convert))

    def finish(self) -> None:
        self._text.finish()


class CheckpointWriter:
    """`--chkhmm` or `--chkali`: PREFIX-N.hmm or PREFIX-N.sto holds round N of every query."""

    def __init__(
        self, flag: str, prefix: str, open_file: Callable[[str], BinaryIO], pool: core.Pool | None
    ) -> None:
        self._flag, self._prefix, self._open_file, self._pool = flag, prefix, open_file, pool
        self._files = {1: self._open(1)}

    def write(self, turns: Sequence[Turn]) -> None:
        by_number = defaultdict(list)
        for turn in turns:
            by_number[turn.number].append(turn)
        for number, own in by_number.items():
            if number not in self._files:
                self._files[number] = self._open(number)
            self._files[number].write(own)

    def finish(self) -> None:
        pass

    def _open(self, number: int) -> RoundsFile:
        file = self._open_file(checkpoint_path(self._flag, self._prefix, number))
        return RoundsFile(file, "profiles" if self._flag == "--chkhmm" else "pfam", pool=self._pool)


def write_alignment(file: BinaryIO, found: Round, format: str) -> None:
    """`found.alignment()` in one of `ALIGNMENT_FORMATS`. Stockholm is as jackhmmer writes it."""
    RoundsFile(file, format).write([Turn(1, found)])


def checkpoint_path(flag: str, prefix: str, number: int) -> str:
    return f"{prefix}-{number}.{CHECKPOINT_ENDINGS[flag]}"


def existing_checkpoints(flag: str, prefix: str) -> Iterator[tuple[int, str]]:
    """The round and path of each file that checkpoints with this prefix could replace."""
    for path in glob.glob(f"{glob.escape(prefix)}-*.{CHECKPOINT_ENDINGS[flag]}"):
        number = path.rpartition("-")[2].partition(".")[0]
        if number.isdecimal() and path == checkpoint_path(flag, prefix, int(number)):
            yield int(number), path

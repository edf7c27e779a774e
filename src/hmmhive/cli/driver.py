"""Run a search from a command line: `hmmhive search` and HMMER's four programs share this.

A command parses its flags, has a `Driver` open the two sides, and calls `Driver.run`.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO

import click
from pyhmmer import easel

from hmmhive.api import Searcher, open_searcher
from hmmhive.cli import common
from hmmhive.cli.main import EXIT_FAILED
from hmmhive.cli.query_file import Queries
from hmmhive.database import Database
from hmmhive.engine import machine
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.refine import first_hits
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.formats.profiles import AMINO
from hmmhive.output import Writer, hmmer
from hmmhive.output.invocation import Invocation
from hmmhive.output.writers import make_writer

if TYPE_CHECKING:
    from hmmhive.output.rounds import RoundWriter

FILE_FLAGS = ("-o", "-A", *(f"--{table}" for table in hmmer.TABLES))
CHECKPOINT_FLAGS = ("--chkhmm", "--chkali")


@dataclass(frozen=True)
class SearchRun:
    """What to make of the queries.

    outputs: a path for each flag, or for a format of `output.writers`; `-` is standard output.
    rounds: above 0 for an iterative search, with `building` as keywords of PyHMMER's Builder.
    seq_limit: how many of the hits of each round to keep, before anything is made of them.
    refine: passes each query's final result on, filtered.
    first_hits: `refine` reads no more of a result's hits.
    """

    invocation: Invocation
    options: SearchOptions
    outputs: Sequence[tuple[str, str]]
    rounds: int = 0
    seq_limit: int | None = None
    building: Mapping[str, Any] = field(default_factory=dict)
    refine: Callable[[Iterable[Result]], Iterable[Result]] | None = None
    alphabet: easel.Alphabet = field(default_factory=lambda: AMINO)
    first_hits: int | None = None


class Driver(ExitStack):
    """Holds the threads, files and progress bar of one command."""

    def __init__(self, cpu: int | None, max_memory: str | None, strict: bool) -> None:
        super().__init__()
        self.threads = machine.thread_count(cpu)
        self._max_memory = machine.matrix_memory(max_memory)
        self._bar = common.ProgressBar()
        self.notices = common.reading_notices(strict, self._bar)
        self._files: list[BinaryIO] = []
        self._on_terminal = False
        self._failed = False
        self.callback(self._bar.hide)

    def searcher_for(self, located: Database | str) -> Searcher:
        return self.enter_context(open_searcher(located, self.threads, self._max_memory))

    def run(self, search_run: SearchRun, queries: Queries, searcher: Searcher) -> int:
        """Search, write every output, and return the exit status."""
        outputs = [(kind, path) for kind, path in search_run.outputs if not _is_discarded(path)]
        only_scores = all(kind == "--tblout" for kind, _ in outputs)
        request = Request(
            search_run.options,
            alignments=bool(search_run.rounds or search_run.refine) or not only_scores,
            first_hits=search_run.seq_limit if search_run.rounds else search_run.first_hits,
        )
        searcher.check(queries.first, request)
        if search_run.options.cutoff and not search_run.options.cut_fallback:
            searcher.check(queries.without_cutoff(search_run.options.cutoff), request)
        if search_run.rounds and searcher.holds_profiles:
            from hmmhive.engine.iteration import cannot_iterate

            raise cannot_iterate(searcher.name)
        prefixes = {kind: path for kind, path in outputs if kind in CHECKPOINT_FLAGS}
        files = [(kind, self._open(path)) for kind, path in outputs if kind not in prefixes]
        results: Iterable[Result]
        if search_run.rounds:
            by_round = [(kind, file) for kind, file in files if kind in ("-o", "-A")]
            files = [pair for pair in files if pair not in by_round]
            round_writers = self._round_writers(by_round, prefixes, search_run.invocation)
            results = self._iterate(search_run, round_writers, queries, searcher, request)
        else:
            results = searcher.stream(queries, request, lambda done: self._show(done, queries))
        writers = [(kind, _writer(kind, file, search_run)) for kind, file in files]
        capped = 0
        for result in search_run.refine(results) if search_run.refine else results:
            capped += result.capped
            self._write(result, result, (writer for _, writer in writers))
        for kind, writer in writers:
            if not (self._failed and kind in FILE_FLAGS):  # HMMER's closing lines mean success
                writer.finish()
        self.close()
        if capped:
            common.warn(
                f"--max-hits cut the hits of {capped:,} quer{'y' if capped == 1 else 'ies'}."
            )
        return EXIT_FAILED if self._failed else common.exit_status(self.notices)

    def _round_writers(
        self, files: list[tuple[str, BinaryIO]], prefixes: dict[str, str], invocation: Invocation
    ) -> "list[RoundWriter]":
        from hmmhive.output import rounds

        makers: dict[str, Callable[[BinaryIO, Invocation], RoundWriter]]
        makers = {"-o": rounds.RoundsReportWriter, "-A": rounds.FinalAlignmentWriter}
        return [
            *(rounds.CheckpointWriter(flag, path, self._open) for flag, path in prefixes.items()),
            *(makers[flag](file, invocation) for flag, file in files),
        ]

    def _iterate(
        self,
        search_run: SearchRun,
        writers: "list[RoundWriter]",
        queries: Queries,
        searcher: Searcher,
        request: Request,
    ) -> Iterator[Result]:
        """Give each round to `writers`, and yield each query's last result."""
        from hmmhive.engine.iteration import final_result, run_rounds

        done = 0

        def search_all(batch: list[Query]) -> Iterator[Result]:
            results = searcher.stream(batch, request, lambda _: self._show(done, queries))
            limit = search_run.seq_limit
            return results if limit is None else (first_hits(result, limit) for result in results)

        for found in run_rounds(
            search_all,
            iter(queries),
            search_run.options,
            search_run.rounds,
            search_run.building,
            self.threads,
        ):
            if not found.result.error:
                self._write(found, found.result, writers)
            if found.last:
                done += 1
                yield final_result(found)
        for writer in [] if self._failed else writers:
            writer.finish()

    def _write(self, item: Any, result: Result, writers: Iterable[Any]) -> None:
        if result.error or self._on_terminal:
            self._bar.hide()
        if result.error:
            click.echo(f"hmmhive: {result.error}", err=True)
            self._failed = True
            return
        for writer in writers:
            writer.write(item)
        for file in self._files:
            file.flush()

    def _open(self, path: str) -> BinaryIO:
        file = self.enter_context(common.open_output(path))
        self._files.append(file)
        self._on_terminal |= file.isatty()
        return file

    def _show(self, done: float, queries: Queries) -> None:
        self._bar.update("Searching", done, queries.total(), f"{int(done):,} queries done")


def refuse_overwriting(files: Mapping[str, str], inputs: Iterable[str | None]) -> None:
    """`files` are by flag. A checkpoint's prefix stands for the files of all its rounds."""
    paths = {flag: path for flag, path in files.items() if flag not in CHECKPOINT_FLAGS}
    if len(paths) < len(files):
        from hmmhive.output.rounds import existing_checkpoints

        for flag in files.keys() - paths.keys():
            for number, path in existing_checkpoints(flag, files[flag]):
                paths[f"{flag} (round {number})"] = path
    common.refuse_overwriting(paths, [path for path in inputs if path is not None])


def _writer(kind: str, file: BinaryIO, search_run: SearchRun) -> Writer:
    if kind == "-A":
        return hmmer.AlignmentWriter(file, search_run.invocation, search_run.alphabet)
    format = "hmmer" if kind == "-o" else kind.lstrip("-")
    return make_writer(format, file, search_run.invocation, shutil.get_terminal_size().columns)


def _is_discarded(path: str) -> bool:
    """Pipelines often send the report to /dev/null, and then nothing need be aligned for it."""
    try:
        status = os.fstat(sys.stdout.fileno()) if path == "-" else os.stat(path)
    except OSError:
        return False
    return os.path.samestat(status, os.stat(os.devnull))

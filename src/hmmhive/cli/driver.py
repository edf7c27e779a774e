"""Run a search from a command line: `hmmhive search` and HMMER's four programs share this.

A command parses its flags, has a `Driver` open the two sides, and calls `Driver.run`.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

from hmmhive.api import LocalSearcher, Searcher, open_searcher, refiner, run_rounds
from hmmhive.cli import common
from hmmhive.cli.main import EXIT_FAILED
from hmmhive.cli.query_file import Queries
from hmmhive.database import Database
from hmmhive.engine import machine
from hmmhive.engine.findings import Converter
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.refine import noting_unmatched, refine_passes
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.engine.search import PassFindings, stream_findings
from hmmhive.files import scratch_folder
from hmmhive.native import core
from hmmhive.output import CoreWriter, Layout, hmmer, paths, tables
from hmmhive.output.formats import ALIGNMENT_FORMATS, HMMER_FORMATS
from hmmhive.output.invocation import Invocation
from hmmhive.output.writers import make_writer

if TYPE_CHECKING:
    from hmmhive.output.proteins import Region
    from hmmhive.output.rounds import RoundWriter

_FORMAT_OF_FLAG = {"-o": "hmmer", "-A": "stockholm", **{f"--{t}": t for t in hmmer.TABLES}}
FILE_FLAGS = tuple(_FORMAT_OF_FLAG)
CHECKPOINT_FLAGS = ("--chkhmm", "--chkali")


@dataclass(frozen=True)
class SearchRun:
    """What to make of the queries.

    outputs: a path for each flag, or for a format of `output.formats`; `-` is standard output.
        A format's file is compressed if its name asks for that.
    rounds: above 0 for an iterative search, with `building` as keywords of PyHMMER's Builder.
    seq_limit: how many of the hits of each round to keep, before anything is made of them.
    refinement: for each query's final result.
    hit_region: what --hits-fasta writes.
    tells_rounds: say on standard error how each round went.
    """

    invocation: Invocation
    options: SearchOptions
    outputs: Sequence[tuple[str, str]]
    rounds: int = 0
    seq_limit: int | None = None
    building: Mapping[str, Any] = field(default_factory=dict)
    refinement: Refinement = field(default_factory=Refinement)
    columns: Sequence[str] = tables.USUAL_COLUMNS
    hit_region: "Region" = "whole"
    tells_rounds: bool = False


class _Output(NamedTuple):
    format: str
    path: str
    file: BinaryIO


class Driver(ExitStack):
    """Holds the threads, files and progress bar of one command."""

    def __init__(self, cpu: int | None, max_memory: str | None, strict: bool) -> None:
        super().__init__()
        self.threads = machine.thread_count(cpu)
        self._max_memory = machine.matrix_memory(max_memory)
        self._bar = common.ProgressBar()
        self.notices = common.reading_notices(strict, self._bar)
        self._files: list[BinaryIO] = []
        self._pool: core.Pool | None = None
        self._on_terminal = False
        self._failed, self._capped = False, 0
        self.callback(self._bar.hide)

    def searcher_for(self, located: Database | str) -> Searcher:
        return self.enter_context(open_searcher(located, self.threads, self._max_memory))

    def run(self, search_run: SearchRun, queries: Queries, searcher: Searcher) -> int:
        """Search, write every output, and return the exit status."""
        outputs = [(kind, path) for kind, path in search_run.outputs if not _is_discarded(path)]
        only_scores = all(kind in ("--tblout", "tblout", "matrix") for kind, _ in outputs)
        refinement = search_run.refinement
        refine = refiner(refinement, searcher, self.notices.warn)
        prefixes = {kind: path for kind, path in outputs if kind in CHECKPOINT_FLAGS}
        request = Request(
            search_run.options,
            alignments=bool(search_run.rounds or refinement) or not only_scores,
            first_hits=search_run.seq_limit if search_run.rounds else refinement.first_hits,
            keeps_profiles="--chkhmm" in prefixes,
        )
        searcher.check(queries.first, request)
        if search_run.options.cutoff and not search_run.options.cut_fallback:
            searcher.check(queries.without_cutoff(search_run.options.cutoff), request)
        if search_run.rounds and searcher.holds_profiles:
            from hmmhive.engine.iteration import cannot_iterate

            raise cannot_iterate(searcher.name)
        files = [self._output(*pair, search_run) for pair in outputs if pair[0] not in prefixes]
        self._pool = searcher.engine.pool if isinstance(searcher, LocalSearcher) else None
        if search_run.rounds:
            by_round = [each for each in files if each.format in ("hmmer", *ALIGNMENT_FORMATS)]
            files = [each for each in files if each not in by_round]
            round_writers = self._round_writers(by_round, prefixes, search_run.invocation)
            passes = self._iterate(search_run, round_writers, queries, searcher, request)
        elif isinstance(searcher, LocalSearcher):
            passes = self._passes(search_run, queries, searcher, request)
        else:
            results = searcher.stream(queries, request, lambda done: self._show(done, queries))
            passes = _one_in_each(refine(results))
        writers = [self._writer(each, search_run, searcher) for each in files]
        for findings, failures, capped in passes:
            self._capped += capped
            self._before_writing(failures)
            for writer in writers:
                writer.write_findings(findings)
            self._flush()
        for each, writer in zip(files, writers, strict=True):
            if not (self._failed and each.format in HMMER_FORMATS):  # whose end means success
                writer.finish()
        self.close()
        for format, path in outputs if (queries.total() or 0) > 1 else ():
            if format in ALIGNMENT_FORMATS and format not in ("stockholm", "pfam"):
                common.warn(
                    f"{path}: {format} holds one alignment, so those of several queries run "
                    "together. Use Stockholm (.sto), or one query."
                )
        if capped := self._capped:
            common.warn(
                f"--max-hits cut the hits of {capped:,} quer{'y' if capped == 1 else 'ies'}."
            )
        return EXIT_FAILED if self._failed else common.exit_status(self.notices)

    def _passes(
        self, search_run: SearchRun, queries: Queries, searcher: LocalSearcher, request: Request
    ) -> Iterator[PassFindings]:
        """The threads go on while one is written. A query without hits costs no Python."""
        database, engine = searcher.database, searcher.engine
        refinement, program = search_run.refinement, search_run.invocation.program
        passes = stream_findings(
            engine,
            noting_unmatched(queries.in_blocks(), refinement, database, self.notices.warn),
            database,
            request,
            lambda done: self._show(done, queries),
            held=refinement.spans_queries(program),
        )
        return refine_passes(passes, refinement, program, request.options, database, engine)

    def _writer(self, output: _Output, search_run: SearchRun, searcher: Searcher) -> CoreWriter:
        if output.format == "--hits-fasta":
            from hmmhive.output.proteins import ProteinWriter

            here = searcher.database if isinstance(searcher, LocalSearcher) else None
            return ProteinWriter(output.file, here, search_run.hit_region, self._pool)
        width = 0
        if output.format == "table":
            from shutil import get_terminal_size

            width = get_terminal_size().columns
        layout = Layout(search_run.invocation, search_run.columns, None, width, output.path)
        return make_writer(output.format, output.file, layout, self._pool)

    def _round_writers(
        self, files: list[_Output], prefixes: dict[str, str], invocation: Invocation
    ) -> "list[RoundWriter]":
        from hmmhive.output import rounds

        pool = self._pool
        return [
            *(rounds.CheckpointWriter(*pair, self._open, pool) for pair in prefixes.items()),
            *(
                rounds.RoundsFile(file, format, invocation, pool, only_last=format != "hmmer")
                for format, _, file in files
            ),
        ]

    def _iterate(
        self,
        search_run: SearchRun,
        writers: "list[RoundWriter]",
        queries: Queries,
        searcher: Searcher,
        request: Request,
    ) -> Iterator[PassFindings]:
        """Give each round to `writers`, and yield the queries' last results."""
        from hmmhive.cli.round_news import RoundNews
        from hmmhive.engine.iteration import final_result, findings_of

        news, convert, refinement = RoundNews(), Converter(), search_run.refinement
        program = core.program_of(False, all(query.kind == "sequence" for query in queries.first))
        refinement.check(program)
        folder = scratch_folder() if refinement.spans_queries(program) else b""

        def passes() -> Iterator[PassFindings]:
            for turns in run_rounds(
                searcher,
                queries.in_blocks(),
                request,
                search_run.rounds,
                search_run.building,
                self.threads,
                lambda done, number: self._show(done, queries, f"Round {number}"),
                misses=True,
            ):
                sound = [turn for turn in turns if not turn.error]
                if search_run.tells_rounds:
                    self._bar.hide()
                    news.tell(sound)
                self._before_writing([turn.error for turn in turns if turn.error])
                for writer in writers:
                    writer.write(sound)
                self._flush()
                last = (turn for turn in sound if turn.last)
                finals = findings_of(last, final_result, convert, as_rounds=False)
                yield PassFindings(finals.copy(folder) if refinement else finals, [])
            self._bar.hide()
            news.sum_up()
            for writer in [] if self._failed else writers:
                writer.finish()

        return refine_passes(passes(), refinement, program, request.options)

    def _before_writing(self, failures: list[str]) -> None:
        if failures or self._on_terminal:
            self._bar.hide()
        for failure in failures:
            click.echo(f"hmmhive: {failure}", err=True)
            self._failed = True

    def _flush(self) -> None:
        for file in self._files:
            file.flush()

    def _output(self, kind: str, path: str, search_run: SearchRun) -> _Output:
        format, file = _FORMAT_OF_FLAG.get(kind, kind), self._open(path)
        if format == "stockholm" and "--notextw" in search_run.invocation.flags:
            format = "pfam"
        if kind == "--hits-fasta" or not kind.startswith("-"):
            file = self.enter_context(paths.compressing(file, path))
        return _Output(format, path, file)

    def _open(self, path: str) -> BinaryIO:
        file = self.enter_context(common.open_output(path))
        self._files.append(file)
        self._on_terminal |= file.isatty()
        return file

    def _show(self, done: float, queries: Queries, title: str = "Searching") -> None:
        self._bar.update(title, done, queries.total(), f"{int(done):,} queries done")


def _one_in_each(results: Iterable[Result]) -> Iterator[PassFindings]:
    convert = Converter()
    for position, result in enumerate(results, 1):
        if result.error:
            yield PassFindings(convert([]), [result.error])
        else:
            yield PassFindings(convert([(result, position)]), [], result.capped)


def refuse_overwriting(files: Mapping[str, str], inputs: Iterable[str | None]) -> None:
    """`files` are by flag. A checkpoint's prefix stands for the files of all its rounds."""
    paths = {flag: path for flag, path in files.items() if flag not in CHECKPOINT_FLAGS}
    if len(paths) < len(files):
        from hmmhive.output.rounds import existing_checkpoints

        for flag in files.keys() - paths.keys():
            for number, path in existing_checkpoints(flag, files[flag]):
                paths[f"{flag} (round {number})"] = path
    common.refuse_overwriting(paths, [path for path in inputs if path is not None])


def _is_discarded(path: str) -> bool:
    """Pipelines often send the report to /dev/null, and then nothing need be aligned for it."""
    try:
        status = os.fstat(sys.stdout.fileno()) if path == "-" else os.stat(path)
    except OSError:
        return False
    return os.path.samestat(status, os.stat(os.devnull))

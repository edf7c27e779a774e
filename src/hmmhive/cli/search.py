"""`hmmhive search`."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, BinaryIO

import click

from hmmhive.cli import common
from hmmhive.cli.main import EXIT_FAILED
from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.engine.compare import Engine
from hmmhive.engine.options import OPTIONS
from hmmhive.engine.queries import Query, read_queries
from hmmhive.engine.request import Program, Request, program_for
from hmmhive.engine.results import Result
from hmmhive.engine.search import stream
from hmmhive.formats.source import Source, open_source
from hmmhive.notices import Notices
from hmmhive.output import Writer, hmmer, tables
from hmmhive.output.invocation import Invocation

_FILE_FLAGS = {"-o": "report", "-A": "alignment", **{f"--{kind}": kind for kind in hmmer.TABLES}}


@click.command()
@click.argument("queries", type=click.Path(readable=False))
@click.argument("database", type=click.Path(readable=False))
@click.option(
    "--format",
    "stdout_format",
    type=click.Choice(["table", "tsv", "jsonl", "hmmer"]),
    help="Standard output. [default: table on a terminal, else tsv; nothing with -o]",
)
@click.option("-o", "report", metavar="FILE", help="Write HMMER's full report.")
@click.option("-A", "alignment", metavar="FILE", help="Write an alignment of the included hits.")
@click.option("--tblout", metavar="FILE", help="Write HMMER's table of hits.")
@click.option("--domtblout", metavar="FILE", help="Write HMMER's table of domains.")
@click.option("--pfamtblout", metavar="FILE", help="Write HMMER's Pfam-style table.")
@click.option("--acc", is_flag=True, help="Prefer accessions to names in the report.")
@click.option("--noali", is_flag=True, help="Leave alignments out of the report.")
@click.option("--textw", type=click.IntRange(120, 10**6), metavar="N", help="Width of the report.")
@click.option("--notextw", is_flag=True, help="Do not limit the report's width.")
@common.search_options
@common.cpu_option
@common.memory_option
@common.strict_option
def search(queries: str, database: str, stdout_format: str | None, **given: Any) -> int:
    """Search QUERIES against DATABASE; their content decides the kind of search.

    \b
    profiles or an alignment against sequences   as hmmsearch
    sequences against sequences                  as phmmer
    sequences against profiles                   as hmmscan

    DATABASE is a built database or a plain file. Either side may be compressed,
    and one may be - for standard input.

    \b
    Examples:
      hmmhive search family.hmm proteins.fa
      hmmhive search proteome.fa Pfam-A.hive --cut_ga --domtblout domains.tbl
      zcat queries.fa.gz | hmmhive search - uniprot.hive -E 1e-5 > hits.tsv
    """
    options = common.take_search_options(given)
    files = {flag: given[name] for flag, name in _FILE_FLAGS.items() if given[name] is not None}
    if queries == database == "-":
        raise click.UsageError("only one of QUERIES and DATABASE can be standard input.")
    if given["textw"] and given["notextw"]:
        raise click.UsageError("--textw cannot be used with --notextw. Drop one.")
    common.refuse_overwriting(files, [queries, database, options.mxfile or "-"])
    if stdout_format is None and "-o" not in files and not {"-", "/dev/stdout"} & {*files.values()}:
        stdout_format = "table" if sys.stdout.isatty() else "tsv"
    flags = {**files, **{OPTIONS[name].flag: value for name, value in options.changed().items()}}
    flags |= {
        f"--{name}": given[name] for name in ("acc", "noali", "textw", "notextw") if given[name]
    }
    if given["cpu"] is not None:
        flags["--cpu"] = given["cpu"]
    if files.get("-o") == os.devnull:
        del files["-o"]
    request = Request(options, alignments=bool(stdout_format or files.keys() - {"--tblout"}))
    bar = common.ProgressBar()
    notices = common.reading_notices(given["strict"], bar)

    with ExitStack() as stack:
        stack.callback(bar.hide)
        engine = stack.enter_context(Engine(given["cpu"], given["max_memory"]))
        source = stack.enter_context(open_source(queries))
        pending = _CountedQueries(source, notices)
        first = list(islice(pending, 1))
        opened = open_database(database, notices=notices)
        request.check(first, opened)
        if options.cutoff and first and first[0].kind == "profile" and os.path.isfile(queries):
            _check_every_profile(queries, opened, request)
        program = _program(first, opened)
        if program == "hmmscan" and "-A" in files:
            raise click.UsageError("-A aligns the hits to one profile; a scan has many. Drop it.")
        invocation = Invocation(
            program, queries, database, flags, shlex.join(["hmmhive", *sys.argv[1:]])
        )
        outputs = [*files.items(), *([(stdout_format, "-")] if stdout_format else [])]
        opened_files = [stack.enter_context(common.open_output(path)) for _, path in outputs]
        writers = [
            (_writer(kind, file, invocation), file)
            for (kind, _), file in zip(outputs, opened_files, strict=True)
        ]

        def progress(done: float) -> None:
            bar.update("Searching", done, pending.estimate_total(), f"{int(done):,} queries done")

        results = stream(engine, chain(first, pending), opened, request, progress)
        if not _write_all(results, writers, bar):
            return EXIT_FAILED
    return common.exit_status(notices)


class _CountedQueries:
    """The queries of a source, with an estimate of how many there are."""

    def __init__(self, source: Source, notices: Notices) -> None:
        self._source, self._queries = source, read_queries(source, notices)
        self._count, self._ended = 0, False

    def __iter__(self) -> Iterator[Query]:
        return self

    def __next__(self) -> Query:
        try:
            query = next(self._queries)
        except StopIteration:
            self._ended = True
            raise
        self._count += 1
        return query

    def estimate_total(self) -> float | None:
        if self._ended:
            return self._count
        estimate = self._source.estimate_records()
        return estimate and max(estimate, self._count)


def _check_every_profile(path: str, database: Database, request: Request) -> None:
    with open_source(path) as source:
        lacking = (
            q for q in read_queries(source, Notices()) if request.options.cutoff not in q.cutoffs
        )
        request.check([Query(q.kind, q.length, q.label) for q in lacking], database)


def _program(first: list[Query], database: Database) -> Program:
    if first:
        return program_for(first[0], database)
    return "hmmscan" if isinstance(database, ProfileDatabase) else "phmmer"


def _writer(kind: str, file: BinaryIO, invocation: Invocation) -> Writer:
    match kind:
        case "-o" | "hmmer":
            return hmmer.ReportWriter(file, invocation)
        case "-A":
            return hmmer.AlignmentWriter(file, invocation)
        case "tsv":
            return tables.TsvWriter(file)
        case "jsonl":
            return tables.JsonLinesWriter(file)
        case "table":
            return tables.TerminalWriter(file, shutil.get_terminal_size().columns)
    return hmmer.TableWriter(file, _FILE_FLAGS[kind], invocation)


def _write_all(
    results: Iterable[Result], writers: list[tuple[Writer, BinaryIO]], bar: common.ProgressBar
) -> bool:
    """Whether every query succeeded. Only then do the outputs get their closing lines."""
    complete = True
    on_terminal = any(file.isatty() for _, file in writers)
    for result in results:
        if result.error or on_terminal:
            bar.hide()
        if result.error:
            click.echo(f"hmmhive: {result.error}", err=True)
            complete = False
            continue
        for writer, file in writers:
            writer.write(result)
            file.flush()
    for writer, _ in writers if complete else []:
        writer.finish()
    return complete

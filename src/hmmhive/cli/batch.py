"""`hmmhive batch`."""

import dataclasses
import json
import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import click

from hmmhive.batch.blast.options import as_words, parse_options
from hmmhive.batch.progress import Progress
from hmmhive.batch.queries import Entry, hmmer_entries, text_entries
from hmmhive.batch.record_functions import check_name
from hmmhive.batch.run import Cores, Reporter, WorkerPlan, run_batch
from hmmhive.batch.spec import BLAST_PROGRAMS, FAKE, HMMER_PROGRAMS, BatchSpec, brief, hmmer_options
from hmmhive.batch.store import Counts, ElsewhereError, Store
from hmmhive.batch.worker import Backend, open_backend_if_here
from hmmhive.cli import batch_console, common, output_options
from hmmhive.cli.input_options import format_options, gene_mode, genes_options
from hmmhive.cli.worker_plan import take_worker_plan, worker_plan_options
from hmmhive.engine.options import OPTIONS
from hmmhive.engine.refine import noting_unmatched
from hmmhive.engine.refinement import REFINE_OPTIONS, Refinement
from hmmhive.errors import HmmhiveError, StoreError
from hmmhive.formats.folders import open_inputs
from hmmhive.formats.source import Source, refuse_url
from hmmhive.native import core
from hmmhive.notices import Notices
from hmmhive.output import paths
from hmmhive.output.formats import FILE_FORMATS


def _as_file(_context: click.Context, _parameter: click.Parameter, path: str) -> str:
    refuse_url(path)
    return path


_store_argument = click.argument("store", type=click.Path(readable=False), callback=_as_file)


@click.group()
def batch() -> None:
    """Run huge query sets into a store that survives any crash.

    \b
    Examples:
      hmmhive batch run proteome.fa Pfam-A.hmm --store results.db --cut_ga
      hmmhive batch status results.db
      hmmhive batch export results.db -o domains.tsv
    """


@batch.command()
@click.argument("queries", type=click.Path(readable=False))
@click.argument("database", type=click.Path(readable=False), required=False)
@click.option(
    "--store",
    required=True,
    type=click.Path(readable=False),
    metavar="FILE",
    help="The SQLite file of the results.",
)
@click.option(
    "--program",
    type=click.Choice([*HMMER_PROGRAMS, *BLAST_PROGRAMS, FAKE], case_sensitive=False),
    help="[default: the HMMER search that fits the two files]",
)
@click.option("--blast-options", default="", metavar="TEXT", help="Options for BLAST+, in quotes.")
@click.option(
    "--filter", default="", metavar="MODULE.FUNCTION", help="Store its value for each record."
)
@click.option(
    "--filter-input",
    type=click.Choice(["record", "raw"]),
    default="record",
    help="raw: the program's (stdout, stderr) in place of the record.",
)
@worker_plan_options
@common.strict_option
@common.quiet_option
@format_options
@genes_options
@common.declared(REFINE_OPTIONS)
@common.declared(OPTIONS)
def run(queries: str, database: str | None, store: str, program: str | None, **given: Any) -> int:
    """Search QUERIES against DATABASE, and store a result under each query's name.

    Either may be a folder; the key of a folder's query is FILE:NAME.
    Run the same command again to do what is missing. The exit status is 4 if some
    queries failed, and 3 if bad records were skipped.

    \b
    Examples:
      hmmhive batch run proteome.fa Pfam-A.hmm --store pfam.db --cut_ga
      hmmhive batch run reads.fa nr --store nr.db --program blastx --blast-options "-evalue 1e-5"
      hmmhive batch run q.fa uniprot.hive --store r.db --wport 51372 --bind 0.0.0.0
      hmmhive batch run q.fa uniprot.hive --store r.db --scheduler slurm --jobs 32 --cpu 8
    """
    side_files = [given["cutoffs"] or "-", given["clans"] or "-"]
    for path in (queries, database or "", store):
        refuse_url(path)
    spec = _take_spec(program, database, given)
    if queries == database == "-":
        raise click.UsageError("only one of QUERIES and DATABASE can be standard input.")
    common.refuse_overwriting({"--store": store}, [queries, spec.database or "-", *side_files])
    plan, cores = take_worker_plan(given, store)
    bar = batch_console.ProgressBar()
    notices = common.reading_notices(given["strict"], bar)
    with ExitStack() as stack:
        resume = f"What is done is safe in {store}. Run the same command again to resume."
        reporter = stack.enter_context(batch_console.reporting(bar, resume=resume))
        nucleotides = program in ("blastn", "blastx", "tblastx")
        opened = open_inputs(
            queries, notices, given["qformat"], spec.genes, cores.threads, nucleotides
        )
        first = next(stack.enter_context(closing(opened)))  # a wrong path shows at once
        sources = _Reading(chain([first], opened), bar)
        backend: Backend | None
        if program in (None, *HMMER_PROGRAMS):
            spec, backend, entries = _open_hmmer(
                spec, sources, notices, cores, not given["no_cache"]
            )
        else:
            backend, plan = _open_where_found(spec, notices, cores, plan, reporter)
            entries = text_entries(spec, sources, notices)
        counts = run_batch(store, spec, backend, sources.shown(entries), plan, reporter)
    batch_console.summarise(store, counts)
    status = common.exit_status(notices)
    return batch_console.EXIT_INCOMPLETE if counts.failed else status


@batch.command()
@_store_argument
@click.option(
    "--database",
    type=click.Path(readable=False),
    metavar="PATH",
    help="Where the database is now, if it has moved.",
)
@worker_plan_options
@common.quiet_option
def retry(store: str, database: str | None, **given: Any) -> int:
    """Run the failed queries of STORE again, and any that are pending.

    The store has the queries and the options. The job runs in the folder where it was
    started, so the same paths and filter module are found.

    \b
    Examples:
      hmmhive batch retry results.db
      hmmhive batch retry results.db --scheduler slurm --jobs 1 --job-memory 64G
    """
    path = os.path.abspath(store)
    with Store(store) as opened:
        spec = _spec_of(opened)
    if database is not None:
        found = os.path.abspath(database) if os.sep in database or _is_here(database) else database
        spec = dataclasses.replace(spec, database=found)
    if spec.database == "-":
        raise click.UsageError("the database came from standard input. Name it with --database.")
    plan, cores = take_worker_plan(given, path)
    with suppress(OSError):
        os.chdir(spec.folder)
    bar = batch_console.ProgressBar()
    resume = f"What is done is safe in {store}. Run the same command again to resume."
    with batch_console.reporting(bar, resume=resume) as reporter:
        notices = common.reading_notices(False, bar)
        backend, plan = _open_where_found(spec, notices, cores, plan, reporter)
        counts = run_batch(path, spec, backend, None, plan, reporter)
    batch_console.summarise(path, counts)
    return batch_console.EXIT_INCOMPLETE if counts.failed else 0


@batch.command()
@_store_argument
@click.option("--failures", is_flag=True, help="List each failed query with its reason.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(store: str, failures: bool, as_json: bool) -> None:
    """Show the job and the progress of STORE, also while it runs.

    \b
    Examples:
      hmmhive batch status results.db
      hmmhive batch status results.db --failures
    """
    failed: dict[str, str] = {}
    try:
        with Store(store) as opened:
            facts, holder, running = opened.facts, opened.holder, opened.is_running()
            if not running:
                opened.audit()
            if failures:
                failed = dict(batch_console.failures(opened))
    except ElsewhereError as error:
        if failures:
            raise
        facts, holder, running = error.holder.details, error.holder, True
    spec, origin = _spec_in(facts, store, running), facts.get("origin", {})
    spec = dataclasses.replace(spec, refinement=brief(spec.refinement))
    counts, pace = Counts(**facts["counts"]), (running and facts.get("run")) or {}
    progress = Progress(*counts, pace.get("rate", 0), pace.get("workers", 0))
    state = "complete" if not progress.pending else "running" if running else "stopped"
    if as_json:
        shown = {"format": 1, "state": state, **progress._asdict(), "pending": progress.pending}
        shown |= {"seconds_left": progress.seconds_left, "job": dataclasses.asdict(spec)}
        shown |= {"version": origin.get("version"), "database": origin.get("database")}
        shown |= {name: getattr(holder, name, None) for name in ("host", "pid", "heartbeat")}
        click.echo(json.dumps(shown | ({"failures": failed} if failures else {})))
    elif failures:
        for key, reason in failed.items():
            click.echo(f"{key}\t{reason}")
    else:
        identity = ", ".join(f"{n} {v}" for n, v in origin.get("database", {}).items())
        lines = {
            "state": state,
            "writer": str(holder or ""),
            "progress": str(progress if state == "running" else counts),
            "program": f"{spec.program} {origin.get('version', '')}",
            "database": spec.database + (identity and f" ({identity})"),
            "options": shlex.join(_option_words(spec)),
            "filter": spec.filter + " (raw input)" * spec.raw,
        }
        for title, text in lines.items():
            if text:
                click.echo(f"{title:<10}{text.strip()}")


@batch.command()
@_store_argument
@click.option(
    "-o",
    "--out",
    "--output",
    "output",
    default="-",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Its extension chooses format and compression, as in .tsv.gz. [default: standard output]",
)
@click.option(
    "--format",
    type=click.Choice(FILE_FORMATS, case_sensitive=False),
    help="hmmer is HMMER's report, and blast6 is BLAST's -outfmt 6. "
    "[default: by the output's extension, else tsv]",
)
@output_options.columns_option
@click.option("--trust", is_flag=True, help="Read pickled filter values, which can run any code.")
@click.option("-E", "E", metavar="X", help="Keep hits up to this E-value.")
@click.option("-T", "T", metavar="X", help="Keep hits from this bit score.")
@common.declared(REFINE_OPTIONS)
@click.option(
    "--database",
    type=click.Path(readable=False),
    metavar="PATH",
    help="For --reciprocal: where the database is now, if it has moved.",
)
@common.quiet_option
def export(store: str, output: str, format: str | None, trust: bool, **given: Any) -> int:
    """Write the results of STORE in input order.

    If some queries are pending or failed, the rest are written and the exit status is 4.

    \b
    Examples:
      hmmhive batch export results.db > hits.tsv
      hmmhive batch export results.db --format domtblout -o domains.txt
      hmmhive batch export results.db --best -o best.parquet
    """
    from hmmhive.batch.export import Export

    format = paths.required_format(output, format or paths.format_of(output) or "tsv", "")
    if format == "parquet" and output == "-" and sys.stdout.isatty():
        raise click.UsageError("Parquet is binary. Give -o FILE.")
    inputs = [given[name] or "-" for name in ("cutoffs", "clans", "database")]
    refinement = dataclasses.replace(Refinement.from_files(given), E=given["E"], T=given["T"])
    with Store(store) as opened:
        searched = _spec_of(opened).database or "-"
        common.refuse_overwriting({"-o": output}, [store, searched, *inputs])
        exporting = Export(
            opened, format, refinement, trust, common.warn, given["database"], given["columns"]
        )
        with common.open_output(output) as raw, paths.compressing(raw, output) as file:
            exporting.write(file, shlex.join(["hmmhive", *sys.argv[1:]]), output)
    if exporting.capped:
        common.warn(f"--max-hits cut the hits of {exporting.capped:,} queries.")
    return batch_console.warn_if_incomplete(store, exporting.counts)


def _take_spec(program: str | None, database: str | None, given: dict[str, Any]) -> BatchSpec:
    """Its program is empty if the files are to decide it."""
    typed = [option.flag for name, option in OPTIONS.items() if given[name] not in (None, False)]
    search_options, refinement = common.take_search_options(given), Refinement.from_files(given)
    raw = given["filter_input"] == "raw"
    check_name(given["filter"])
    if database is None and program != FAKE:
        raise click.UsageError("Missing argument 'DATABASE'.")
    if given["blast_options"] and program not in BLAST_PROGRAMS:
        raise click.UsageError("--blast-options needs a BLAST program. Give --program.")
    if program in (None, *HMMER_PROGRAMS):
        options = hmmer_options(refinement.searching(search_options))
    elif typed:
        hint = ' Give BLAST\'s as --blast-options "-evalue 1e-5".' if program != FAKE else ""
        raise click.UsageError(f"{typed[0]} is an option of HMMER, not of {program}.{hint}")
    elif refinement and (raw or program == FAKE):
        raise click.UsageError("the filters on hits need records, and this job has none.")
    elif gene_mode(given):
        raise click.UsageError(f"--genes is for HMMER's searches, not for {program}.")
    else:
        refinement.check(program or "")
        options = parse_options(given["blast_options"], raw)
    return BatchSpec(
        program or "",
        database if database and program != FAKE else "",
        given["tformat"],
        options=options,
        refinement=refinement.changed(),
        filter=given["filter"],
        raw=raw,
        genes=gene_mode(given),
    )


def _open_hmmer(
    spec: BatchSpec, sources: Iterable[Source], notices: Notices, cores: Cores, cache: bool
) -> tuple[BatchSpec, Backend, Iterable[Entry]]:
    from hmmhive.batch.hmmer.backend import HmmerBackend
    from hmmhive.database import ProfileDatabase, open_database
    from hmmhive.engine.queries import read_queries
    from hmmhive.engine.request import Request

    expect: Any = "profiles" if spec.program == "hmmscan" else "sequences" if spec.program else None
    database = open_database(
        spec.database,
        notices=notices,
        format=spec.database_format,
        expect=expect,
        cache=cache,
        genes=spec.genes,
        cpu=cores.threads,
    )
    scan = isinstance(database, ProfileDatabase)
    as_sequences = scan or spec.program == "phmmer"
    queries = (q for source in sources for q in read_queries(source, notices, as_sequences))
    first = list(islice(queries, 1))
    Request().check(first, database)
    program: Any = spec.program or core.program_of(scan, not first or first[0].kind == "sequence")
    spec = dataclasses.replace(spec, program=program)
    refinement = Refinement(**spec.refinement)
    refinement.check(program)
    if refinement.spans_queries(program):
        if spec.filter or spec.raw:
            raise click.UsageError(
                "--reciprocal and, with profile queries, --best and --resolve-overlaps compare "
                "all results, so a filter cannot see their effect. Drop them or the filter."
            )
        notices.warn("the filters on hits compare all queries, so they apply on export.")
    backend = HmmerBackend(spec, database, cores.engine)
    noting = partial(noting_unmatched, refinement=refinement, database=database, warn=notices.warn)
    return spec, backend, hmmer_entries(spec, noting(chain(first, queries)), database)


def _open_where_found(
    spec: BatchSpec, notices: Notices, cores: Cores, plan: WorkerPlan, reporter: Reporter
) -> tuple[Backend | None, WorkerPlan]:
    found = open_backend_if_here(spec, notices, cores.engine)
    if not isinstance(found, HmmhiveError):
        return found, plan
    if plan.cluster is None:
        raise found
    reporter.warn(f"{found} Only workers that have {spec.database} will search.")
    return None, dataclasses.replace(plan, cores=None)


class _Reading:
    """The files of the queries, with a bar for how far they are read."""

    def __init__(self, sources: Iterable[Source], bar: common.ProgressBar) -> None:
        self._sources, self._bar = sources, bar
        self._current: tuple[int, Source] | None = None

    def __iter__(self) -> Iterator[Source]:
        for done, source in enumerate(self._sources):
            self._current = done, source
            yield source

    def shown(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for number, entry in enumerate(entries):
            if number % 1000 == 0 and self._current:
                done, source = self._current
                fraction = source.fraction_read()
                total = None if fraction is None else source.files
                self._bar.update("Reading", done + (fraction or 0), total)
            yield entry


def _spec_of(store: Store) -> BatchSpec:
    return _spec_in(store.facts, store.name, store.is_running())


def _spec_in(facts: dict[str, Any], store: str, running: bool) -> BatchSpec:
    if not facts:
        cause = "its queries are being read" if running else "run the batch again"
        raise StoreError(f"{store}: holds no job yet; {cause}.")
    return BatchSpec(**facts["job"])


def _is_here(database: str) -> bool:
    return any(name == database or name.startswith(f"{database}.") for name in os.listdir())


def _option_words(spec: BatchSpec) -> list[str]:
    words = as_words(spec.options) if spec.program in BLAST_PROGRAMS else []
    for name, value in spec.settings().items():
        if name.startswith("-") and name not in spec.options:
            words += [name] if value is True else [name, str(value)]
    return words

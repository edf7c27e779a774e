"""`hmmhive search`."""

import shlex
import sys
from contextlib import closing
from typing import Any

import click

from hmmhive.api import Searcher, locate, may_stream
from hmmhive.cli import common, output_options
from hmmhive.cli.driver import CHECKPOINT_FLAGS, FILE_FLAGS, Driver, SearchRun, refuse_overwriting
from hmmhive.cli.input_options import format_options, gene_mode, genes_options
from hmmhive.cli.query_file import queries_of
from hmmhive.engine import getopts
from hmmhive.engine.options import OPTIONS, Command, SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.refinement import REFINE_OPTIONS, Refinement
from hmmhive.errors import InputError
from hmmhive.formats.folders import open_inputs
from hmmhive.formats.profiles import NucleotideProfileError
from hmmhive.native import core
from hmmhive.output.formats import FORMATS, check_program
from hmmhive.output.invocation import Invocation

_PATH = click.Path(readable=False)  # so that shells complete it; opening it finds any fault
_DISPLAY_FLAGS = ("--acc", "--noali", "--textw", "--notextw", "--qformat", "--tformat", "--cpu")


@click.command()
@click.argument("queries", type=_PATH)
@click.argument("database", type=_PATH)
@click.option(
    "--format",
    "stdout_format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    metavar="NAME",
    help=f"For --out, or else standard output: {', '.join(FORMATS)}. "
    "[default: by extension; a table on a terminal, else tsv; nothing with -o]",
)
@output_options.out_option
@output_options.columns_option
@click.option("-o", "o", type=_PATH, metavar="FILE", help="Write HMMER's full report.")
@click.option(
    "-A",
    "A",
    type=_PATH,
    metavar="FILE",
    help="Write an alignment of the included hits: Stockholm, or by extension .a3m, .afa or .aln.",
)
@click.option("--tblout", type=_PATH, metavar="FILE", help="Write HMMER's table of hits.")
@click.option("--domtblout", type=_PATH, metavar="FILE", help="Write HMMER's table of domains.")
@click.option("--pfamtblout", type=_PATH, metavar="FILE", help="Write HMMER's Pfam-style table.")
@click.option(
    "--hits-fasta", type=_PATH, metavar="FILE", help="Write the included hits' proteins as FASTA."
)
@click.option(
    "--hit-region",
    type=click.Choice(["whole", "domain", "alignment"]),
    help="For --hits-fasta: each protein, or each included domain's envelope or aligned part. "
    "[default: whole]",
)
@click.option("--acc", is_flag=True, help="Prefer accessions to names in the report.")
@click.option("--noali", is_flag=True, help="Leave alignments out of the report.")
@click.option("--textw", type=click.IntRange(120, 10**6), metavar="N", help="Width of the report.")
@click.option("--notextw", is_flag=True, help="Do not limit the report's width.")
@click.option(
    "--iterations",
    type=click.IntRange(1),
    metavar="N",
    help="Search as jackhmmer, for at most N rounds. --incE and --incdomE then default to 0.001.",
)
@click.option(
    "--chkhmm", type=_PATH, metavar="PREFIX", help="Write round N's profiles to PREFIX-N.hmm."
)
@click.option(
    "--chkali", type=_PATH, metavar="PREFIX", help="Write round N's alignments to PREFIX-N.sto."
)
@common.declared(REFINE_OPTIONS)
@format_options
@genes_options
@common.declared(OPTIONS)
@common.cpu_option
@common.memory_option
@common.strict_option
@common.quiet_option
def search(
    queries: str, database: str, stdout_format: str | None, iterations: int | None, **given: Any
) -> int:
    """Search QUERIES against DATABASE; their content decides the kind of search.

    \b
    profiles or an alignment against sequences   as hmmsearch
    sequences against sequences                  as phmmer, or jackhmmer with --iterations
    sequences against profiles                   as hmmscan

    Either side is a plain file, which may be compressed, a folder of them, or a built
    database. One may be - for standard input. DATABASE may be a server's URL such as
    http://HOST:PORT/ID.

    \b
    Examples:
      hmmhive search family.hmm proteins.fa
      hmmhive search proteome.fa Pfam-A.hive --cut_ga --resolve-overlaps --format gff3
      hmmhive search profiles/ genomes/ --cutoffs ko_list --per-source --format matrix
      hmmhive search query.fa uniprot.hive --iterations 3 -A family.sto
      zcat queries.fa.gz | hmmhive search - http://lab:8080/uniprot -E 1e-5 > hits.tsv
    """
    files = _by_flag(given, (*FILE_FLAGS, *CHECKPOINT_FLAGS, "--hits-fasta"))
    side_files = [given["cutoffs"], given["clans"]]
    refinement = Refinement.from_files(given)
    options = refinement.searching(_options(given, iterations))
    if given["hit_region"] and "--hits-fasta" not in files:
        raise click.UsageError("--hit-region needs --hits-fasta FILE.")
    if queries == database == "-":
        raise click.UsageError("only one of QUERIES and DATABASE can be standard input.")
    if given["textw"] and given["notextw"]:
        raise click.UsageError("--textw cannot be used with --notextw. Drop one.")
    for flag in CHECKPOINT_FLAGS:
        if flag in files and not iterations:
            raise click.UsageError(f"{flag} needs --iterations.")
    named = {f"--out ({n})" if n > 1 else "--out": path for n, path in enumerate(given["out"], 1)}
    refuse_overwriting(files | named, [queries, database, options.mxfile, *side_files])
    outputs = _outputs(files, stdout_format, given["out"])
    columns = output_options.columns_of(given["columns"], (kind for kind, _ in outputs))

    with Driver(given["cpu"], given["max_memory"], given["strict"]) as driver:
        others = [(kind, path) for kind, path in outputs if path != files.get("-A")]
        output_options.warn_of_names(others, driver.notices.warn)
        sources = open_inputs(
            queries, driver.notices, given["qformat"], gene_mode(given), driver.threads
        )
        source = next(driver.enter_context(closing(sources)))
        try:
            located = locate(
                database,
                notices=driver.notices,
                format=given["tformat"],
                expect="sequences" if iterations or source.holds_profiles else None,
                cache=not given["no_cache"],
                genes=gene_mode(given),
                cpu=driver.threads,
                stream=may_stream(options, refinement) and "--hits-fasta" not in files,
            )
            searcher = driver.searcher_for(located)
            pending = queries_of(
                source, driver.notices, searcher.holds_profiles, sources, driver.threads
            )
        except NucleotideProfileError as error:
            raise InputError(f"{error} Use 'hmmhive hmmsearch' or 'hmmhive hmmscan'.") from error
        program = _program(pending.first, searcher, iterations)
        if program == "hmmscan" and "-A" in files:
            raise click.UsageError("-A aligns the hits to one profile; a scan has many. Drop it.")
        for kind, _ in outputs:
            check_program(kind, program)
        refinement.check(program)
        region: Any = given["hit_region"] or "whole"
        if "--hits-fasta" in files and isinstance(located, str):
            from hmmhive.output.proteins import check_server

            check_server(region, program)
        flags = files | _header_flags(given, iterations)
        command_line = shlex.join(["hmmhive", *sys.argv[1:]])
        search_run = SearchRun(
            Invocation(program, queries, database, flags, command_line),
            options,
            outputs,
            rounds=iterations or 0,
            refinement=refinement,
            columns=columns,
            hit_region=region,
            tells_rounds=True,
        )
        return driver.run(search_run, pending, searcher)


def _by_flag(given: dict[str, Any], flags: tuple[str, ...]) -> dict[str, Any]:
    values = {flag: given[flag.lstrip("-").replace("-", "_")] for flag in flags}
    return {flag: v for flag, v in values.items() if v is not None and v is not False}


def _options(given: dict[str, Any], iterations: int | None) -> SearchOptions:
    named = {name: given[name] for name in OPTIONS}
    if not iterations:
        return SearchOptions.from_given(named)
    from hmmhive.engine.iteration import iteration_options

    return iteration_options(named)


def _outputs(
    files: dict[str, str], stdout_format: str | None, out: tuple[str, ...]
) -> list[tuple[str, str]]:
    outputs = [
        (output_options.alignment_format(path) if flag == "-A" else flag, path)
        for flag, path in files.items()
    ]
    if out:
        return outputs + output_options.out_files(out, stdout_format)
    to_stdout = [flag for flag, path in files.items() if path in ("-", "/dev/stdout")]
    if stdout_format == "parquet" and (to_stdout or sys.stdout.isatty()):
        raise click.UsageError(
            "Parquet is binary and needs a file of its own: add --out hits.parquet."
        )
    if stdout_format is None and "-o" not in files and not to_stdout:
        stdout_format = core.usual_format(sys.stdout.isatty())
    return outputs if stdout_format is None else [*outputs, (stdout_format, "-")]


def _program(first: list[Query], searcher: Searcher, iterations: int | None) -> Command:
    if iterations:
        return "jackhmmer"
    return core.program_of(searcher.holds_profiles, not first or first[0].kind == "sequence")


def _header_flags(given: dict[str, Any], iterations: int | None) -> dict[str, str]:
    """The options that HMMER's report would list."""
    known = getopts.search_flags(OPTIONS, iterative=bool(iterations))
    known += [getopts.Flag("--textw", default="120"), getopts.Flag("-N", default="5")]
    values = {option.flag: given[name] for name, option in OPTIONS.items()}
    values |= _by_flag(given, _DISPLAY_FLAGS) | {"-N": iterations}
    texts = {flag: str(v) for flag, v in values.items() if v is not None and v is not False}
    return getopts.in_use(known, texts)

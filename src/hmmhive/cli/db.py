"""`hmmhive db`."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import click

from hmmhive.cli import common
from hmmhive.cli.input_options import FORMAT_CHOICE, gene_mode, genes_options
from hmmhive.cli.main import EXIT_FAILED, die_by
from hmmhive.database import (
    Database,
    SequenceDatabase,
    access,
    append_database,
    build_database,
    open_database,
)
from hmmhive.database.built import is_built, open_built
from hmmhive.database.cache import Cache
from hmmhive.database.export import export_blocks, export_entries, export_hmmpgmd
from hmmhive.engine.machine import thread_count
from hmmhive.errors import HmmhiveError, InputError
from hmmhive.files import using_tmpdir
from hmmhive.formats.sequences import read_sequences
from hmmhive.formats.source import open_source
from hmmhive.notices import Notices, listed
from hmmhive.output.paths import compressing

_PATH = click.Path(readable=False)  # the shell completes it; we report what is wrong with it
_informat_option = click.option(
    "--informat",
    type=FORMAT_CHOICE,
    metavar="NAME",
    help="Format of the inputs, if their content does not tell.",
)
_taxon_map_option = click.option(
    "--taxon-map",
    type=_PATH,
    metavar="FILE",
    help="A table of the taxon ids of sequences or files, which overrides their headers.",
)
_output_option = click.option(
    "-o", "--output", default="-", type=_PATH, metavar="FILE", help="[default: standard output]"
)


def _reading_options(command: common.Command) -> common.Command:
    for option in (
        _taxon_map_option,
        common.quiet_option,
        common.strict_option,
        common.cpu_option,
        genes_options,
        _informat_option,
    ):
        command = option(command)
    return command


def _reading(given: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": given["informat"],
        "genes": gene_mode(given),
        "cpu": thread_count(given["cpu"]),
        "taxon_map": given["taxon_map"],
    }


@click.group()
def db() -> None:
    """Build, extend, describe, verify and export databases.

    \b
    Examples:
      hmmhive db build proteins.fa.gz -o proteins.hive
      hmmhive db info proteins.hive
    """


@db.command()
@click.argument("inputs", nargs=-1, required=True, type=_PATH)
@click.option(
    "-o", "--output", required=True, type=_PATH, metavar="NAME.hive", help="The database to write."
)
@click.option(
    "--taxonomy",
    type=_PATH,
    metavar="DIR",
    help="An NCBI-style taxdump, or its .tar.gz, so that searches can be restricted to clades.",
)
@_reading_options
def build(inputs: tuple[str, ...], output: str, taxonomy: str | None, **given: Any) -> int:
    """Build a database from files or folders of sequences or of profiles.

    Several inputs of sequences become the numbered members of one set. An input may be
    a built database, even the output itself, which merges and compacts.

    \b
    Examples:
      hmmhive db build uniprot_sprot.fasta.gz -o sprot.hive
      hmmhive db build uniprot_sprot.fasta.gz -o sprot.hive --taxonomy taxdump.tar.gz
      hmmhive db build Pfam-A.hmm -o pfam.hive
      hmmhive db build genomes/ -o genomes.hive
    """
    with _writing(given["strict"]) as notices:
        database = build_database(
            inputs, output, notices=notices, taxonomy=taxonomy, **_reading(given)
        )
    if not common.quiet():
        click.echo(f"{output}: {_summary(database)}")
    return common.exit_status(notices)


@db.command()
@click.argument("database", type=_PATH)
@click.argument("inputs", nargs=-1, required=True, type=_PATH)
@click.option(
    "--member",
    type=int,
    metavar="N",
    help="The member of a set that gets them; the next number starts one. [default: the last]",
)
@_reading_options
def append(database: str, inputs: tuple[str, ...], member: int | None, **given: Any) -> int:
    """Add sequences or profiles to a built database, atomically.

    Searches that are running go on with the database as it was.

    \b
    Examples:
      hmmhive db append sprot.hive new.fa
    """
    with _writing(given["strict"]) as notices:
        grown = append_database(database, inputs, member=member, notices=notices, **_reading(given))
    if not common.quiet():
        click.echo(f"{database}: now {_summary(grown)}")
    return common.exit_status(notices)


@db.command()
@click.argument("database", type=_PATH)
@click.argument("names", nargs=-1)
@click.option(
    "-f", "--names-from", type=_PATH, metavar="FILE", help="The first word of each line is a name."
)
@_output_option
def fetch(database: str, names: tuple[str, ...], names_from: str | None, output: str) -> int:
    """Write the sequences or profiles of these names or accessions, as FASTA or HMM text.

    An accession may lack its version. Every entry of a name that repeats is written, unless it is
    given as FILE:NAME.

    \b
    Examples:
      hmmhive db fetch sprot.hive P69905 HBB_HUMAN
      hmmhive db fetch pfam.hive PF00042 -o globin.hmm
      hmmhive db fetch sprot.hive -f names.txt
    """
    if not names and not names_from:
        raise click.UsageError("Give the names to fetch, or a file of them with -f.")
    common.refuse_overwriting({"-o": output}, [database, names_from or "-"])
    wanted = dict.fromkeys([*names, *(_names_in(names_from) if names_from else ())])
    with _writing(strict=False) as notices:
        opened = open_database(database, notices=notices)
    found = {name: opened.positions_of(name.removeprefix(">")) for name in wanted}
    with _output(output) as file:
        export_entries(opened, file, dict.fromkeys(p for own in found.values() for p in own))
    if missing := [name for name, own in found.items() if not own]:
        shown = click.format_filename(listed(missing, 10))
        click.echo(f"hmmhive: {database} has no name or accession {shown}.", err=True)
        return EXIT_FAILED
    return 0


@db.command()
@click.argument("database", type=_PATH)
def info(database: str) -> None:
    """Describe a built database, without reading all of it, or a server's, by URL.

    \b
    Examples:
      hmmhive db info sprot.hive
      hmmhive db info http://localhost:8000/sprot
    """
    if "://" in database:
        from hmmhive.cli.status import describe_remote

        return click.echo(describe_remote(database))
    for name, value in access.facts(open_built(database, verify=False)).items():
        click.echo(f"{name + ':':<20}{value}")


@db.command()
@click.argument("database", type=_PATH)
def verify(database: str) -> None:
    """Check every byte of a built database against its checksums.

    \b
    Examples:
      hmmhive db verify sprot.hive
    """
    opened = open_built(database, verify=False)
    access.verify(opened)
    click.echo(f"{database}: intact, {_summary(opened)}")


@db.command()
@click.argument("inputs", nargs=-1, required=True, type=_PATH)
@click.option(
    "--format",
    type=click.Choice(["fasta", "hmm", "hmmpgmd"]),
    help="What to write. [default: fasta for sequences, hmm for profiles]",
)
@_output_option
@click.option(
    "--id-map", "--id_map", type=_PATH, metavar="FILE", help="Write the name of each number."
)
@_informat_option
@common.strict_option
def export(
    inputs: tuple[str, ...],
    format: str | None,
    output: str,
    id_map: str | None,
    informat: str | None,
    strict: bool,
) -> int:
    """Write a database as FASTA, as HMMER's profiles, or as hmmpgmd's file.

    INPUTS are built databases, plain files or folders. In hmmpgmd's file several become
    the numbered databases of one set, with shared sequences written once.

    \b
    Examples:
      hmmhive db export sprot.hive -o sprot.fa
      hmmhive db export --format hmmpgmd --id-map sprot.map sprot.fa > sprot.hmmpgmd
      hmmhive db export --format hmmpgmd pdb.fa sprot.fa -o both.hmmpgmd
    """
    if id_map and format != "hmmpgmd":
        raise click.UsageError("--id-map belongs to --format hmmpgmd.")
    paths = {"-o": output} | ({"--id-map": id_map} if id_map else {})
    common.refuse_overwriting(paths, list(inputs))
    with _writing(strict) as notices, ExitStack() as stack:
        source, is_file = None, not (is_built(inputs[0]) or os.path.isdir(inputs[0]))
        if format == "hmmpgmd" and len(inputs) == 1 and is_file:
            source = stack.enter_context(open_source(inputs[0], informat))
            if source.holds_profiles or source.content == "hive":
                raise InputError(f"{source.name}: is not a plain file of sequences.")
            if source.content == "hmmpgmd":
                raise InputError(f"{source.name}: is already in hmmpgmd's format.")
        with using_tmpdir("work"):
            database = None if source else _as_one(inputs, informat, format, notices)
            files = [stack.enter_context(_output(path)) for path in paths.values()]
            if source:  # straight from the text, which keeps its case
                export_blocks(read_sequences(source, notices, keep_case=True), *files)
            elif isinstance(database, SequenceDatabase) and format == "hmmpgmd":
                export_hmmpgmd(database, *files)
            elif database is not None:
                export_entries(database, files[0])
    return common.exit_status(notices)


@db.command()
@click.option("--clear", is_flag=True, help="Remove every entry.")
def cache(clear: bool) -> None:
    """List the plain files that are cached as databases.

    HMMHIVE_CACHE names the folder, or is "off". HMMHIVE_CACHE_SIZE bounds it.

    \b
    Examples:
      hmmhive db cache
      hmmhive db cache --clear
    """
    kept = Cache.configured()
    if kept is None:
        click.echo("The cache is switched off by HMMHIVE_CACHE.")
        return
    if clear:
        try:
            kept.clear()
        except OSError as error:
            raise HmmhiveError(f"{kept.folder}: cannot clear it ({error.strerror}).") from error
    entries = kept.entries()
    used = sum(size for _, size, _ in entries)
    click.echo(f"{kept.folder}: {used / 2**20:,.0f} of {kept.max_bytes / 2**20:,.0f} MB used")
    for _, size, source in entries:
        click.echo(f"{size / 2**20:>10,.0f} MB  {click.format_filename(source or '?')}")


class _Stopped(BaseException):
    """By the signal that is its argument."""


@contextmanager
def _writing(strict: bool) -> Iterator[Notices]:
    """With a progress bar. Like Ctrl-C, the other polite signals let unfinished work be undone."""
    polite = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]

    def handle_by(handler: Any) -> None:
        for number in polite:
            signal.signal(number, handler)

    def stop(number: int, _: object) -> None:
        handle_by(signal.SIG_IGN)
        raise _Stopped(number)

    bar = common.ProgressBar()
    try:
        try:
            handle_by(stop)
            yield common.reading_notices(strict, bar)
        finally:
            handle_by(signal.SIG_DFL)
            bar.hide()
    except _Stopped as stopped:
        die_by(stopped.args[0])


@contextmanager
def _output(path: str) -> Iterator[BinaryIO]:
    with common.open_output(path) as file, compressing(file, path) as written:
        yield written


def _names_in(path: str) -> list[str]:
    from hmmhive.formats.tables import lines_of, read_text

    text = read_text("/dev/stdin" if path == "-" else path)
    words = (line.split()[0].strip('"') for _, line in lines_of(text) if line.split())
    return [word for word in words if word and not word.startswith("#")]


def _as_one(
    inputs: tuple[str, ...], informat: str | None, format: str | None, notices: Notices
) -> Database:
    if len(inputs) == 1:
        database = open_database(inputs[0], notices=notices, format=informat)
    else:
        with tempfile.TemporaryDirectory() as folder:
            built = os.path.join(folder, "set.hive")
            database = build_database(inputs, built, notices=notices, format=informat)
    holds_sequences = isinstance(database, SequenceDatabase)
    if format and holds_sequences == (format == "hmm"):
        held, other = ("sequences", "profiles") if holds_sequences else ("profiles", "sequences")
        what = "hmmpgmd's file" if format == "hmmpgmd" else f"--format {format}"
        raise InputError(f"{inputs[0]}: holds {held}, and {what} is for {other}.")
    access.verify(database, again=False)  # before any of it is written
    return database


def _summary(database: Database) -> str:
    if isinstance(database, SequenceDatabase):
        return f"{len(database):,} sequences, {database.residues:,} residues"
    return f"{len(database):,} profiles, {database.nodes:,} nodes"

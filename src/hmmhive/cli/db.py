"""`hmmhive db`."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from hmmhive.cli import common
from hmmhive.cli.input_options import FORMAT_CHOICE
from hmmhive.cli.main import die_by
from hmmhive.database import Database, SequenceDatabase, access, build_database
from hmmhive.database.build import is_built, open_built
from hmmhive.database.cache import Cache
from hmmhive.database.export import export_blocks, export_hmmpgmd
from hmmhive.errors import HmmhiveError, InputError
from hmmhive.files import using_tmpdir
from hmmhive.formats.sequences import read_sequences
from hmmhive.formats.source import open_source
from hmmhive.notices import Notices

_PATH = click.Path(readable=False)  # the shell completes it; we report what is wrong with it
_informat_option = click.option(
    "--informat",
    type=FORMAT_CHOICE,
    metavar="NAME",
    help="Format of the inputs, if their content does not tell.",
)


@click.group()
def db() -> None:
    """Build, describe, verify and export databases.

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
@_informat_option
@common.strict_option
def build(inputs: tuple[str, ...], output: str, informat: str | None, strict: bool) -> int:
    """Build a database from files of sequences or of profiles.

    Identical sequences are stored and searched once. Several files of sequences
    become the numbered members of one set.

    \b
    Examples:
      hmmhive db build uniprot_sprot.fasta.gz -o sprot.hive
      hmmhive db build Pfam-A.hmm -o pfam.hive
    """
    with _writing(strict) as notices:
        database = build_database(inputs, output, notices=notices, format=informat)
    click.echo(f"{output}: {_summary(database)}")
    return common.exit_status(notices)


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
@click.option("--format", type=click.Choice(["hmmpgmd"]), required=True, help="What to write.")
@click.option(
    "-o", "--output", default="-", type=_PATH, metavar="FILE", help="[default: standard output]"
)
@click.option(
    "--id-map", "--id_map", type=_PATH, metavar="FILE", help="Write the name of each number."
)
@_informat_option
@common.strict_option
def export(
    inputs: tuple[str, ...],
    format: str,
    output: str,
    id_map: str | None,
    informat: str | None,
    strict: bool,
) -> int:
    """Write sequences as the database file of HMMER's hmmpgmd.

    INPUTS are one built database or any number of plain files. Several files become
    the numbered databases of one set, with shared sequences written once.

    \b
    Examples:
      hmmhive db export --format hmmpgmd --id-map sprot.map sprot.fa > sprot.hmmpgmd
      hmmhive db export --format hmmpgmd pdb.fa sprot.fa -o both.hmmpgmd
    """
    paths = {"-o": output} | ({"--id-map": id_map} if id_map else {})
    common.refuse_overwriting(paths, list(inputs))
    bar = common.ProgressBar()
    notices = common.reading_notices(strict, bar)
    with ExitStack() as stack:
        stack.callback(bar.hide)
        source = None
        if len(inputs) == 1 and not is_built(inputs[0]):
            source = stack.enter_context(open_source(inputs[0], informat))
            if source.content in ("profiles", "binary profiles", "hive"):
                raise InputError(f"{source.name}: is not a plain file of sequences.")
            if source.content == "hmmpgmd":
                raise InputError(f"{source.name}: is already in hmmpgmd's format.")
        with using_tmpdir("work"):
            database = None if source else _as_one_set(inputs, informat, notices)
            files = [stack.enter_context(common.open_output(path)) for path in paths.values()]
            if source:  # straight from the text, which keeps its case
                export_blocks(read_sequences(source, notices, keep_case=True), *files)
            elif database is not None:
                export_hmmpgmd(database, *files)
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


def _as_one_set(inputs: tuple[str, ...], format: str | None, notices: Notices) -> SequenceDatabase:
    if len(inputs) == 1:
        database = open_built(inputs[0])
    else:
        with tempfile.TemporaryDirectory() as folder:
            built = os.path.join(folder, "set.hive")
            database = build_database(inputs, built, notices=notices, format=format)
    if not isinstance(database, SequenceDatabase):
        raise InputError(f"{inputs[0]}: holds profiles, and hmmpgmd's file is for sequences.")
    return database


def _summary(database: Database) -> str:
    if isinstance(database, SequenceDatabase):
        return f"{len(database):,} sequences, {database.residues:,} residues"
    return f"{len(database):,} profiles, {database.nodes:,} nodes"

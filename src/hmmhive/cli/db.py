"""`hmmhive db`."""

import click

from hmmhive.cli import common
from hmmhive.database import Database, SequenceDatabase, build_database
from hmmhive.database.build import open_built


@click.group()
def db() -> None:
    """Build, describe and verify databases."""


@db.command()
@click.argument("inputs", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("-o", "--output", required=True, metavar="NAME.hive", help="The database to write.")
@common.strict_option
def build(inputs: tuple[str, ...], output: str, strict: bool) -> int:
    """Build a database from files of sequences or of profiles.

    Identical sequences are stored and searched once. Several files of sequences
    become the numbered members of one set.

    \b
    Examples:
      hmmhive db build uniprot_sprot.fasta.gz -o sprot.hive
      hmmhive db build Pfam-A.hmm -o pfam.hive
    """
    bar = common.ProgressBar()
    notices = common.reading_notices(strict, bar)
    try:
        database = build_database(inputs, output, notices=notices)
    finally:
        bar.hide()
    click.echo(f"{output}: {_summary(database)}")
    return common.exit_status(notices)


@db.command()
@click.argument("database", type=click.Path(readable=False))
def info(database: str) -> None:
    """Describe a built database, without reading all of it."""
    opened = open_built(database, verify=False)
    container = opened._container
    facts: dict[str, object] = {"kind": container.manifest["kind"], "entries": len(opened)}
    if isinstance(opened, SequenceDatabase):
        facts["residues"] = opened.residues
        facts["distinct sequences"] = len(opened._whole.starts) - 1
        facts["member sizes"] = " ".join(map(str, opened.member_sizes))
    else:
        facts["nodes"] = opened.nodes
    facts |= {"bytes": container.size, "format": container.version, "checksum": opened.checksum}
    for name, value in facts.items():
        click.echo(f"{name + ':':<20}{value}")


@db.command()
@click.argument("database", type=click.Path(readable=False))
def verify(database: str) -> None:
    """Check every byte of a built database against its checksums."""
    click.echo(f"{database}: intact, {_summary(open_built(database))}")


def _summary(database: Database) -> str:
    if isinstance(database, SequenceDatabase):
        return f"{len(database):,} sequences, {database.residues:,} residues"
    return f"{len(database):,} profiles, {database.nodes:,} nodes"

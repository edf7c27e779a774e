"""Options that say how to read the input files."""

import click

from hmmhive.cli.common import Command
from hmmhive.formats.source import FORMATS

FORMAT_CHOICE = click.Choice(FORMATS, case_sensitive=False)


def format_options(command: Command) -> Command:
    """Add the parameters qformat, tformat and no_cache."""
    helps = {
        "--tformat": "Format of the database file, if its content does not tell.",
        "--qformat": "Format of the queries: fasta for a list, afa or a3m for an alignment, "
        "or another of HMMER's names.",
    }
    command = click.option(
        "--no-cache", is_flag=True, help="Neither read nor write the cache of plain files."
    )(command)
    for flag, help in helps.items():
        command = click.option(flag, type=FORMAT_CHOICE, metavar="NAME", help=help)(command)
    return command

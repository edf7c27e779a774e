"""Options that say how to read the input files."""

from typing import Any

import click

from hmmhive.cli.common import Command
from hmmhive.formats import source

FORMAT_CHOICE = click.Choice(source.FORMATS, case_sensitive=False)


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


def genes_options(command: Command) -> Command:
    """Add the parameters genes and gene_mode, which `gene_mode` reads."""
    command = click.option(
        "--gene-mode",
        type=click.Choice(source.GENE_MODES),
        help="single trains on each file; meta is for metagenomes. "
        "[default: single from 100,000 to 32 million bases, else meta]",
    )(command)
    help = "Call the genes of nucleotide contigs with Pyrodigal, and take their proteins."
    return click.option("--genes", is_flag=True, help=help)(command)


def gene_mode(given: dict[str, Any]) -> str | None:
    return source.gene_mode(given["gene_mode"] or given["genes"])

"""`hmmhive info`."""

from importlib.metadata import version

import click

from hmmhive import __version__
from hmmhive.engine import machine
from hmmhive.engine.msa import HMMER_VERSION
from hmmhive.native import core


@click.command()
def info() -> None:
    """Show the version, the instruction set in use and the default resources.

    \b
    Examples:
      hmmhive info
    """
    facts = {
        "version": __version__,
        "answers of": f"HMMER {HMMER_VERSION}",
        "PyHMMER": version("pyhmmer"),
        "instruction set": machine.instruction_set(),
        "available": " ".join(core.simd_available()),
        "threads": machine.thread_count(None),
        "matrix memory": f"{machine.matrix_memory() / 2**30:.1f}G",
    }
    for name, value in facts.items():
        click.echo(f"{name + ':':<17}{value}")

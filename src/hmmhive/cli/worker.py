"""`hmmhive worker`."""

from pathlib import Path
from typing import Any

import click

from hmmhive.cli.common import cpu_option, memory_option
from hmmhive.cluster.settings import WorkerOptions, parse_address
from hmmhive.cluster.supervisor import run_worker

key_option = click.option(
    "--key",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="HMMHIVE_KEY",
    help="The cluster's key, which a master creates. "
    "[default: HMMHIVE_KEY, else hmmhive/cluster.key in your config folder]",
)


@click.command()
@click.argument("address", metavar="HOST:PORT")
@cpu_option
@memory_option
@key_option
@click.option(
    "--max-shards",
    type=click.IntRange(1),
    metavar="N",
    help="Most shards to hold at once. [default: the master's --replicas]",
)
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to keep what is downloaded. [default: hmmhive/worker in your cache folder]",
)
@click.option(
    "--patience",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Exit with status 4 after this long without a master. [default: wait for ever]",
)
@click.option("--once", is_flag=True, help="Exit when the master goes, instead of rejoining.")
@click.option("--quiet", is_flag=True, help="Print only warnings and errors.")
def worker(address: str, **options: Any) -> int:
    """Lend this machine's cores to the server or batch whose --wport is HOST:PORT.

    The worker dials out and opens no port. It needs a copy of the master's key file and
    nothing else: databases that it cannot see are downloaded and cached. It waits for the
    master and the key, and rejoins a master that restarts.

    \b
    Examples:
      hmmhive worker localhost:51372
      hmmhive worker master.lab:51372 --key cluster.key --cpu 32 --cache /scratch/hmmhive
    """
    return run_worker(WorkerOptions(*parse_address(address), **options))

"""zounds' four commands, over a batch."""

import os
import signal
from pathlib import Path
from urllib.parse import urlsplit

import click

from hmmhive.cli import common
from hmmhive.cli.worker import key_option
from hmmhive.cluster.settings import EXIT_NO_MASTER, ClusterOptions, WorkerOptions, parse_address
from hmmhive.cluster.supervisor import run_worker
from hmmhive.errors import HmmhiveError, OptionError

DEFAULT_URL = "http://localhost:5679"
PATIENCE_SECONDS = 60
EXIT_NO_CENTRAL = 255

_verbose_option = click.option("-v", "--verbose", is_flag=True, help="Say more.")
_url_argument = click.argument("url", default=DEFAULT_URL)


@click.command()
@_verbose_option
@key_option
@common.strict_option
@click.argument("config", type=click.Path(readable=False))
@click.argument("section")
def zounds_central(
    config: str, section: str, verbose: bool, key: Path | None, strict: bool
) -> None:
    """Serve the job of a SECTION of a zounds CONFIG file to workers, until Ctrl-C.

    \b
    Examples:
      hmmhive zounds-central zounds.rc test
    """
    from hmmhive.batch.config import read_config
    from hmmhive.batch.queries import hmmer_entries, text_entries
    from hmmhive.batch.run import Cores, WorkerPlan, run_batch
    from hmmhive.batch.store import Counts
    from hmmhive.batch.worker import open_backend_if_here
    from hmmhive.cli import batch_console
    from hmmhive.engine.queries import read_queries
    from hmmhive.formats.source import open_source

    read = read_config(config, section, common.warn)
    spec, bar = read.spec, batch_console.ProgressBar()
    common.refuse_overwriting({"store_db": read.store}, [config, read.sequences, spec.database])
    notices = common.reading_notices(strict, bar)
    plan = WorkerPlan(
        cluster=ClusterOptions(read.port, read.host, key=key),
        chunk_size=read.chunk_size,
        chunks_per_worker=read.chunks_per_worker,
        stay=True,
        send_database=False,
    )

    def complete(counts: Counts) -> None:
        batch_console.summarise(read.store, counts)
        common.exit_status(notices)
        click.echo("hmmhive: press Ctrl-C to stop serving", err=True)

    with (
        batch_console.reporting(bar, 2 if verbose else 60, complete) as reporter,
        open_source(read.sequences) as source,
    ):
        if spec.program == "hmmscan":
            entries = hmmer_entries(spec, read_queries(source, notices, as_sequences=True), None)
        else:
            entries = text_entries(spec, [source], notices)
        # The workers use their own database. If it is here too, mistakes show at once.
        found = open_backend_if_here(spec, notices, Cores(1, None).engine)
        backend = None if isinstance(found, HmmhiveError) else found
        run_batch(read.store, spec, backend, entries, plan, reporter)


@click.command()
@_verbose_option
@click.option("-d", "--debug", is_flag=True, help="Echo BLAST's commands and their output.")
@click.option(
    "-t",
    "--timeout",
    type=click.FloatRange(0, 1e6),
    metavar="MINUTES",
    help="Quit after this long.",
)
@click.option("--cpu", type=int, default=1, metavar="N", help="Threads. [default: 1]")
@click.option(
    "--patience",
    type=click.FloatRange(0),
    default=PATIENCE_SECONDS,
    metavar="SECONDS",
    help=f"Exit with status 255 after this long without a server. [default: {PATIENCE_SECONDS}]",
)
@key_option
@_url_argument
def zounds_worker(
    url: str,
    verbose: bool,
    debug: bool,
    timeout: float | None,
    cpu: int,
    patience: float,
    key: Path | None,
) -> int:
    """Work for the zounds-central at URL until nothing is left or n_chunks are done.

    \b
    Examples:
      hmmhive zounds-worker http://localhost:5679/
      hmmhive zounds-worker -t 230 --cpu 16 http://head-node:5678/
    """
    options = WorkerOptions(
        *_address(url), cpu=cpu, key=key, patience=patience, quiet=not (verbose or debug)
    )
    if debug:
        from hmmhive.batch.blast.programs import ECHO_VARIABLE

        os.environ[ECHO_VARIABLE] = "1"
    if timeout:
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGTERM))
        signal.setitimer(signal.ITIMER_REAL, timeout * 60)
    status = run_worker(options)
    return EXIT_NO_CENTRAL if status == EXIT_NO_MASTER else status


@click.command()
@key_option
@_url_argument
def zounds_count(url: str, key: Path | None) -> None:
    """Print how many sequences of the job at URL have no stored result.

    \b
    Examples:
      hmmhive zounds-count http://localhost:5679/
    """
    import asyncio

    from hmmhive.cluster.nodes import call

    counts = asyncio.run(call(*_address(url), key, "status")).get("batch")
    if counts is None:
        raise HmmhiveError(f"{url} is a search server, not a batch.")
    click.echo(counts["queries"] - counts["done"])


@click.command()
@click.option("--trust", is_flag=True, help="Read pickled filter values, which can run any code.")
@click.argument("store", type=click.Path(readable=False))
def dump_raw_output(store: str, trust: bool) -> None:
    """Print the records of STORE as reports, in input order; other values as JSON.

    \b
    Examples:
      hmmhive dump-raw-output test-output.db
    """
    from hmmhive.batch.export import Export
    from hmmhive.batch.store import Store
    from hmmhive.cli import batch_console
    from hmmhive.engine.refinement import Refinement

    with Store(store) as opened, common.open_output("-") as file:
        export = Export(opened, None, Refinement(), trust)
        export.write(file)
    batch_console.warn_if_incomplete(store, export.counts)


def _address(url: str) -> tuple[str, int]:
    """The scheme and the path mean nothing: the connection is TLS under the cluster's key."""
    try:
        return parse_address(urlsplit(url.strip() if "//" in url else f"//{url.strip()}").netloc)
    except ValueError:
        raise OptionError(f"{url!r} is not a server's URL. Give one like {DEFAULT_URL}.") from None

"""`hmmhive serve`: keep databases open, and answer on hmmpgmd's socket and over HTTP."""

import errno
import socket
from functools import partial
from pathlib import Path

import click

from hmmhive.cli import common
from hmmhive.cli.serve_setup import Setup
from hmmhive.cli.web_options import serve_http, web_options
from hmmhive.cli.worker import key_option
from hmmhive.cluster.settings import ClusterOptions
from hmmhive.daemon import DEFAULT_CLIENT_PORT
from hmmhive.daemon.lifecycle import Daemon, bind, defer_reloads
from hmmhive.daemon.settings import SETTINGS
from hmmhive.errors import HmmhiveError


def _daemon_options(command: common.Command) -> common.Command:
    for setting in reversed(SETTINGS.values()):
        shown = f" [default: {setting.default}]" if setting.placeholder else ""
        command = click.option(
            setting.flag,
            is_flag=not setting.placeholder or None,  # False would make the value optional
            type=click.Path(readable=False) if setting.placeholder == "FILE" else None,
            metavar=setting.placeholder or None,
            help=setting.help + shown,
        )(command)
    return command


@click.command()
@click.argument("paths", metavar="[ID=]DATABASE...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--config",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Read databases and options from this TOML file. Flags win.",
)
@click.option("--check", is_flag=True, help="Check the options and the databases, and exit.")
@click.option(
    "--cport",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"Port for hmmpgmd's clients; 0 picks a free one. [default: {DEFAULT_CLIENT_PORT}]",
)
@click.option("--no-socket", is_flag=True, help="Serve only HTTP, without that port.")
@click.option(
    "--bind",
    "address",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Listen on this address; 0.0.0.0 is every one. [default: 127.0.0.1]",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    help="Listen for clients and HTTP here, leaving --bind to the workers.",
)
@common.cpu_option
@common.memory_option
@common.strict_option
@click.option(
    "--wport",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Leave the searching to workers, which join on this port.",
)
@click.option("--shards", type=int, metavar="N", help="Cut the sequences into parts. [default: 1]")
@click.option("--replicas", type=int, metavar="N", help="Holders of each shard. [default: 1]")
@click.option(
    "--worker-timeout",
    type=float,
    metavar="SECONDS",
    help=f"Give a silent worker's tasks to others. [default: {ClusterOptions.worker_timeout}]",
)
@key_option
@_daemon_options
@web_options
@click.pass_context
def serve(context: click.Context, /, check: bool, **_: object) -> None:
    """Serve databases to hmmpgmd's clients and, with --port, to browsers and scripts.

    A DATABASE is a built database or a file of sequences or profiles, also in hmmpgmd's
    format. Clients choose one with --seqdb N or --hmmdb N: each kind counts from 1 in the
    order given here. Over HTTP they give its ID, which by default is from the file's name.
    SIGHUP reloads the config and the databases. SIGTERM or Ctrl-C stops the server once its
    searches are answered.

    \b
    Examples:
      hmmhive serve uniprot.hive Pfam-A.hmm
      hmmhive serve uniprot=uniprot.hive --port 8000
      hmmhive serve --config hmmhive.toml --check
      hmmhive serve uniprot.hive --wport 51372 --shards 4 --replicas 2 --bind 0.0.0.0
    """
    defer_reloads()
    setup = Setup(context)
    plan, web, given = setup.plan, setup.web, setup.given
    cpu, max_memory = given["cpu"], given["max_memory"]
    if setup.cluster is not None and (cpu is not None or max_memory is not None):
        common.warn("with --wport only workers search, so give --cpu and --max-memory to them.")
    if setup.token_is_idle:
        common.warn("a token guards only HTTP, which needs --port. The socket asks for none.")
    if check:
        setup.rehearse()
    listens = not (check or given["no_socket"])
    bound = _bind(setup.host, given["cport"], optional=web is not None) if listens else None
    bar = common.ProgressBar()
    notices = common.reading_notices(plan.strict, bar)
    try:
        databases = plan.reopen(notices, ()) if check else plan.open(notices)
    finally:
        bar.hide()
    if check:
        click.echo("\n".join([*map(str, databases), "The options and the databases are in order."]))
        return
    http = None if web is None else partial(serve_http, settings=lambda: setup.web or web)
    Daemon(
        databases, plan.settings, bound, setup.cluster, http, cpu, max_memory, replan=setup.replan
    ).run()


def _bind(host: str, port: int | None, optional: bool) -> socket.socket | None:
    """Someone who asked only for HTTP is not stopped by another daemon on the default port."""
    try:
        return bind(host, DEFAULT_CLIENT_PORT if port is None else port)
    except HmmhiveError as error:
        if optional and port is None and getattr(error.__cause__, "errno", 0) == errno.EADDRINUSE:
            common.warn(f"port {DEFAULT_CLIENT_PORT} is busy, so only HTTP is served. See --cport.")
            return None
        raise

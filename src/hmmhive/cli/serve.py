"""`hmmhive serve`: keep databases open, and answer on hmmpgmd's socket and over HTTP."""

import errno
import os
import socket
from functools import partial
from pathlib import Path
from typing import Any

import click

from hmmhive.cli import common
from hmmhive.cli.web_options import serve_http, take_web_options, web_options
from hmmhive.cli.worker import key_option
from hmmhive.cluster.settings import ClusterOptions
from hmmhive.daemon import DEFAULT_CLIENT_PORT
from hmmhive.daemon.lifecycle import Daemon, bind
from hmmhive.daemon.settings import SETTINGS, DaemonSettings
from hmmhive.database import open_database
from hmmhive.engine import machine
from hmmhive.errors import HmmhiveError

_CLUSTER_OPTIONS = ("shards", "replicas", "worker_timeout")


def _daemon_options(command: common.Command) -> common.Command:
    for setting in reversed(SETTINGS.values()):
        shown = f" [default: {setting.default}]" if setting.placeholder else ""
        command = click.option(
            setting.flag,
            is_flag=not setting.placeholder or None,  # False would make the value optional
            metavar=setting.placeholder or None,
            help=setting.help + shown,
        )(command)
    return command


@click.command()
@click.argument("paths", metavar="DATABASE...", nargs=-1, required=True, type=click.Path())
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
def serve(
    paths: tuple[str, ...],
    cport: int | None,
    no_socket: bool,
    address: str,
    host: str | None,
    cpu: int | None,
    max_memory: str | None,
    strict: bool,
    wport: int | None,
    key: Path | None,
    **given: Any,
) -> None:
    """Serve databases to hmmpgmd's clients and, with --port, to browsers and scripts.

    A DATABASE is a built database or a file of sequences or profiles, also in hmmpgmd's
    format. Clients choose one with --seqdb N or --hmmdb N: each kind counts from 1 in the
    order given here. SIGTERM or Ctrl-C stops the server once its searches are answered.

    \b
    Examples:
      hmmhive serve uniprot.hive Pfam-A.hmm
      hmmhive serve uniprot.hive --port 8000
      hmmhive serve uniprot.hive --wport 51372 --shards 4 --replicas 2 --bind 0.0.0.0
    """
    host = host or address
    web = take_web_options(given, host)
    settings = DaemonSettings.from_given(given, os.environ)
    cluster = _cluster_options(wport, address, key, given)
    if no_socket and (web is None or cport is not None):
        raise click.UsageError("--no-socket needs --port, and cannot be used with --cport.")
    ports = [port for port in (cport, wport, web and web.port) if port]
    if len(set(ports)) < len(ports):
        raise click.UsageError("--cport, --wport and --port must differ.")
    if cluster is not None and (cpu is not None or max_memory is not None):
        common.warn("with --wport only workers search, so give --cpu and --max-memory to them.")
    machine.thread_count(cpu), machine.matrix_memory(max_memory)  # refused before a long load
    bound = None if no_socket else _bind(host, cport, optional=web is not None)
    bar = common.ProgressBar()
    notices = common.reading_notices(strict, bar)
    try:
        databases = [open_database(path, notices=notices) for path in paths]
    finally:
        bar.hide()
    if notices.skipped:
        common.warn(
            f"records skipped: {notices.skipped:,}. The numbers of hits count only those kept, "
            "so make any id map with 'hmmhive db export'."
        )
    http = None if web is None else partial(serve_http, settings=lambda: web)
    Daemon(databases, settings, bound, cluster, http, cpu, max_memory).run()


def _cluster_options(
    port: int | None, address: str, key: Path | None, given: dict[str, Any]
) -> ClusterOptions | None:
    chosen = {name: given[name] for name in _CLUSTER_OPTIONS if given[name] is not None}
    if port is not None:
        return ClusterOptions(port, address, key=key, **chosen)
    for name in chosen:
        raise click.UsageError(f"--{name.replace('_', '-')} is for workers, so it needs --wport.")
    return None


def _bind(host: str, port: int | None, optional: bool) -> socket.socket | None:
    """Someone who asked only for HTTP is not stopped by another daemon on the default port."""
    try:
        return bind(host, DEFAULT_CLIENT_PORT if port is None else port)
    except HmmhiveError as error:
        if optional and port is None and getattr(error.__cause__, "errno", 0) == errno.EADDRINUSE:
            common.warn(f"port {DEFAULT_CLIENT_PORT} is busy, so only HTTP is served. See --cport.")
            return None
        raise

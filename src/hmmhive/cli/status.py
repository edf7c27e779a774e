"""`hmmhive status`."""

import asyncio
import errno
import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from hmmhive.cli.worker import key_option
from hmmhive.cluster.settings import format_address, parse_address
from hmmhive.errors import HmmhiveError

EXIT_NOT_READY = 3
_SECONDS = 15
_HEADER_BYTES = 12
_MAX_REPLY_BYTES = 1 << 24


@click.command()
@click.argument("address", metavar="HOST:PORT|URL")
@key_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
def status(address: str, key: Path | None, as_json: bool) -> int:
    """Show the workers, shards, queue and readiness of a server or a batch.

    PORT is any of its ports; the worker port needs the key. Over HTTP it needs the server's
    token, if it has one, in HMMHIVE_TOKEN. The exit status is 0 if it is ready, 3 if it answers
    but is not ready, and 1 if it does not answer.

    \b
    Examples:
      hmmhive status localhost:51371
      hmmhive status http://localhost:8000
      hmmhive status master.lab:51372 --key cluster.key --json
    """
    report = _report(address, key)
    click.echo(json.dumps(report, indent=2) if as_json else render(report))
    return 0 if report["ready"] else EXIT_NOT_READY


def describe_remote(url: str) -> str:
    """For `db info`: the database that the URL ends with, or else all that the server has."""
    from hmmhive.remote.client import server_status

    report, one = server_status(url)
    return "\n\n".join(
        "\n".join(
            f"{name.replace('_', ' ') + ':':<20}{', '.join(v) if isinstance(v, list) else v}"
            for name, v in about.items()
            if v not in ("", [])
        )
        for about in ([one] if one else report["databases"])
    )


def _report(address: str, key: Path | None) -> Any:
    if "://" in address:
        from hmmhive.remote.client import server_status

        return server_status(address)[0]
    host, port = parse_address(address)
    if (report := _ask_client_port(host, port)) is not None:
        return report
    from hmmhive.cluster.nodes import call

    return asyncio.run(call(host, port, key, "status"))


def _ask_client_port(host: str, port: int) -> Any:
    """None if this seems to be the worker port, which hangs up on anything but TLS."""
    address = format_address(host, port)
    try:
        with socket.create_connection((host, port), _SECONDS) as connection:
            connection.sendall(b"!status\n//\n\n")  # HTTP answers only after a blank line
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as stream:
                reply = stream.read(_MAX_REPLY_BYTES)
    except OSError as error:
        if error.errno in (errno.ECONNRESET, errno.ENOTCONN):
            return None
        raise HmmhiveError(f"no answer from {address} ({error.strerror or error}).") from error
    if len(reply) < _HEADER_BYTES:
        return None
    if reply.startswith(b"HTTP/"):
        return _report(f"http://{address}", None)
    with suppress(ValueError):
        if reply.startswith(bytes(4)):  # status 0; HMMER 3.1's header ends in four more zeros
            return json.loads(reply[_HEADER_BYTES:].lstrip(b"\0"))
        if reply.endswith(b"\0"):
            text = reply[_HEADER_BYTES:].strip(b"\0\n").decode()
            raise HmmhiveError(f"{address} refused to give its status: {text!r}")
    raise HmmhiveError(f"{address} is neither the client port nor the worker port of hmmhive.")


def render(report: dict[str, Any]) -> str:
    state = "ready" if report["ready"] else "not ready"
    reason = "It is stopping." if report.get("draining") else report["problem"]
    uptime = timedelta(seconds=int(report["uptime_seconds"]))
    summary = [
        f"hmmhive {report['version']} {report['role']}: {state}."
        + (f" {reason}" if reason else ""),
        f"Up {uptime}. Threads: {report['threads']:,}.",
    ]
    if "queue" in report:
        counts = (f"{name} {count:,}" for name, count in report["queue"].items())
        summary.append(f"Queue: {', '.join(counts)}.")
    databases = report.get("databases", ())
    labels = {name: name for name in ("version", "title") if any(d.get(name) for d in databases)}
    tables = [
        _table(databases, id="database", kind="kind", entries="entries", **labels),
        _table(report["workers"], name="worker", **{name: name for name in _WORKER_COLUMNS}),
        _table(report["shards"], shard="shard", holders="held by", loading="loading on"),
    ]
    return "\n\n".join(filter(None, ["\n".join(summary), *tables]))


_WORKER_COLUMNS = ("host", "threads", "state", "shards", "tasks")


def _table(rows: Sequence[dict[str, Any]], **headings: str) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value)) or "-"
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [[heading.upper() for heading in headings.values()]]
    lines += [[cell(row[name]) for name in headings] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join(padded) if rows else ""

"""hmmc2, HMMER's client for the daemon: it reads requests and prints reports."""

import socket
import sys
from collections.abc import Iterator
from typing import BinaryIO

import click

from hmmhive.daemon import DEFAULT_CLIENT_PORT
from hmmhive.daemon.option_line import StrayWord, parse_words
from hmmhive.daemon.replies import NO_HITS, STATS, STATUS, Stats
from hmmhive.daemon.status import Refusal
from hmmhive.engine import getopts
from hmmhive.engine.getopts import CommandLine, Flag
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.results import Result, Statistics
from hmmhive.errors import HmmhiveError, OptionError
from hmmhive.formats.labels import as_text, make_label
from hmmhive.output.hmmer import report_parts

_FLAGS = [
    Flag("-S", help="print the table of hits"),
    Flag("-A", help="print that table, the domains and their alignments"),
    Flag("-i", str, "address or name of the daemon's host", "127.0.0.1"),
    Flag(
        "-p",
        int,
        "its port",
        str(DEFAULT_CLIENT_PORT),
        ("from 1 to 65535", lambda n: 0 < n < 65536),
    ),
]
_USAGE = f"""Usage: hmmc2 [-i addr] [-p port] [-A] [-S]
{getopts.describe(_FLAGS)}
Examples:
  (echo '@--seqdb 1'; cat protein.fa; echo //) | hmmc2 -S
  (echo '@--seqdb 1 -E 1e-5'; cat family.hmm) | hmmc2 -A -i 10.0.0.5
"""
_CHUNK_BYTES = 1 << 20


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
def hmmc2(words: tuple[str, ...]) -> int:
    if words == ("--help",):
        click.echo(_USAGE, nl=False)
        return 0
    try:
        line = getopts.parse(_FLAGS, words)
        if line.arguments:
            raise OptionError("requests come from standard input, not from arguments.")
    except OptionError as error:
        click.echo(f"hmmc2: {error}\n{_USAGE}", nl=False, err=True)
        return 1
    host, port = line.values.get("-i", "127.0.0.1"), line.values.get("-p", DEFAULT_CLIENT_PORT)
    try:
        connection = socket.create_connection((host, port))
    except (OSError, UnicodeError) as error:
        raise HmmhiveError(
            f"cannot connect to {host}, port {port} ({error}). Is the daemon running there?"
        ) from error
    with connection:
        _Session(connection, line, sys.stdout.buffer).run(sys.stdin.buffer)
    return 0


class _Session:
    def __init__(self, connection: socket.socket, line: CommandLine, output: BinaryIO) -> None:
        self._connection, self._output = connection, output
        self._domains = "-A" in line.values
        self._hits = self._domains or "-S" in line.values

    def run(self, lines: BinaryIO) -> None:
        for request in self._requests(lines):
            try:
                options = _check_options(request.lstrip())
            except StrayWord as error:
                self._print(str(error))
                continue
            except OptionError as error:
                self._print(f"Failed to parse options string: {error}\n")
                continue
            self._print(f"Sending data {len(request)}:\n")
            try:
                stats, records, size = self._exchange(request)
            except Refusal as refusal:
                click.echo(f"ERROR ({refusal.status}): {refusal}", err=True)
            except (OSError, EOFError) as error:
                if not request.lstrip().startswith(b"!"):
                    raise HmmhiveError(f"lost the daemon before it replied ({error}).") from error
                click.echo("Daemon exited, shutting down", err=True)
                return
            else:
                self._report(stats, records, options)
                self._print(f"//\nTotal bytes received {size}\n")

    def _requests(self, lines: BinaryIO) -> Iterator[bytes]:
        """Until a lone `//` or the end of the input."""
        while True:
            self._print("\n\nEnter next sequence:\n")
            request = bytearray()
            for line in lines:
                request += line
                if line.startswith(b"//"):
                    break
            else:
                if request.strip():
                    raise HmmhiveError("the input ends inside a request. End it with a line '//'.")
                return
            if request.startswith(b"//"):
                return
            if not request.lstrip().startswith(b"//"):
                yield bytes(request)

    def _exchange(self, request: bytes) -> tuple[Stats, bytes, int]:
        """The statistics, the serialized hits and the size of the reply's body."""
        self._connection.sendall(request)
        status, size = STATUS.unpack(self._receive(STATUS.size))
        if 0 < status < 256:
            raise Refusal(status, as_text(self._receive(size).partition(b"\0")[0]))
        if not status and size >= STATS.size:
            stats = Stats(*STATS.unpack(self._receive(STATS.size)))
            offsets = 8 * stats.nhits or len(NO_HITS)
            if 1 in (stats.nmodels, stats.nseqs) and STATS.size + offsets <= size:
                self._receive(offsets)
                return stats, self._receive(size - STATS.size - offsets), size
        raise HmmhiveError(
            "the reply is not in HMMER 3.4's format. "
            "Is this the daemon's client port, and was it started without reply format 3.1?"
        )

    def _receive(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            chunk = self._connection.recv(min(size - len(data), _CHUNK_BYTES))
            if not chunk:
                raise EOFError("it closed the connection")
            data += chunk
        return bytes(data)

    def _report(self, stats: Stats, records: bytes, line: CommandLine) -> None:
        """A reply has no residue and node counts, so those print as 0, as does Mc/sec."""
        statistics = Statistics(
            Z=stats.Z,
            domZ=stats.domZ,
            targets=stats.nseqs if "--seqdb" in line.values else stats.nmodels,
            target_length=0,
            past_msv=stats.n_past_msv,
            past_bias=stats.n_past_bias,
            past_viterbi=stats.n_past_vit,
            past_forward=stats.n_past_fwd,
            included=stats.nincluded,
            elapsed=stats.elapsed,
        )
        result = Result(
            Query("sequence", 0, make_label("")),
            "hmmsearch" if "--seqdb" in line.values else "hmmscan",
            _search_options(line),
            statistics,
            records,
            b"",
        )
        try:
            shown = ("--acc" in line.values, "--noali" not in line.values)
            hits, domains, counts = report_parts(result, *shown)
        except ValueError as error:
            raise HmmhiveError(f"the daemon's reply is damaged ({error}).") from error
        if self._hits:
            self._output.write(hits + b"\n\n")
        if self._domains:
            self._output.write(domains + b"\n\n")
        self._output.write(counts)
        self._print(
            f"# CPU time: {stats.user:.2f}u {stats.sys:.2f}s {_clock(stats.user + stats.sys)} "
            f"Elapsed: {_clock(stats.elapsed)}\n# Mc/sec: 0.00\n"
        )

    def _print(self, text: str) -> None:
        self._output.write(text.encode())
        self._output.flush()


def _check_options(request: bytes) -> CommandLine:
    """A bad option crashes HMMER's daemon, so none is sent."""
    first_line = request.splitlines()[0]
    words = getopts.split_words(as_text(first_line[1:])) if first_line.startswith(b"@") else []
    line = parse_words(words)
    _search_options(line)
    return line


def _search_options(line: CommandLine) -> SearchOptions:
    """Without `--mxfile`, which names a file on the daemon's side."""
    return SearchOptions.from_given({**line.search_options(), "mxfile": None})


def _clock(seconds: float) -> str:
    return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:05.2f}"

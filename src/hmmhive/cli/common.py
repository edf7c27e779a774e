"""Pieces that several commands share: options, warnings, output files and progress."""

import io
import os
import signal
import sys
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, TypeVar

import click

from hmmhive.cli import progress
from hmmhive.cli.main import EXIT_SKIPPED_RECORDS, die_by
from hmmhive.cli.progress import ProgressBar as ProgressBar
from hmmhive.engine.options import CLADE_OPTIONS, OPTIONS, Option, SearchOptions
from hmmhive.errors import HmmhiveError
from hmmhive.formats.folders import files_of
from hmmhive.notices import Notices

Command = TypeVar("Command", bound=Callable[..., Any])

cpu_option = click.option(
    "--cpu", type=int, metavar="N", help="Threads. [default: every core that it may use]"
)
memory_option = click.option(
    "--max-memory",
    metavar="SIZE",
    help="Bound on alignment matrices, such as 8G. [default: half of the machine's memory]",
)
strict_option = click.option(
    "--strict", is_flag=True, help="Stop at a bad record instead of skipping it."
)


_FILE_OPTIONS = ("mxfile", "cutoffs", "clans")


def _be_quiet(_context: click.Context, _option: click.Parameter, given: bool) -> None:
    progress.quiet = given


quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_be_quiet,
    help="Print only warnings and errors.",
)


def _joined(_context: click.Context, _option: click.Parameter, given: list[str]) -> str | None:
    return ",".join(given) if given else None


def declared(options: dict[str, Option]) -> Callable[[Command], Command]:
    """Add these options to a command, each under its own name."""

    def add(command: Command) -> Command:
        for option in reversed(options.values()):
            shown = "" if option.default in (None, False) else f" [default: {option.default}]"
            is_file = option.name in _FILE_OPTIONS
            metavar = {float: "X", int: "N", str: "FILE" if is_file else "NAME"}
            command = click.option(
                option.flag,
                option.name,
                is_flag=option.type is bool or None,  # False would make the value optional
                type=click.Path(readable=False) if is_file else None,
                metavar=metavar.get(option.type),
                help=option.help + shown,
                multiple=option.name in CLADE_OPTIONS,
                callback=_joined if option.name in CLADE_OPTIONS else None,
            )(command)
        return command

    return add


def take_search_options(parameters: dict[str, Any]) -> SearchOptions:
    return SearchOptions.from_given({name: parameters.pop(name) for name in OPTIONS})


def quiet() -> bool:
    return progress.quiet


def say(message: str) -> None:
    """News of the work, which --quiet leaves out."""
    if message and not progress.quiet:
        click.echo("hmmhive: " + message.replace("\n", "\nhmmhive: "), err=True)


def warn(message: str) -> None:
    click.echo(f"hmmhive: warning: {message}", err=True)


def reading_notices(strict: bool, bar: ProgressBar) -> Notices:
    """Warnings on standard error, and the fraction of a database read on `bar`."""

    def warn_below_bar(message: str) -> None:
        bar.hide()
        warn(message)

    def show(fraction: float | None) -> None:
        bar.update("Reading", fraction or 0, None if fraction is None else 1)

    return Notices(strict, warn_below_bar, show)


def exit_status(notices: Notices) -> int:
    if not notices.skipped:
        return 0
    records = "1 record was" if notices.skipped == 1 else f"{notices.skipped:,} records were"
    click.echo(f"hmmhive: {records} skipped; the rest is complete.", err=True)
    return EXIT_SKIPPED_RECORDS


class _NamedOutput(io.FileIO):
    """A file whose write errors say which file it is. A closed pipe ends the command quietly."""

    label: str
    _failed = False  # after which the layers above may close without more errors

    def write(self, data: Any) -> int:
        try:
            return len(data) if self._failed else super().write(data)
        except BrokenPipeError:
            die_by(signal.SIGPIPE)
        except OSError as error:
            self._failed = True
            raise HmmhiveError(f"{self.label}: cannot write it ({error.strerror}).") from error


def open_output(path: str) -> BinaryIO:
    """`-` is standard output."""
    try:
        if path in ("-", "/dev/stdout"):
            raw = _NamedOutput(sys.stdout.fileno(), "w", closefd=False)
        else:
            raw = _NamedOutput(path, "w")
    except OSError as error:
        raise HmmhiveError(f"{path}: cannot write it ({error.strerror}).") from error
    raw.label = "standard output" if path == "-" else path
    return io.BufferedWriter(raw, 1 << 16)


def refuse_overwriting(outputs: Mapping[str, str], inputs: list[str]) -> None:
    """No output, by flag, may be an input or another output, or be emptied in vain."""

    def identity(path: str) -> object:
        if not os.path.exists(path):
            return os.path.realpath(path)
        status = os.stat(path)
        return (status.st_dev, status.st_ino) if os.path.isfile(path) else object()

    if any(map(os.path.isfile, outputs.values())):
        inputs = inputs + [
            file
            for folder in filter(os.path.isdir, inputs)
            for contigs in (False, True)
            for file, _ in files_of(folder, Notices(warn=lambda _: None), contigs)
        ]
    taken = {identity(path): "an input" for path in inputs if path != "-"}
    for flag, path in outputs.items():
        key = object() if path == "-" else identity(path)
        if key in taken:
            raise click.UsageError(f"{flag} {path} would overwrite {taken[key]}. Choose another.")
        taken[key] = f"the file of {flag}"
    for path in outputs.values() if len(outputs) > 1 else ():
        place = path if os.path.exists(path) else os.path.dirname(path) or "."
        if path != "-" and (os.path.isdir(path) or not os.access(place, os.W_OK)):
            open_output(path).close()  # fails with the reason

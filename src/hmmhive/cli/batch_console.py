"""What the commands of a batch say on standard error, and their exit status."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import click

from hmmhive.batch.progress import Progress
from hmmhive.batch.run import Reporter, TerminatedError
from hmmhive.batch.store import Counts, Store
from hmmhive.cli import common
from hmmhive.cli.main import die_by
from hmmhive.output.tables import one_line

EXIT_INCOMPLETE = 4


class ProgressBar(common.ProgressBar):
    """Without its own estimate of the time left, since `Progress` has one."""

    def __init__(self) -> None:
        super().__init__(time_left=False)


@contextmanager
def reporting(
    bar: common.ProgressBar,
    every_seconds: float = 60,
    complete: Callable[[Counts], None] = lambda _: None,
    resume: str = "",
) -> Iterator[Reporter]:
    """Progress is a bar on a terminal, and in a log a line now and then.

    `resume` is what to say when a signal stops the work.
    """
    due = time.monotonic() + every_seconds

    def say(message: str) -> None:
        bar.hide()
        common.say(one_line(message))

    def warn(message: str) -> None:
        bar.hide()
        common.warn(one_line(message))

    def show(progress: Progress) -> None:
        nonlocal due
        if sys.stderr.isatty():
            bar.update("", progress.queries - progress.pending, progress.queries, str(progress))
        elif time.monotonic() >= due:
            due = time.monotonic() + every_seconds
            say(str(progress))

    def hide_and_complete(counts: Counts) -> None:
        bar.hide()
        complete(counts)

    try:
        yield Reporter(say, warn, show, hide_and_complete)
    except (TerminatedError, KeyboardInterrupt) as stop:
        if resume:
            say(f"stopped. {resume}")
        if isinstance(stop, KeyboardInterrupt):
            raise
        bar.hide()
        die_by(signal.SIGTERM)
    finally:
        bar.hide()


def failures(store: Store) -> Iterator[tuple[str, str]]:
    """The key and the reason of each failed query."""
    return ((one_line(key), one_line(reason)) for key, reason in store.failures())


def summarise(path: str, counts: Counts) -> None:
    common.say(f"job complete: {counts}, in {path}")
    if counts.failed:
        with Store(path) as store:
            for key, reason in islice(failures(store), 5):
                click.echo(f"hmmhive: {key} failed: {reason}", err=True)
        click.echo(
            "hmmhive: 'hmmhive batch status --failures' lists the failed queries, "
            "and 'hmmhive batch retry' runs them again.",
            err=True,
        )


def warn_if_incomplete(path: str, counts: Counts) -> int:
    """For an export; returns its exit status."""
    if counts.done == counts.queries:
        return 0
    common.warn(f"{path} is incomplete, and so is this output: {counts}.")
    return EXIT_INCOMPLETE

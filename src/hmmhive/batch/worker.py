"""What a worker does with a chunk: search it, filter each record, and encode the values."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Protocol

from hmmhive.batch.blast.programs import MissingProgramError, abandoned
from hmmhive.batch.record_functions import SHIPPED, load_record_function
from hmmhive.batch.spec import BLAST_PROGRAMS, FAKE, BatchSpec, Item, Origin, Outcome
from hmmhive.batch.values import Codec
from hmmhive.errors import HmmhiveError, InputError, QueryError
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from hmmhive.cluster.task import Task
    from hmmhive.engine.compare import Engine

_UPLOAD_BYTES = 256 << 20


class Backend(Protocol):
    """Its searches yield one value for each query. A `QueryError` in place of one fails that
    query; an exception that is raised could be due to any query not yet answered.
    """

    origin: Origin

    def check(self) -> None:
        """Raise `HmmhiveError` unless this machine can search at all."""

    def records(self, items: Sequence[Item]) -> Iterator[object]: ...

    def reports(self, items: Sequence[Item]) -> Iterator[object]: ...


class FakeBackend:
    """zounds' stand-in for a search, for trying out a cluster."""

    def __init__(self) -> None:
        self.origin: Origin = {"version": "", "database": {}}

    def check(self) -> None:
        pass

    def records(self, items: Sequence[Item]) -> Iterator[str]:
        time.sleep(1)
        return ("XXX" for _ in items)

    reports = records


class Searcher:
    """Any number of threads may run chunks. The filter is called by one at a time."""

    def __init__(
        self, spec: BatchSpec, backend: Backend, warn: Callable[[str], None], timeout: float | None
    ) -> None:
        self.spec, self.backend, self._timeout = spec, backend, timeout
        self._function = load_record_function(spec.filter, warn) if spec.filter else None
        raw = spec.raw and self._function not in SHIPPED.values()
        self._search = backend.reports if raw else backend.records
        self._function_lock = threading.Lock()

    def run(self, items: Sequence[Item]) -> list[Outcome]:
        """An outcome for each query, or for the first few if their values are huge.

        It raises only if the fault is this machine's.
        """
        if not items:
            return []
        outcomes, size = [], 0
        with closing(self._outcomes(items)) as coming:
            for outcome in coming:
                outcomes.append(outcome)
                size += len(outcome.value or b"")
                if size > _UPLOAD_BYTES:
                    break
        return outcomes

    def _outcomes(self, items: Sequence[Item]) -> Generator[Outcome, None, None]:
        """A search that fails is repeated in halves, until the query at fault is alone."""
        answered = 0
        try:
            with self._watchdog(len(items)):
                for item, found in zip(items, self._search(items), strict=True):
                    yield self._outcome(item, found)
                    answered += 1
        except Exception as error:
            if isinstance(error, HmmhiveError) and not isinstance(error, QueryError):
                raise
            self.backend.check()
            rest = items[answered:]
            if len(rest) > 1:
                yield from self._outcomes(rest[: len(rest) // 2])
                yield from self._outcomes(rest[len(rest) // 2 :])
            else:
                yield from (Outcome(item.position, None, _describe(error)) for item in rest)

    def _outcome(self, item: Item, value: object) -> Outcome:
        if isinstance(value, QueryError):
            return Outcome(item.position, None, str(value))
        if self._function is not None:
            try:
                with self._function_lock, self._watchdog(1):
                    value = self._function(value)
            except (Exception, SystemExit) as error:
                reason = f"filter {self.spec.filter} raised {_describe(error)}"
                return Outcome(item.position, None, reason)
        try:
            return Outcome(item.position, Codec(self.spec, self.backend.origin, item).encode(value))
        except QueryError as error:
            return Outcome(item.position, None, str(error))

    @contextmanager
    def _watchdog(self, queries: int) -> Iterator[None]:
        """A thread cannot be stopped, so the process ends itself; its parent starts another."""
        if self._timeout is None:
            yield
            return
        timer = threading.Timer(self._timeout * queries, os.kill, (os.getpid(), signal.SIGKILL))
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def open_backend(spec: BatchSpec, notices: Notices, engine: Callable[[], "Engine"]) -> Backend:
    """With the database that the job's path or name means on this machine."""
    if spec.program == FAKE:
        return FakeBackend()
    if spec.program in BLAST_PROGRAMS:
        from hmmhive.batch.blast.backend import MOLECULES, BlastBackend
        from hmmhive.batch.blast.database import MissingDatabaseError, find_database

        how = (MOLECULES[spec.program][1], notices, spec.database_format)
        try:
            return BlastBackend(spec, find_database(spec.database, *how))
        except MissingDatabaseError as error:
            with suppress(MissingDatabaseError):  # this machine may share the master's disk
                path = os.path.join(spec.folder, spec.database)
                return BlastBackend(spec, find_database(path, *how))
            raise error from None
    from hmmhive.batch.hmmer.backend import HmmerBackend
    from hmmhive.database import open_database

    expect: Any = "profiles" if spec.program == "hmmscan" else "sequences"
    database = open_database(
        spec.database, notices=notices, format=spec.database_format, expect=expect, genes=spec.genes
    )
    return HmmerBackend(spec, database, engine)


def open_backend_if_here(
    spec: BatchSpec, notices: Notices, engine: Callable[[], "Engine"]
) -> Backend | HmmhiveError:
    """The error comes back instead if the database or BLAST may be on the workers alone."""
    from hmmhive.batch.blast.database import MissingDatabaseError

    try:
        return open_backend(spec, notices, engine)
    except (MissingDatabaseError, MissingProgramError) as error:
        return error
    except InputError as error:
        present = any(os.path.exists(spec.database + suffix) for suffix in ("", ".h3m"))
        if present or spec.program in BLAST_PROGRAMS:
            raise
        return error


def slots_for(spec: BatchSpec, threads: int) -> int:
    """Chunks that a worker runs at once.

    BLAST scales best as one process per core. The engine fills every thread from one
    chunk, and a second keeps them busy while the first ends and is encoded.
    """
    if spec.program == FAKE:
        return threads
    if spec.program in BLAST_PROGRAMS:
        each = spec.options.get("-num_threads", "1")
        return max(1, threads // max(1, int(each))) if each.isdecimal() else 1
    return 2


def join(spec: BatchSpec, sent: str | None, timeout: float | None, task: "Task") -> Searcher:
    """Set up a remote worker. `sent` names the database if the master provides it."""
    notices = Notices(warn=lambda text: print(f"hmmhive: warning: {text}", file=sys.stderr))
    backend: Backend
    if sent is None:
        backend = open_backend(spec, notices, lambda: task.engine)
    elif spec.program in BLAST_PROGRAMS:
        from hmmhive.batch.blast.backend import MOLECULES, BlastBackend
        from hmmhive.batch.blast.database import format_fasta

        fasta, molecule = str(task.file(sent)), MOLECULES[spec.program][1]
        backend = BlastBackend(spec, format_fasta(fasta, molecule, Notices(warn=lambda _: None)))
    else:
        from hmmhive.batch.hmmer.backend import HmmerBackend

        backend = HmmerBackend(spec, task.database(sent), lambda: task.engine)
    searcher = Searcher(spec, backend, notices.warn, timeout)
    if refusal := task.call("admit_to_batch", origin=backend.origin):
        raise HmmhiveError(refusal)
    return searcher


def run_chunk(task: "Task", items: list[Item]) -> list[Outcome]:
    searcher: Searcher = task.state
    abandoned.set(lambda: task.cancelled)
    return searcher.run(items)


def _describe(error: BaseException) -> str:
    if isinstance(error, QueryError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:2000]
    return f"{text} ({os.path.basename(frame.filename)}, line {frame.lineno})".encode(
        errors="backslashreplace"
    ).decode()

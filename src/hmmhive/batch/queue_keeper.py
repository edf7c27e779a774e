"""Keep a batch's jobs in the scheduler's queue, through its hiccups and their deaths."""

import asyncio
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from hmmhive.batch.queues import Queue, QueueOptions, SchedulerError
from hmmhive.cluster.settings import WorkerOptions
from hmmhive.errors import HmmhiveError

if TYPE_CHECKING:
    from hmmhive.cluster.master import Master
    from hmmhive.cluster.members import Member

T = TypeVar("T")

PATIENCE_SECONDS = 120  # after which a worker without a master ends its job
ABSENT_SECONDS = 180  # after which a job whose worker has left, but which goes on, is replaced
FIRST_ATTEMPTS = 3  # at the first job; a mistake in the options fails them all
OUTAGE_SECONDS = 3600  # for which a run with no job left keeps trying to submit one
FRUITLESS_ROUNDS = 3  # times that every job may end without working, and be replaced

_UNLISTED_SECONDS = 60  # some sites serve the list of jobs from a cache
_LONGEST_LOOK_SECONDS, _LONGEST_PAUSE_SECONDS = 30, 300
_SUBMITS_AT_ONCE = 50
_SUBMIT = "submit a job"


@dataclass
class _Job:
    heard_at: float = field(default_factory=time.monotonic)  # of its submission or its worker
    listed: bool = False
    member: "Member | None" = None  # the latest
    worked: bool = False


class QueueKeeper:
    def __init__(
        self,
        options: QueueOptions,
        master: "Master",
        say: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._options, self._master, self._say, self._warn = options, master, say, warn
        bind = master.options.bind
        worker = WorkerOptions(
            socket.gethostname() if bind in ("0.0.0.0", "::") else bind,
            master.port,
            cpu=options.cores,
            max_memory=options.max_memory or options.memory // 2,
            key=master.key_path.resolve(),
            patience=PATIENCE_SECONDS,
        )
        self._queue = Queue(options, worker)
        self._thread = ThreadPoolExecutor(1, "hmmhive-queue")  # so the last cancel comes last
        self._jobs: dict[str, _Job] = {}
        self._refusals = self._fruitless = 0  # submissions, and jobs, in a row
        self._submit_at = self._looked_at = self._changed_at = time.monotonic()
        self._had_jobs_at: float | None = None
        self._warnings: dict[str, str] = {}
        self._last_words = ""

    async def run(self) -> None:
        """Until cancelled, or no job can work. Either way, it cancels the jobs."""
        try:
            while True:
                self._note_workers()
                short = len(self._jobs) < self._options.jobs
                submitting = short and time.monotonic() >= self._submit_at
                if self._is_time_to_look() or (submitting and self._refusals):
                    await self._look()
                if self._fruitless > FRUITLESS_ROUNDS * self._options.jobs:
                    submitting = submitting and bool(self._master.members)
                    if not self._jobs and not self._master.members:
                        raise HmmhiveError(
                            f"no job's worker can work: {self._fruitless} jobs in a row ended "
                            f"without working. Their logs are in {self._options.logs}."
                            + (self._last_words and f" The last says: {self._last_words}")
                        )
                if submitting and time.monotonic() >= self._submit_at:
                    await self._submit()
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(0.5):
                            await self._master.changed()
        finally:
            await self._call(self._cancel_all)
            self._thread.shutdown(wait=False)

    def _note_workers(self) -> None:
        now = time.monotonic()
        for member in self._master.members:
            if job := self._jobs.get(member.job):
                job.member, job.heard_at = member, now
        for job in self._jobs.values():
            job.worked |= job.member is not None and job.member.ready
        if self._jobs:
            self._had_jobs_at = now

    def _is_time_to_look(self) -> bool:
        """Only while a job lacks its worker, and less often the longer nothing has changed."""
        now = time.monotonic()
        absent = [j.heard_at for j in self._jobs.values() if not (j.member and j.member.present)]
        quiet = now - max([self._changed_at, *absent])
        return bool(absent) and now - self._looked_at >= min(1 + quiet / 4, _LONGEST_LOOK_SECONDS)

    async def _look(self) -> None:
        listed = await self._attempt("list the jobs", self._queue.look)
        self._note_workers()
        self._looked_at = now = time.monotonic()
        for number in (listed or {}).keys() - self._jobs.keys():
            self._jobs[number], self._had_jobs_at = _Job(), now
            self._say(f"job {number} was submitted after all")
        ended = []
        for number, job in self._jobs.items():
            if job.member and job.member.present:
                continue
            silence = now - job.heard_at
            gone = job.listed or job.member is not None or silence > _UNLISTED_SECONDS
            stuck = job.member is not None and silence > ABSENT_SECONDS
            if stuck or (listed is not None and listed.get(number, gone)):
                ended.append(number)
            job.listed = job.listed or number in (listed or ())
        for number in ended:
            self._note_end(number, self._jobs.pop(number))
        # A job that is held, or whose worker is frozen, would stay in the queue.
        await self._call(self._queue.drop, ended)

    def _note_end(self, number: str, job: _Job) -> None:
        self._changed_at = time.monotonic()
        if job.worked and job.member and not job.member.dismissed:
            self._fruitless, self._submit_at = 0, self._changed_at
            self._say(f"job {number} has ended")
        else:
            self._fruitless += 1
            self._pause((self._fruitless - 1) // self._options.jobs)
            self._last_words = words = self._queue.last_words(number)
            self._warn(f"job {number} ended without working" + (words and f": {words}"))

    async def _submit(self) -> None:
        numbers = []
        for _ in range(min(self._options.jobs - len(self._jobs), _SUBMITS_AT_ONCE)):
            if (number := await self._attempt(_SUBMIT, self._queue.submit)) is None:
                self._refused()
                break
            self._jobs[number], self._refusals = _Job(), 0
            self._had_jobs_at = time.monotonic()
            numbers.append(number)
        if numbers:
            self._say(
                f"submitted {self._options.scheduler} jobs {', '.join(numbers)}; "
                f"their logs go to {self._options.logs}"
            )

    def _refused(self) -> None:
        self._pause(self._refusals)
        self._refusals += 1
        if self._had_jobs_at is None:
            hopeless = self._refusals >= FIRST_ATTEMPTS
        else:
            hopeless = time.monotonic() - self._had_jobs_at > OUTAGE_SECONDS
        if hopeless and not self._master.members:
            cause = self._warnings[_SUBMIT]
            raise HmmhiveError(f"cannot submit a {self._options.scheduler} job: {cause}")

    def _pause(self, doublings: int) -> None:
        self._submit_at = time.monotonic() + min(2 ** min(doublings, 16), _LONGEST_PAUSE_SECONDS)

    async def _attempt(self, what: str, command: Callable[[], T]) -> T | None:
        """None if it fails. A cause is told once."""
        try:
            return await self._call(command)
        except SchedulerError as error:
            if self._warnings.get(what) != str(error):
                self._warnings[what] = str(error)
                self._warn(f"cannot {what}, and will try again: {error}")
            return None

    async def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._thread.submit(function, *arguments))

    def _cancel_all(self) -> None:
        queue, cause = self._queue, ""
        for attempt in range(3):
            time.sleep(attempt)
            with suppress(SchedulerError):  # it finds stray jobs, and drops those that are over
                listed = queue.look()
                if attempt:
                    queue.unended = {number for number in listed if not listed[number]}
            try:
                return queue.cancel(sorted(queue.unended))
            except SchedulerError as error:
                cause = str(error)
        self._warn(
            f"cannot cancel the jobs {', '.join(sorted(queue.unended))}: {cause}. "
            f"Each ends by itself after {PATIENCE_SECONDS} seconds without a master."
        )

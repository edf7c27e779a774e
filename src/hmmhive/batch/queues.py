"""Have Slurm, PBS or SGE start the workers, through dask-jobqueue's job scripts."""

import asyncio
import os
import shlex
import socket
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hmmhive.cluster.settings import WorkerOptions
from hmmhive.errors import HmmhiveError

if TYPE_CHECKING:
    from hmmhive.cluster.master import Master

SCHEDULERS = {"slurm": "SLURMJob", "pbs": "PBSJob", "sge": "SGEJob"}

_PATIENCE_SECONDS = 120  # after which a worker without a master ends its job
_ABSENT_SECONDS = 20  # a worker that crashed is back sooner; one whose job ended is not


@dataclass(frozen=True)
class QueueOptions:
    scheduler: str
    jobs: int
    cores: int
    memory: int  # bytes for each job
    walltime: str
    directives: tuple[str, ...]
    logs: str  # a folder


def make_job(options: QueueOptions, worker: WorkerOptions) -> Any:
    """dask-jobqueue writes the header, and reads its own configuration for the rest."""
    module = import_module(f"dask_jobqueue.{options.scheduler}")
    job = getattr(module, SCHEDULERS[options.scheduler])(
        cores=options.cores,
        processes=1,
        memory=options.memory,
        walltime=options.walltime,
        job_name="hmmhive",
        job_extra_directives=list(options.directives) or None,
        log_directory=options.logs,
    )
    # Dask's own worker would listen on a port, and never rejoin.
    job._command_template = f"cd {shlex.quote(os.getcwd())}\nexec {shlex.join(worker.command())}"
    return job


async def keep_jobs(
    options: QueueOptions, master: "Master", events: Mapping[str, int], say: Callable[[str], None]
) -> None:
    """Submit the jobs, replace those that end after they have worked, and cancel all at the end.

    `events` counts what the master has seen of workers, by kind.
    """
    bind = master.options.bind
    worker = WorkerOptions(
        socket.gethostname() if bind in ("0.0.0.0", "::") else bind,
        master.port,
        cpu=options.cores,
        max_memory=options.memory // 2,
        key=master.key_path.resolve(),
        patience=_PATIENCE_SECONDS,
    )
    jobs: list[Any] = []

    async def submit(count: int) -> None:
        for _ in range(count):
            try:
                jobs.append(make_job(options, worker))
                starting = asyncio.ensure_future(jobs[-1].start())
                try:
                    await asyncio.shield(starting)
                finally:
                    await starting  # or the job would have no number to be cancelled by
            except (OSError, RuntimeError, ValueError) as error:
                cause = str(error).rpartition("stderr:")[2].strip()
                raise HmmhiveError(f"cannot submit a {options.scheduler} job: {cause}") from error
        numbers = ", ".join(job.job_id for job in jobs[-count:])
        say(f"submitted {options.scheduler} jobs {numbers}; their logs go to {options.logs}")

    try:
        await submit(options.jobs)
        expected, complete_at = 0, time.monotonic()
        while True:
            await asyncio.sleep(1)
            if events["refused"] >= len(jobs) and not master.members:
                raise HmmhiveError(f"no job's worker can work. Their logs are in {options.logs}.")
            present = min(len(master.workers), options.jobs)
            if present >= expected:
                expected, complete_at = present, time.monotonic()
            elif time.monotonic() - complete_at > _ABSENT_SECONDS:
                await submit(expected - present)
                expected = present
    finally:
        await asyncio.gather(*(job.close() for job in jobs), return_exceptions=True)

"""Submit, list and cancel the jobs of Slurm, PBS or SGE. dask-jobqueue writes their scripts."""

import getpass
import os
import re
import secrets
import shlex
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from hmmhive.cluster.settings import JOB_VARIABLE, WorkerOptions
from hmmhive.errors import HmmhiveError


class _Scheduler(NamedTuple):
    job_class: str  # dask-jobqueue's
    prefix: str  # of a directive
    variable: str  # that holds a job's number
    listing: str  # a command that takes a user, and prints a line for each job, its number first
    ended: str  # a pattern for the line of a job that has ended, or will never start


SCHEDULERS = {
    "slurm": _Scheduler(
        "SLURMJob",
        "#SBATCH",
        "SLURM_JOB_ID",
        "squeue --noheader --all --states=all --format='%i %t %r %o' --user",
        r"^\S+ (BF|CA|CD|CG|DL|F|NF|OOM|PR|TO) |requeued held",
    ),
    "pbs": _Scheduler("PBSJob", "#PBS", "PBS_JOBID", "qstat -u", r"\s[CEFX]\s+\S+$"),
    "sge": _Scheduler("SGEJob", "#$", "JOB_ID", "qstat -u", r"^(\S+\s+){4}[Ed]"),
}

_COMMAND_SECONDS = 120
_CANCELS_AT_ONCE = 1000
# Slurm's variables that would beat the script's directives, or hide jobs from us.
_OVERRIDES = re.compile(r"SQUEUE_|SCANCEL_|SBATCH_(MEM_PER_|TIMELIMIT|OUTPUT|ERROR|WAIT$)")


class SchedulerError(HmmhiveError):
    """One of the scheduler's commands failed. It may work later."""


@dataclass(frozen=True)
class QueueOptions:
    scheduler: str
    jobs: int
    cores: int
    memory: int  # bytes for each job
    walltime: str
    directives: tuple[str, ...]
    logs: str  # a folder
    max_memory: int | None = None  # for alignment matrices; None: half of `memory`


def make_job(options: QueueOptions, worker: WorkerOptions) -> Any:
    """Its script is to be submitted from the folder of the logs: PBS and SGE can quote no path.

    The last directive for a setting counts. First come those of the user's jobqueue.yaml,
    then ours, and then `options.directives`.
    """
    from hmmhive.cluster.nodes import jobqueue_setting

    name, size = options.scheduler, f"{-(-options.memory // 2**20)}M"
    resources: dict[str, object] = {}
    if name == "slurm":
        resources = {"job_cpu": options.cores, "job_mem": size}
    elif name == "pbs":
        spec = jobqueue_setting("pbs.resource-spec") or "select=1"
        for names, value in (("ncpus|ppn", options.cores), ("mem", f"{size}B")):
            spec, found = re.subn(rf"\b({names})=[\w.]+", rf"\1={value}", spec)
            if not found:
                spec += f"{':' if spec.startswith('select') else ','}{names.split('|')[0]}={value}"
        resources = {"resource_spec": spec}
    on_interrupt = signal.getsignal(signal.SIGINT)
    module = import_module(f"dask_jobqueue.{name}")
    signal.signal(signal.SIGINT, on_interrupt)  # importing it makes Ctrl-C exit with status 0
    job = getattr(module, SCHEDULERS[name].job_class)(
        cores=options.cores,
        processes=1,
        memory=options.memory,
        walltime=options.walltime,
        job_name="hmmhive",
        log_directory=".",
        **resources,
    )
    prefix, configured = SCHEDULERS[name].prefix, list(job.job_extra_directives or ())
    ours = job.job_header.removesuffix("".join(f"\n{prefix} {text}" for text in configured))
    if name == "slurm":
        ours = ours.replace(" ./hmmhive-%J.", f" {_slurm_folder(options.logs)}/hmmhive-%J.")
        # It refuses two ways of giving memory in one script.
        configured = [re.sub(r"--mem(-per-\w+)?[= ]\S+", "", text) for text in configured]
        if any("--mem-per-" in text for text in options.directives):
            ours = ours.replace(f"\n{prefix} --mem={size}", "")
    else:
        configured.append("-V")  # the master's environment, which Slurm passes unasked
    before, after = ([f"{prefix} {t}" for t in texts] for texts in (configured, options.directives))
    enter = f"cd {shlex.quote(os.getcwd())} || exit"
    job.job_header = "\n".join([*before, ours, *after, enter])
    # Dask's own worker would listen on a port, and never rejoin.
    number = f"{JOB_VARIABLE}=${SCHEDULERS[name].variable}"  # through env, as SGE may use csh
    job._command_template = f"{enter}\nexec env {number} {shlex.join(worker.command())}"
    return job


def _slurm_folder(path: str) -> str:
    """Slurm expands % in the whole path of a log, even if that is given as relative."""
    path = os.path.abspath(path)
    if "\\" in path or "\n" in path:
        raise HmmhiveError(
            f"Slurm cannot write logs to {path!r}, because of the backslash or line break in it. "
            "Choose another --store."
        )
    return '"' + path.replace("%", "%%").replace('"', '\\"') + '"'


class Queue:
    """The jobs of one run. Its methods block, and raise `SchedulerError`."""

    def __init__(self, options: QueueOptions, worker: WorkerOptions) -> None:
        self._scheduler, self._job = SCHEDULERS[options.scheduler], make_job(options, worker)
        self._logs = Path(options.logs).absolute()
        self._script = f"hmmhive-{secrets.token_hex(4)}.sh"
        self._cluster: list[str] = []
        self._submitted: set[str] = set()
        self.unended: set[str] = set()  # for all we know
        try:
            self._logs.mkdir(parents=True, exist_ok=True)
            (self._logs / self._script).write_bytes(os.fsencode(self._job.job_script() + "\n"))
        except OSError as error:
            raise HmmhiveError(
                f"cannot write the jobs' script in {options.logs} ({error.strerror})."
            ) from error

    def submit(self) -> str:
        """Returns the job's number."""
        said = self._run([self._job.submit_command, self._script])
        found = re.search(r"(?:^|job )(\d+)(?:$|[. ](?:on cluster (\S+))?)", said, re.MULTILINE)
        if not found:
            raise SchedulerError(f"{self._job.submit_command} gave no job number: {said.strip()}")
        self._cluster = [f"--clusters={found[2]}"] if found[2] else []
        self._submitted.add(found[1])
        self.unended.add(found[1])
        return found[1]

    def look(self) -> dict[str, bool]:
        """Whether each job of ours that the scheduler still lists has ended.

        A submission that timed out may have made a job. Slurm's list shows it by its script.
        """
        listed = {}
        command = [*shlex.split(self._scheduler.listing), getpass.getuser(), *self._cluster]
        for line in map(str.strip, self._run(command).splitlines()):
            found = re.match(r"\d+", line)
            if found and found[0] not in self._submitted and self._script in line:
                self._submitted.add(found[0])
                self.unended.add(found[0])
            if found and found[0] in self.unended:
                listed[found[0]] = bool(re.search(self._scheduler.ended, line))
        return listed

    def cancel(self, numbers: list[str]) -> None:
        for start in range(0, len(numbers), _CANCELS_AT_ONCE):
            some = numbers[start : start + _CANCELS_AT_ONCE]
            self._run([self._job.cancel_command, *self._cluster, *some])
            self.unended.difference_update(some)

    def drop(self, numbers: list[str]) -> None:
        """Cancel jobs that are probably over. PBS and SGE call that an error."""
        with suppress(SchedulerError):
            self.cancel(numbers)
        self.unended.difference_update(numbers)

    def last_words(self, number: str) -> str:
        """The last line of a job's log, if it can be read."""
        for pattern in (f"*-{number}.err", f"*.[eo]{number}", f"{number}.*ER"):
            for log in self._logs.glob(pattern):
                if os.access(log, os.R_OK) and (text := log.read_bytes().strip()):
                    return text.splitlines()[-1].decode(errors="replace")[:500]
        return ""

    def _run(self, command: list[str]) -> str:
        env = {name: value for name, value in os.environ.items() if not _OVERRIDES.match(name)}
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                cwd=self._logs,
                env=env | {"PWD": str(self._logs)},
                timeout=_COMMAND_SECONDS,
                start_new_session=True,  # after Ctrl-C we still need the number of a new job
            )
        except subprocess.TimeoutExpired as error:
            raise SchedulerError(f"{command[0]} took over {_COMMAND_SECONDS} seconds") from error
        except OSError as error:
            raise SchedulerError(f"cannot run {command[0]} ({error.strerror})") from error
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).split())
            raise SchedulerError(said or f"{command[0]} ended with status {done.returncode}")
        return done.stdout

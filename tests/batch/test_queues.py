"""Workers that a scheduler starts, and the trouble that schedulers make."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from hmmhive.batch.queues import Queue, QueueOptions, make_job
from hmmhive.cluster.settings import WorkerOptions
from support.batch import stored, write_names
from support.compare import assert_same, run_hmmer
from support.processes import free_port, wait_until
from support.programs import hmmhive, run
from support.samples import EXAMPLES
from support.slurm import slurm

ON_SLURM = ("--scheduler=slurm", "--bind=127.0.0.1")

HELD = """
import os, time
def held(record):
    open(f"working-{os.environ['SLURM_JOB_ID']}", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.05)
    return record.query_name
"""
SETTINGS = """
distributed: {worker: {lifetime: {duration: 10ms}, preload: [no_such_module]}}
scheduler-address: tls://127.0.0.1:1
jobqueue:
  slurm:
    job-cpu: 3
    job-mem: 7G
    job-extra-directives: ["--account=lab --mem-per-cpu=9G", "-c 4", "--time=1"]
    job-script-prologue: ["mkdir first-job && exit 1"]
"""
# The first call does nothing, and the second makes a job. Both say that they timed out.
FLAKY_SBATCH = """#!/bin/sh
echo >> "$0.calls"
case $(wc -l < "$0.calls") in 1) ;; 2) {real} "$@" > /dev/null ;; *) exec {real} "$@" ;; esac
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2
exit 1
"""


@pytest.fixture(scope="module")
def env():
    with slurm() as variables:
        yield variables


def queued(env, fields="%i"):
    return run(["squeue", "--noheader", f"--format={fields}"], env=env).stdout.splitlines()


def commands(folder, **scripts):
    """A PATH that has these first."""
    folder.mkdir()
    for name, text in scripts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def dask_settings(folder, text):
    (folder / "dask.yaml").write_text(text)
    return {"DASK_CONFIG": str(folder / "dask.yaml")}


def test_slurm_starts_the_workers_and_no_job_is_left(env, samples, tmp_path):
    sides = samples.sides("hmmscan")
    options = (*ON_SLURM, "--jobs=2", "--job-option=--partition=short")
    refused = ("--store=no.db", *options, "--job-option=--partition=absent")
    assert "nvalid partition" in hmmhive("batch", "run", *sides, *refused, env=env, status=1).stderr
    done = hmmhive("batch", "run", *sides, "--store=r.db", *options, env=env)
    wait_until(lambda: not queued(env), "the jobs to end")
    assert "submitted slurm jobs" in done.stderr
    assert any("ready" in log.read_text() for log in Path("r.db-logs").iterdir())
    theirs = run_hmmer("hmmscan", *sides, [], tmp_path / "hmmer", ["--domtblout"])
    ours = hmmhive("batch", "export", "r.db", "--format=domtblout").stdout
    assert_same(ours, theirs["--domtblout"])


def test_a_run_outlives_failed_submissions_dead_jobs_and_the_users_settings(
    env, processes, tmp_path
):
    def working(count):
        return len(found := sorted(Path().glob("working-*"))) == count and found

    Path("mine.py").write_text(HELD)
    store = Path('my 100%j "best" #1/r é.db')
    store.parent.mkdir()
    path = commands(tmp_path / "bin", sbatch=FLAKY_SBATCH.format(real=shutil.which("sbatch")))
    theirs = {"SBATCH_MEM_PER_NODE": "5G", "SQUEUE_PARTITION": "other", "PATH": path}
    master = processes.hmmhive(
        *("batch", "run", write_names(Path("q.fa"), 20), EXAMPLES / "globins.hmm", *ON_SLURM),
        *("--store", store, "--filter=mine.held", "--chunk-size=1", "--jobs=2", "--cpu=2"),
        *("--job-memory=1500M", "--job-option=--comment=mine"),
        env=env | theirs | dask_settings(tmp_path, SETTINGS),
    )
    master.wait_for("ended without working")
    first, _ = wait_until(lambda: working(2), "two jobs to work")
    assert queued(env, "%C %m %a %k %l") == ["2 1500M lab mine 4:00:00"] * 2
    run(["scancel", first.name.partition("-")[2]], env=env)
    wait_until(lambda: working(3), "a replacement")
    Path("go").touch()
    assert master.wait() == 0
    assert stored(store) == {f"q{n}": f"q{n}" for n in range(20)}
    wait_until(lambda: not queued(env), "the jobs to end")
    assert len((tmp_path / "bin" / "sbatch.calls").read_text()) == 5
    assert [master.output().count(text) for text in ("Socket timed out", "is ready")] == [1, 3]
    assert len(list(Path(f"{store}-logs").glob("*.err"))) == 4


def test_a_run_whose_jobs_all_die_says_why(env, tmp_path):
    sooner = "from hmmhive.batch import queue_keeper as k; k.FRUITLESS_ROUNDS = 1"
    command = [sys.executable, "-c", f"{sooner}; from hmmhive.cli.main import main; main()"]
    command += ["batch", "run", write_names(Path("q.fa"), 3), "--program=fake", "--store=r.db"]
    settings = "jobqueue: {slurm: {job-script-prologue: ['source absent.sh || exit']}}"
    done = run([*command, *ON_SLURM], env=env | dask_settings(tmp_path, settings), status=1)
    last = done.stderr.splitlines()[-1]
    assert "2 jobs in a row ended without working" in last and "absent.sh: No such file" in last
    assert not queued(env)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_cancels_its_waiting_jobs(number, env, processes):
    command = ("batch", "run", write_names(Path("q.fa"), 3), "--program=fake", "--store=r.db")
    master = processes.hmmhive(*command, *ON_SLURM, "--jobs=3", "--job-option=--hold", env=env)
    wait_until(lambda: queued(env), "the first job")
    master.popen.send_signal(number)
    assert (master.wait(), queued(env)) == (-number, [])


def test_a_broken_settings_file_is_named(tmp_path):
    command = ("batch", "run", write_names(Path("q.fa"), 3), "--program=fake", "--store=r.db")
    done = hmmhive(*command, "--wport=0", env=dask_settings(tmp_path, "a: [b"), status=1)
    assert "dask.yaml" in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("scheduler", "directives"),
    [("pbs", ["#PBS -l select=1:ncpus=2:mem=4096MB", "#PBS -l walltime=01:00:00", "#PBS -q long",
              "#PBS -V"]),
     ("sge", ["#$ -l h_rt=01:00:00", "#$ -q long", "#$ -V"])],
)  # fmt: skip
def test_the_job_scripts_of_other_schedulers_run_a_worker(scheduler, directives, processes):
    port = free_port()
    queries = write_names(Path("q.fa"), 3)
    options = ("--program=fake", "--store=r.db", "--wport", port, "--no-local")
    master = processes.hmmhive("batch", "run", queries, *options)
    queue = QueueOptions(scheduler, 1, 2, 4 * 2**30, "01:00:00", ("-q long",), "logs")
    script = make_job(queue, WorkerOptions("127.0.0.1", port, cpu=2)).job_script()
    assert set(directives) <= set(script.splitlines())
    assert processes.start(["bash", "-c", script], cwd="/").wait() == master.wait() == 0
    assert stored("r.db") == dict.fromkeys(["q0", "q1", "q2"], "XXX")


@pytest.mark.parametrize(
    ("configured", "asked"),
    [
        ("select=1:ncpus=36:mem=109GB:model=cas", "select=1:ncpus=2:mem=1024MB:model=cas"),
        ("select=1:vmem=9gb", "select=1:vmem=9gb:ncpus=2:mem=1024MB"),
        ("nodes=1:ppn=24", "nodes=1:ppn=2,mem=1024MB"),
    ],
)
def test_a_configured_pbs_request_gets_our_cores_and_memory(configured, asked, monkeypatch):
    monkeypatch.setattr("hmmhive.cluster.nodes.jobqueue_setting", lambda key: configured)
    queue = QueueOptions("pbs", 1, 2, 2**30, "01:00:00", (), "logs")
    assert f"#PBS -l {asked}\n" in make_job(queue, WorkerOptions("127.0.0.1", 1)).job_script()


PBS_LIST = """
head:
                                                            Req'd  Req'd   Elap
Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time
--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----
1.head          ann      workq    hmmhive      4242   1   2    4gb 01:00 R 00:03
2.head          ann      workq    hmmhive       --    1   2    4gb 01:00 Q   --
3.head          ann      workq    hmmhive      4243   1   2    4gb 01:00 E 00:01
9.head          ann      workq    other        4244   1   2    4gb 01:00 R 00:01
"""
SGE_LIST = """
job-ID  prior   name       user         state submit/start at     queue        slots ja-task-ID
-----------------------------------------------------------------------------------------------
      1 0.50000 hmmhive    ann          r     01/02/2026 10:00:00 all.q@node       1
      2 0.00000 hmmhive    ann          qw    01/02/2026 10:00:00                  1
      3 0.50000 hmmhive    ann          Eqw   01/02/2026 10:00:00                  1
      9 0.50000 other      ann          r     01/02/2026 10:00:00 all.q@node       1
"""


@pytest.mark.parametrize(
    ("scheduler", "reply", "listing"),
    [("pbs", "%s.head", PBS_LIST), ("sge", 'Your job %s ("hmmhive") has been submitted', SGE_LIST)],
    ids=["pbs", "sge"],
)
def test_what_other_schedulers_print_is_understood(
    scheduler, reply, listing, tmp_path, monkeypatch
):
    path = commands(
        tmp_path / "bin",
        qsub=f"#!/bin/sh\necho >> calls; printf '{reply}\\n' $(wc -l < calls)",
        qstat=f"#!/bin/sh\ncat <<'END'{listing}END\n",
    )
    monkeypatch.setenv("PATH", path)
    options = QueueOptions(scheduler, 4, 2, 2**30, "01:00:00", (), "logs")
    queue = Queue(options, WorkerOptions("127.0.0.1", 1))
    assert [queue.submit() for _ in range(4)] == ["1", "2", "3", "4"]
    assert queue.look() == {"1": False, "2": False, "3": True}

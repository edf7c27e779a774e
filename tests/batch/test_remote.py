"""Workers on the cluster's port, started by hand or by a scheduler."""

import os
import shutil
from pathlib import Path

import pytest

from hmmhive.batch.queues import QueueOptions, make_job
from hmmhive.cluster.settings import WorkerOptions
from support.batch import blast_table, count_stored, make_blast_database, stored, write_names
from support.compare import assert_same, run_hmmer
from support.processes import free_port, wait_until
from support.programs import hmmhive, run
from support.samples import read_fasta, write_fasta
from support.slurm import slurm


def table():
    return hmmhive("batch", "export", "r.db", "--format=blast6").stdout


def test_a_formatted_database_may_be_on_the_workers_alone(blast_samples, processes, tmp_path):
    port, queries = free_port(), blast_samples.queries("blastp")
    options = ("--program=blastp", "--store=r.db", "--wport", port, "--chunk-size", 3)
    first = write_fasta(Path("first.fa"), read_fasta(queries)[:4])
    master = processes.hmmhive("batch", "run", first, "prot", *options)
    right = {"env": {"BLASTDB": blast_samples.folder}}
    worker = processes.worker(port, **right)
    assert (master.wait(), worker.wait()) == (0, 0)

    (tmp_path / "other").mkdir()
    make_blast_database(first, "prot", tmp_path / "other" / "prot")
    master = processes.hmmhive("batch", "run", queries, "prot", *options)
    lacking, wrong = processes.worker(port), processes.worker(port, cwd=tmp_path / "other")
    assert (lacking.wait(), wrong.wait()) == (1, 1)
    assert "prot: no such file" in lacking.output()
    assert "the database's sequences was" in wrong.output()
    master.wait_for("cannot work", 2)
    assert count_stored("r.db") == 4
    processes.worker(port, **right)
    assert master.wait() == 0
    assert table() == blast_table("blastp", queries, blast_samples.database("blastp"))


def test_a_fasta_is_sent_to_workers_that_lack_it(blast_samples, processes, tmp_path):
    port, queries = free_port(), blast_samples.queries("tblastn")
    fasta = shutil.copy(blast_samples.fasta("tblastn"), "targets.fa")
    options = ("--program=tblastn", "--store=r.db", "--wport", port, "--no-local", "--chunk-size=2")
    master = processes.hmmhive("batch", "run", queries, fasta, *options)
    master.wait_for("listening")
    os.unlink(fasta)
    for name in ("a", "b"):
        processes.worker(port, "--cpu", 1, env={"XDG_CACHE_HOME": tmp_path / name})
    assert master.wait() == 0
    assert table() == blast_table("tblastn", queries, blast_samples.database("tblastn"))


def test_slurm_starts_the_workers_and_no_job_is_left(samples, tmp_path):
    sides = samples.sides("hmmscan")
    options = (
        "--scheduler=slurm",
        "--jobs=2",
        "--job-option=--partition=short",
        "--bind=127.0.0.1",
    )
    with slurm() as env:
        refused = ("--store=no.db", *options, "--job-option=--partition=absent")
        assert (
            "nvalid partition"
            in hmmhive("batch", "run", *sides, *refused, env=env, status=1).stderr
        )
        done = hmmhive("batch", "run", *sides, "--store=r.db", *options, env=env)
        wait_until(lambda: not run(["squeue", "--noheader"], env=env).stdout, "the jobs to end")
    assert "submitted slurm jobs" in done.stderr
    assert any("ready" in log.read_text() for log in Path("r.db-logs").iterdir())
    theirs = run_hmmer("hmmscan", *sides, [], tmp_path / "hmmer", ["--domtblout"])
    ours = hmmhive("batch", "export", "r.db", "--format=domtblout").stdout
    assert_same(ours, theirs["--domtblout"])


@pytest.mark.parametrize(
    ("scheduler", "directives"),
    [("pbs", ["#PBS -l select=1:ncpus=2:mem=4096MB", "#PBS -l walltime=01:00:00", "#PBS -q long"]),
     ("sge", ["#$ -l h_rt=01:00:00", "#$ -q long"])],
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

"""Workers on the cluster's port, started by hand."""

import os
import shutil
from pathlib import Path

from support.batch import (
    blast_table,
    count_stored,
    hmmer_report,
    make_blast_database,
)
from support.compare import assert_same
from support.network import Host
from support.processes import free_port, wait_until
from support.programs import HMMHIVE, hmmhive, run
from support.samples import read_fasta, write_fasta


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


NAT = """
table ip nat {
    chain out { type nat hook postrouting priority 100; oifname "uplink" masquerade; }
}
"""
CUT = """
table inet cut {
    chain input { type filter hook input priority 0; policy drop; }
    chain output { type filter hook output priority 0; policy drop; }
}
"""
HELD = """
import os, time
def held(record):
    name = os.environ["WORKER"]
    open(f"working-{name}", "w").close()
    while not os.path.exists(f"go-{name}"):
        time.sleep(0.05)
    return record
"""


def test_one_worker_behind_nat_and_one_cut_off_in_mid_task(samples, processes):
    def start_worker(name, host):
        command = [*HMMHIVE, "worker", "192.0.2.1:51372", "--cpu", 1]
        worker = processes.start([*host.enter, *command], env={"WORKER": name})
        wait_until(Path(f"working-{name}").exists, f"worker {name} to begin a chunk")
        return worker

    head = Host(processes)
    router, hidden, far = (Host(processes, beside=head) for _ in range(3))
    head.link("192.0.2.1", router, "192.0.2.2")
    head.link("192.0.2.5", far, "192.0.2.6")
    router.link("198.51.100.1", hidden, "198.51.100.2")  # to which the head has no route
    run([*router.enter, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward"])
    router.nft(NAT)

    Path("mine.py").write_text(HELD)
    sides = samples.sides("hmmscan")
    command = [*HMMHIVE, "batch", "run", *sides, "--store=r.db", "--filter=mine.held", "--no-local"]
    command += ["--wport=51372", "--bind=0.0.0.0", "--worker-timeout=3", "--chunk-size=8"]
    master = processes.start([*head.enter, *command])
    cut_off, behind_nat = start_worker("far", far), start_worker("hidden", hidden)
    far.nft(CUT)
    Path("go-far").touch()  # its answers go nowhere
    Path("go-hidden").touch()
    assert (master.wait(), behind_nat.wait()) == (0, 0)
    assert "at 192.0.2.2 is ready" in master.output()
    assert "at 192.0.2.6 left: it stopped answering" in master.output()
    report = hmmhive("batch", "export", "r.db", "--format=hmmer").stdout
    assert_same(report, hmmer_report("hmmscan", *sides))
    assert cut_off.terminate() == 0
    assert "Traceback" not in "".join(process.output() for process in processes.started)

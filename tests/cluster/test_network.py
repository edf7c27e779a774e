"""A worker that can only dial out, and can see none of the master's files."""

import json
import sys

from hmmhive import build_database
from support.daemon import READY, fasta, request, serve
from support.network import Host
from support.processes import wait_until
from support.programs import HMMHIVE, ROOT, run
from support.samples import read_fasta

MASTER, WORKER = "192.0.2.1", "192.0.2.2"  # on a link between two namespaces of our own

FIREWALL = """
table inet guard {
    counter unasked {}
    chain input {
        type filter hook input priority 0; policy drop;
        ct state established accept
        tcp flags & (syn | ack) == syn counter name unasked
    }
}
"""
ASK = """
import sys
from support.daemon import Client
print(Client(51371).ask(sys.stdin.buffer.read()).comparable())
"""
# Runs hmmhive, and ends it if Python addresses any host but the two of this test.
WATCHED = f"""
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        if arguments[1][0] not in ("127.0.0.1", "{MASTER}"):
            print("addressed", arguments[1], flush=True)
            os._exit(9)
sys.addaudithook(watch)
from hmmhive.cli.main import main
main()
"""


def test_a_worker_behind_a_firewall(processes, samples, tmp_path):
    near = Host(processes)
    far = Host(processes, beside=near)
    near.link(MASTER, far, WORKER)
    far.nft(FIREWALL)
    outside, inside = near.enter, far.enter

    def unasked():
        listing = json.loads(run([*inside, "nft", "--json", "list", "counters"]).stdout)
        return listing["nftables"][-1]["counter"]["packets"]

    data, cache = tmp_path / "data", tmp_path / "cache"
    data.mkdir()
    databases = [build_database(samples.proteins, data / "proteins.hive").name, samples.profiles]
    command = [sys.executable, "-c", WATCHED]
    options = ["--wport", 51372, "--bind", "0.0.0.0", "--shards", 2]
    master = processes.start([*outside, *command, "serve", *databases, *options])
    hiding = ["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c"]
    hiding += ['mount -t tmpfs none "$0" && exec "$@"', data]
    options = ["--cpu", 1, "--max-shards", 2, "--cache", cache]
    worker = processes.start([*inside, *hiding, *command, "worker", f"{MASTER}:51372", *options])
    alone = serve(processes, *databases)
    master.wait_for(READY)
    master.wait_for(f"Pending worker {WORKER}")

    query = fasta(read_fasta(samples.queries)[0])
    for database in ("--seqdb 1", "--hmmdb 1"):
        expected = alone.ask(request(database, query))
        asking = {"input": request(database, query).decode(), "cwd": ROOT / "tests"}
        assert expected.hits
        assert run([*outside, sys.executable, "-c", ASK], **asking).stdout == (
            f"{expected.comparable()}\n"
        )
    cached = sorted(path.suffix for path in cache.iterdir() if path.suffix != ".lock")
    assert cached == [".hive", ".shard", ".shard"]
    assert "addressed" not in master.output() + worker.output()
    assert unasked() == 0

    processes.start([*outside, *HMMHIVE, "status", f"{WORKER}:51371"])
    wait_until(unasked, "the firewall to count a connection that it drops")

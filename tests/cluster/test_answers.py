"""A cluster's answers equal one process's, whatever the workers and shards."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hmmhive import build_database
from hmmhive.service.workers import part_count
from support.cluster import Cluster
from support.daemon import fasta, request, serve, split_profiles
from support.processes import Processes, wait_until
from support.programs import hmmhive
from support.samples import read_fasta, write_fasta


@pytest.fixture(scope="module")
def databases(samples, tmp_path_factory):
    """A built set of two members that overlap, a plain file with fewer sequences than shards,
    and profiles."""
    folder, records = tmp_path_factory.mktemp("databases"), read_fasta(samples.proteins)
    copies = [(f"copy{number}", residues) for number, (_, residues) in enumerate(records[::3])]
    build_database([samples.proteins, write_fasta(folder / "b.fa", copies)], folder / "set.hive")
    one = write_fasta(folder / "one.fa", read_fasta(samples.queries)[:1])
    return [folder / "set.hive", one, samples.profiles]


@pytest.fixture(scope="module")
def expected(samples, databases, tmp_path_factory):
    """Requests, and the replies of a server without workers."""
    sequences = [fasta(record) for record in read_fasta(samples.queries)]
    profiles = split_profiles(samples.profiles)
    requests = [
        *(request("--seqdb 1", query) for query in sequences + profiles),
        *(request("--hmmdb 1", query) for query in sequences),
        request("--hmmdb 1 --max -E 1000", sequences[0]),
        request("--hmmdb 1 --cut_ga", sequences[1]),
        request("--seqdb 2", sequences[0]),
        request("--seqdb 3", sequences[0]),
        request("--seqdb 1 --seqdb_ranges 1..90,200..260", sequences[1]),
        request("--seqdb 1 --F1 0.5 -E 1000 --domE 0.1", sequences[3]),
        request("--seqdb 1 --mx PAM70 -Z 5000 --incT 40", sequences[2]),
        request("--seqdb 2 --cut_ga", profiles[0]),
    ]
    with Processes(tmp_path_factory.mktemp("logs")) as processes:
        alone = serve(processes, *databases, "--cpu", 1)
        replies = {data: alone.ask(data) for data in requests}
    assert sum(bool(reply.hits) for reply in replies.values()) >= len(requests) - 1
    return replies


def assert_identical(cluster, expected):
    """One at a time and all at once, so in passes of their own and in shared ones."""
    with ThreadPoolExecutor(len(expected)) as pool:
        for replies in (map(cluster.ask, expected), pool.map(cluster.ask, expected)):
            for reply, wanted in zip(replies, expected.values(), strict=True):
                assert reply.names == wanted.names
                assert reply.comparable() == wanted.comparable()


@pytest.mark.parametrize("shards", [1, 3])
def test_one_worker_and_three_give_the_same_answers(processes, databases, expected, shards):
    cluster = Cluster(processes, *databases, "--shards", shards)
    cluster.add_worker("--max-shards", shards)
    cluster.start()
    assert cluster.wait_for_workers(1)["workers"][0]["shards"] == list(range(1, shards + 1))
    assert_identical(cluster, expected)

    cluster.add_worker()
    cluster.add_worker("--cpu", 2)
    cluster.wait_for_workers(3)
    wait_until(lambda: all(len(w["shards"]) == 1 for w in cluster.status()["workers"]))
    assert_identical(cluster, expected)
    assert "Traceback" not in "".join(process.output() for process in processes.started)


def test_status_and_open_ports(processes, samples):
    cluster = Cluster(processes, samples.proteins, "--shards", 2)
    [worker] = cluster.start(workers=1)
    assert sorted(cluster.master.listening()) == sorted(
        [("127.0.0.1", cluster.port), ("127.0.0.1", cluster.worker_port)]
    )
    assert worker.listening() == []
    mapped = " ".join(
        m.path for p in cluster.master.family() + worker.family() for m in p.memory_maps()
    )
    assert "pyhmmer" in mapped and "numpy" not in mapped and "_sodium" not in mapped

    shown = hmmhive("status", f"127.0.0.1:{cluster.port}", status=3).stdout
    assert "not ready. No worker holds shard 2 of 2" in shown
    name = cluster.status()["workers"][0]["name"]
    rows = [line.split() for line in shown.splitlines()]
    assert [name, "127.0.0.1", "1", "ready", "1", "0"] in rows
    assert ["1", name, "-"] in rows and ["2", "-", "-"] in rows

    cluster.add_worker()
    over_socket = cluster.wait_for_workers(2)
    address = f"localhost:{cluster.worker_port}"
    over_tls = json.loads(hmmhive("status", address, "--key", cluster.key, "--json").stdout)
    assert over_tls["ready"]
    assert over_tls | {"uptime_seconds": 0} == over_socket | {"uptime_seconds": 0}

    assert cluster.master.terminate() == 0
    assert "no answer from" in hmmhive("status", address, status=1).stderr


def test_small_searches_are_split_less_and_large_workers_get_more():
    assert part_count(0.001, 1, [1] * 128) == 1
    assert part_count(1, 1, [1] * 128) == 20
    assert part_count(1, 1, [16] * 128) == 5
    assert part_count(1000, 1, [1] * 128) == 128
    assert part_count(1000, 8, [4, 16]) == 5

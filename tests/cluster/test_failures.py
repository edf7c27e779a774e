"""Real processes that die, freeze, come late or have the wrong key.

A search gets the identical answer or a clear error, and the next search works.
"""

import signal

import pytest

from hmmhive.cluster.keys import create_key
from support.cluster import Cluster
from support.daemon import fasta, request, serve
from support.processes import Processes, free_port, has_ended, wait_until
from support.programs import hmmhive
from support.samples import read_fasta


class Case:
    def __init__(self, server, data):
        self.request, self._expected = data, server.ask(data).comparable()
        assert self._expected[1]

    def check(self, reply):
        assert reply.comparable() == self._expected

    def run(self, cluster):
        self.check(cluster.ask(self.request))


@pytest.fixture(scope="module")
def cases(samples, tmp_path_factory):
    residues = read_fasta(samples.queries)[2][1]
    with Processes(tmp_path_factory.mktemp("logs")) as processes:
        server = serve(processes, samples.proteins)
        quick = request("--seqdb 1", fasta(("quick", residues)))
        # It waits at the cluster's gate. With --max, the master gives each worker a part.
        slow = request("--seqdb 1 --max", fasta(("slow", residues)))
        return Case(server, quick), Case(server, slow)


@pytest.fixture
def quick(cases):
    return cases[0]


@pytest.fixture
def slow(cases):
    return cases[1]


def endless(samples):
    """Work that keeps a thread busy for as long as the gate is shut."""
    residues = "".join(residues for _, residues in read_fasta(samples.proteins))[:30_000]
    return request("--seqdb 1 --EfL 100000 --EfN 100", fasta(("slow", residues)))


def tasks(cluster, name=None):
    return sum(w["tasks"] for w in cluster.status()["workers"] if name in (None, w["name"]))


def cpu_seconds(worker):
    return sum(process.cpu_times().user for process in worker.family())


def freeze_in_mid_search(cluster, client, data, name):
    """Send a search, and stop that worker after it has begun its task and before it ends it."""
    worker = cluster.process_of(name)
    client.send(data)
    wait_until(lambda: cluster.gate.holds(name.rpartition(":")[2]), "the task")
    worker.freeze()
    assert tasks(cluster, name)
    return worker


def names(cluster):
    return [worker["name"] for worker in cluster.status()["workers"]]


@pytest.mark.parametrize("layout", [(), ("--shards", 2, "--replicas", 2)])
def test_kill_9_of_a_worker_in_mid_search(processes, samples, quick, slow, layout):
    cluster = Cluster(processes, samples.proteins, *layout)
    cluster.start(workers=2)
    with cluster.connect() as client:
        worker = freeze_in_mid_search(cluster, client, slow.request, names(cluster)[0])
        family = worker.family()
        worker.kill()
        with cluster.gate.opened():
            slow.check(client.receive())
    assert len(family) == 2
    wait_until(lambda: all(map(has_ended, family)), "the worker's child to die with it")
    quick.run(cluster)
    assert cluster.status()["ready"]


def test_sigstop_of_a_worker_in_mid_search(processes, samples, quick, slow):
    cluster = Cluster(processes, samples.proteins, "--worker-timeout", 3)
    cluster.start(workers=2)
    with cluster.connect() as client:
        worker = freeze_in_mid_search(cluster, client, slow.request, names(cluster)[0])
        with cluster.gate.opened():
            slow.check(client.receive())
    cluster.master.wait_for("it stopped answering")
    quick.run(cluster)
    worker.thaw()
    cluster.wait_for_workers(2)
    quick.run(cluster)


def test_a_spare_takes_over_and_then_a_lost_shard_is_a_clear_error(processes, samples, quick, slow):
    cluster = Cluster(processes, samples.proteins, "--shards", 2)
    cluster.start(workers=3)
    [[only_holder]] = [s["holders"] for s in cluster.status()["shards"] if len(s["holders"]) == 1]
    with cluster.connect() as client:
        freeze_in_mid_search(cluster, client, slow.request, only_holder).kill()
        with cluster.gate.opened():
            slow.check(client.receive())
        assert sorted(w["shards"] for w in cluster.wait_for_workers(2)["workers"]) == [[1], [2]]

        [holder] = cluster.status()["shards"][1]["holders"]
        freeze_in_mid_search(cluster, client, slow.request, holder).kill()
        for reply in (client.receive(), client.ask(quick.request)):
            assert (reply.status, reply.hits) == (1, [])
            assert "Not enough compute nodes" in reply.text
    status = cluster.status()
    assert (status["ready"], [w["shards"] for w in status["workers"]]) == (False, [[1]])

    cluster.add_worker()
    cluster.wait_for_workers(2)
    quick.run(cluster)


def test_workers_wait_for_the_key_and_rejoin_a_restarted_master(processes, samples, quick):
    cluster = Cluster(processes, samples.proteins)
    worker = cluster.add_worker()
    worker.wait_for("no key file")
    cluster.start()
    cluster.wait_for_workers(1)
    quick.run(cluster)

    with cluster.connect() as client:
        client.send(endless(samples))
        wait_until(lambda: tasks(cluster))
        cluster.master.kill()
    worker.wait_for("no master at")
    cluster.start()  # on the same ports
    cluster.wait_for_workers(1)
    quick.run(cluster)

    assert cluster.master.terminate() == 0
    cluster.arguments = [samples.queries]  # the same worker, another database
    cluster.start()
    cluster.wait_for_workers(1)
    assert cluster.ask(quick.request).stats["Z"] == 4

    with cluster.connect() as client:
        client.send(b"!shutdown\n//")
        assert (cluster.master.wait(), worker.wait()) == (0, 0)
    assert "Traceback" not in "".join(process.output() for process in processes.started)


def test_a_late_worker_after_one_with_the_wrong_key(processes, samples, quick, tmp_path):
    cluster = Cluster(processes, samples.proteins)
    create_key(tmp_path / "other.key")
    stranger = cluster.add_worker("--key", tmp_path / "other.key")
    cluster.start()
    assert stranger.wait() == 1
    assert f"has a different key from {tmp_path / 'other.key'}" in stranger.output()
    cluster.master.wait_for("its key is not")
    assert "Handling worker" not in cluster.master.output()
    reply = cluster.ask(quick.request)
    assert reply.status == 1
    assert "No compute nodes available" in reply.text

    late = cluster.add_worker()
    cluster.wait_for_workers(1)
    quick.run(cluster)
    assert late.terminate() == 0
    cluster.wait_for_workers(0)


def test_a_crashed_worker_restarts_and_a_vanished_client_frees_it(processes, samples, quick):
    cluster = Cluster(processes, samples.proteins)
    [worker] = cluster.start(workers=1)
    worker.family()[1].send_signal(signal.SIGKILL)
    cluster.master.wait_for("Pending worker", count=2)
    assert "starting another" in worker.output()

    before = cpu_seconds(worker)
    with cluster.connect() as client:
        client.send(endless(samples))
        wait_until(lambda: cpu_seconds(worker) > before + 0.3)
    wait_until(lambda: cluster.status()["queue"]["cancelled"] == 1, "the cancellation")
    child = worker.family()[1]
    wait_until(lambda: child.cpu_percent(0.5) < 5, "the worker to go idle", seconds=20)
    quick.run(cluster)


def test_a_worker_may_be_told_to_give_up(tmp_path):
    create_key(tmp_path / "key")
    address = f"127.0.0.1:{free_port()}"
    done = hmmhive("worker", address, "--key", tmp_path / "key", "--patience", 0, status=4)
    assert f"no master at {address} (Connection refused); gave up" in done.stderr


def test_a_taken_worker_port_is_a_clear_error(processes, samples):
    cluster = Cluster(processes, samples.proteins)
    cluster.start()
    ports = ("--cport", free_port(), "--wport", cluster.worker_port)
    done = hmmhive("serve", samples.proteins, *ports, status=1)
    assert done.stderr.count("\n") == 1
    assert "cannot listen for workers" in done.stderr

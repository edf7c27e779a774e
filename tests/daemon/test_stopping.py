"""SIGTERM and `!shutdown`."""

import signal
import socket

import pytest

from support.daemon import READY, assert_same_reply, beside, hmmpgmd, isolated, serve, serve_holding
from support.processes import free_port, wait_until
from support.programs import HMMHIVE, hmmer, run


def start_search(daemon, client, text):
    client.send(text)
    wait_until(lambda: sum(map(daemon.queue().get, ["running", "completed"])))


def test_sigterm_answers_what_has_arrived_and_exits(processes, data):
    port = free_port()
    daemon = serve(processes, data.seqdb, "--wport", port, "--worker-timeout", 600)
    worker = processes.worker(port)
    daemon.master.wait_for("Pending worker")
    with daemon.connect() as busy, daemon.connect() as idle, daemon.connect() as unfinished:
        unfinished.send(data.quick[:100])
        worker.freeze()  # so that the search cannot end before the signal
        start_search(daemon, busy, data.quick * 2)
        daemon.master.popen.terminate()
        daemon.master.wait_for("Stopping")
        with pytest.raises(ConnectionRefusedError):
            daemon.connect()
        assert idle.rest() == b""
        assert "stopping" in unfinished.receive().text
        worker.thaw()
        first = busy.receive()
        assert first.hits
        assert_same_reply(busy.receive(), first)
        assert busy.rest() == b""
    assert daemon.master.wait() == 0
    assert worker.alive  # it waits for the next master


@pytest.mark.parametrize("impatient", [False, True])
def test_a_drain_ends_at_its_limit_or_at_a_second_signal(processes, data, impatient):
    daemon = serve_holding(processes, data.seqdb, "--drain-time", "inf" if impatient else 0.2)
    with daemon.connect() as client:
        start_search(daemon, client, data.slow())
        daemon.master.popen.terminate()
        daemon.master.wait_for("Stopping")
        if impatient:
            daemon.master.popen.send_signal(signal.SIGINT)
        reply = client.receive()
    assert (reply.status, "stopping" in reply.text) == (1, True)
    assert daemon.master.wait() == 0
    assert "Traceback" not in daemon.master.output()


def test_shutdown_resets_the_connection_and_ends_master_and_workers(processes, data):
    daemon = hmmpgmd(processes, *data.files, workers=2)
    with daemon.connect() as client:
        assert client.ask(data.quick + b"!shutdown\n//").hits
        with pytest.raises(ConnectionResetError):
            client.rest()
    for port in (daemon.port, daemon.worker_port):
        socket.create_server(("127.0.0.1", port)).close()
    assert [process.wait() for process in (daemon.master, *daemon.workers)] == [0, 0, 0]
    assert "Traceback" not in daemon.master.output()


def test_the_real_hmmc2_shuts_us_down(processes, data):
    daemon = serve(processes, data.hmmdb)
    done = hmmer("hmmc2", "-p", daemon.port, input="!shutdown\n//\n")
    assert done.stderr == "Daemon exited, shutting down\n"
    assert daemon.master.wait() == 0


@pytest.mark.parametrize("allowed", [False, True])
def test_shutdown_from_beyond_loopback_needs_permission(processes, data, allowed):
    flags = ["--bind", "0.0.0.0", *["--allow-shutdown"] * allowed]
    server = processes.start(isolated([*HMMHIVE, "serve", data.hmmdb, *flags]))
    server.wait_for(READY)
    client = beside(server, [*HMMHIVE, "hmmc2", "-i"])
    done = run([*client, "192.0.2.1"], input="!shutdown\n//\n")
    if not allowed:
        assert done.stderr.startswith("ERROR (11): ")
        assert "--allow-shutdown" in done.stderr
        done = run([*client, "127.0.0.1"], input="!shutdown\n//\n")
    assert (done.stderr, server.wait()) == ("Daemon exited, shutting down\n", 0)

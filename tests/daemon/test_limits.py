"""Clients that vanish, stall, crowd or send without end."""

import resource
import select
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from support.daemon import READY, Client, Daemon, assert_same_reply, request, serve, serve_holding
from support.processes import free_port, wait_until


@pytest.fixture(scope="module")
def ours(shared_processes, data):
    return serve_holding(shared_processes, data.seqdb, data.hmmdb)


def assert_last_reply(client, status, words):
    reply = client.receive()
    assert (reply.status, words in reply.text) == (status, True), reply.text
    assert client.rest() == b""


def open_connections(daemon):
    sockets = psutil.Process(daemon.master.pid).net_connections("tcp")
    return sum(s.status != psutil.CONN_LISTEN for s in sockets)


@pytest.mark.parametrize("reset", [False, True])
def test_a_disconnect_cancels_the_search_and_nobody_gets_its_reply(ours, data, reset):
    before, expected = ours.queue(), ours.ask(data.quick)
    with ours.connect() as client:
        client.send(data.slow() + data.slow())
        wait_until(lambda: ours.queue()["running"])
        if reset:
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wait_until(lambda: ours.queue()["cancelled"] > before["cancelled"])
    assert_same_reply(ours.ask(data.quick), expected)
    after = ours.queue()
    assert (after["running"], after["waiting"]) == (0, 0)
    assert after["completed"] == before["completed"] + 2


def test_a_half_close_keeps_a_reply_that_takes_a_while(processes, data):
    daemon = serve_holding(processes, data.seqdb, "--max-search-time", 1.5)
    with daemon.connect() as client:
        client.send(data.slow() + data.quick)
        client.socket.shutdown(socket.SHUT_WR)
        late = client.receive()
        assert (late.status, "--max-search-time" in late.text) == (11, True)
        assert_same_reply(client.receive(), daemon.ask(data.quick))


def test_long_searches_do_not_hold_up_another_client(ours, data):
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(ours.connect()).send(data.slow(8000) * 5)
        completed = wait_until(lambda: (queue := ours.queue())["running"] == 3 and queue)[
            "completed"
        ]
        assert ours.ask(data.quick).hits
        assert ours.queue()["completed"] == completed + 1
    wait_until(lambda: not ours.queue()["running"])


def test_200_clients_at_once_get_their_own_answers(ours, data):
    def search(number):
        return request("--hmmdb 1", f">client{number}\n{data.proteins[number][1]}")

    with ExitStack() as stack:
        clients = [stack.enter_context(ours.connect()) for _ in range(200)]
        for number, client in enumerate(clients):
            client.send(search(number))
        replies = [client.receive() for client in clients]
        for number, reply in enumerate(replies):
            assert_same_reply(reply, clients[0].ask(search(number)))
            names = {d["alignment"]["sqname"] for hit in reply.hits for d in hit["domains"]}
            assert names <= {b"client%d" % number}
    assert sum(bool(reply.hits) for reply in replies) > 30


@pytest.fixture(scope="module")
def strict(shared_processes, data):
    limits = {"HMMHIVE_MAX_REPLY_SIZE": "100K"}
    return serve(shared_processes, data.seqdb, "--max-request-size", "2M", env=limits)


@pytest.mark.parametrize(
    ("start", "filler"),
    [(b"@--seqdb 1\n>q\n", b"ACDEFGHIKL\n"), (b"@", b"-"), (b"", b"\n"), (b"", b"//\n")],
)
def test_a_client_that_sends_without_end(strict, data, start, filler):
    def flood():
        with suppress(OSError):
            client.send(start)
            while True:
                client.send(filler * 50_000)

    with strict.connect() as client, ThreadPoolExecutor() as threads:
        threads.submit(flood)
        try:
            assert_last_reply(client, 11, "--max-request-size")
            assert strict.ask(data.quick).hits
        finally:
            client.socket.shutdown(socket.SHUT_RDWR)


def test_a_request_of_just_the_limit_is_served(strict, data):
    def padded(size):
        """The closing `//` is not counted."""
        text = request("--seqdb 3", data.sequences[0])
        return text.replace(b"\n", b" " * (size - len(text) + 2) + b"\n", 1)

    with strict.connect() as client:
        assert client.ask(padded(2 << 20)).hits
        client.send(padded((2 << 20) + 1))
        assert_last_reply(client, 11, "2,097,152 bytes")


def test_large_requests_together_are_bounded_too(strict, data):
    with ExitStack() as stack:
        clients = [stack.enter_context(strict.connect()) for _ in range(12)]
        for client in clients:
            client.send(b"@--seqdb 3" + b" " * 2_000_000)
        assert strict.ask(data.quick).hits
        replies = [client.ask(b"\n" + data.profiles[5].encode()) for client in clients]
    refused = [reply for reply in replies if not reply.hits]
    assert 0 < len(refused) <= 6
    assert all(reply.status == 1 and "large requests" in reply.text for reply in refused)


def test_reply_size(strict, data):
    with strict.connect() as client:
        reply = client.ask(request("--seqdb 1 --max -E 1000", data.profiles[0]))
        assert (reply.status, "--max-reply-size" in reply.text) == (11, True)
        assert client.ask(data.quick).hits


def test_connections(processes, data):
    daemon = serve(processes, data.seqdb, "--max-connections", 2)
    with daemon.connect() as first, daemon.connect() as second:
        assert first.ask(data.quick).hits == second.ask(data.quick).hits
        with daemon.connect() as third:
            third.send(data.quick)
            assert_last_reply(third, 1, "--max-connections")
        assert first.ask(data.quick).hits
    wait_until(lambda: daemon.ask(data.quick).hits)


@pytest.fixture(scope="module")
def cramped(shared_processes, data):
    ports = {name: free_port() for name in ("socket", "http", "workers")}
    master = shared_processes.hmmhive(
        *("serve", data.seqdb, "--cport", ports["socket"], "--port", ports["http"]),
        *("--wport", ports["workers"]),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )
    shared_processes.worker(ports["workers"], "--cpu", 1)
    master.wait_for("Pending worker")
    master.wait_for(READY)
    return Daemon(master, ports["socket"]), ports


@pytest.mark.parametrize("crowded", ["socket", "http", "workers"])
def test_more_connections_than_open_files(crowded, cramped, data):
    daemon, ports = cramped
    with daemon.connect() as early, ExitStack() as stack:
        assert early.ask(data.quick).hits
        clients = [stack.enter_context(Client(ports[crowded])) for _ in range(160)]
        if crowded == "workers":
            assert clients[-1].rest() == b""
        assert early.ask(data.quick).hits
        with daemon.connect() as late:
            late.send(data.quick)
            assert_last_reply(late, 1, "ulimit -n")
        response = httpx.get(f"http://127.0.0.1:{ports['http']}/readyz")
        assert (response.status_code, response.json()["detail"][0]["type"]) == (503, "busy")
    wait_until(lambda: daemon.ask(data.quick).hits)
    assert httpx.get(f"http://127.0.0.1:{ports['http']}/readyz").status_code == 200
    output = daemon.master.output()
    assert "only 128 files may be open" in output and "Traceback" not in output


def test_queue_length(processes, data):
    daemon = serve_holding(processes, data.seqdb, "--max-queued", 1, "--cpu", 1)
    with ExitStack() as stack:
        sent = 0
        while not daemon.queue()["waiting"]:
            sent += 1
            stack.enter_context(daemon.connect()).send(data.slow(3000))
            wait_until(lambda n=sent: sum(map(daemon.queue().get, ["running", "waiting"])) == n)
        reply = daemon.ask(data.quick)
        assert (reply.status, "--max-queued" in reply.text) == (1, True)
    wait_until(lambda: daemon.ask(data.quick).hits)


def test_idle_and_stalled_clients_are_dropped(processes, data):
    daemon = serve(processes, data.seqdb, "--max-idle-time", 3, "--max-stall-time", 1)
    # Each domain of each hit repeats the query's description, so this reply is huge.
    huge = request(
        "--seqdb 1 --max -E 1e9", data.profiles[0].replace("DESC ", "DESC " + "x" * 65_000)
    )
    with daemon.connect() as idle, daemon.connect() as stalled, daemon.connect() as deaf:
        stalled.send(data.quick[:100])
        deaf.send(huge)
        assert daemon.ask(data.quick).hits
        assert_last_reply(stalled, 7, "--max-stall-time")
        assert idle.rest() == b""
        wait_until(lambda: not open_connections(daemon))
        with pytest.raises((EOFError, ConnectionResetError)):
            deaf.receive()
    assert len(daemon.ask(huge).body) > 10_000_000


def test_a_client_that_drips_is_dropped(processes, data):
    daemon = serve(processes, data.seqdb, "--max-idle-time", 1)
    with daemon.connect() as client:
        client.send(b"@--seqdb 1\n>q\n")

        def drip():
            client.send(b"A")
            return select.select([client.socket], [], [], 0)[0]

        wait_until(drip)
        assert_last_reply(client, 7, "--max-idle-time")

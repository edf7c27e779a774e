"""One connection's end leaves the others of its thread alone."""

import select
import socket
import ssl
from contextlib import ExitStack, suppress

import pytest

from hmmhive.cluster.keys import create_key, tls_context


@pytest.fixture
def connect(tmp_path):
    """Gives the master's end, with the last step of its handshake still to do, and the peer's."""
    create_key(key := tmp_path / "key")
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))

        def wrapped(plain, listening):
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            plain.setblocking(False)
            context = tls_context(key, listening=listening)
            return stack.enter_context(context.wrap_socket(plain, listening, False))

        def connect():
            peer = wrapped(socket.create_connection(server.getsockname()), False)
            end = wrapped(server.accept()[0], True)
            for side, other in ((peer, end), (end, peer)):
                with pytest.raises(ssl.SSLWantReadError):
                    side.do_handshake()
                select.select([other], [], [])
            for side in (peer, end):
                side.setblocking(True)
            peer.do_handshake()
            return end, peer

        yield connect


@pytest.mark.parametrize("during", ["read", "write"])
def test_a_peer_that_goes_breaks_no_other_connection(connect, during):
    healthy, friend = connect()
    healthy.do_handshake()
    doomed, peer = connect()
    if during == "read":  # as a worker's probe does
        peer.close()
        with suppress(OSError):
            doomed.do_handshake()
            doomed.recv(1)
    else:
        doomed.do_handshake()
        peer.close()
        with suppress(OSError):
            while True:
                doomed.send(b"task")

    healthy.setblocking(False)
    with pytest.raises(ssl.SSLWantReadError):
        healthy.recv(1)
    friend.send(b"x")
    healthy.setblocking(True)
    assert healthy.recv(1) == b"x"

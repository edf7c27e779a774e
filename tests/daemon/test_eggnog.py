"""Reply format 3.1, through eggNOG-mapper's own client and against its bundled HMMER 3.1b2."""

import math
import os
import socket
import struct
import sys
from pathlib import Path

import eggnogmapper
import pytest
from eggnogmapper.search.hmmer import hmmer_search_hmmpgmd as client
from eggnogmapper.search.hmmer.hmmer_server import server_functional

from support.compare import table_rows
from support.daemon import hmmpgmd, request
from support.processes import DEADLINE, free_port
from support.programs import hmmhive, run

OLD_PROGRAMS = Path(eggnogmapper.__file__).parent / "bin"
HOST = "127.0.0.1"


@pytest.fixture(autouse=True)
def client_timeout():
    socket.setdefaulttimeout(DEADLINE)
    yield
    socket.setdefaulttimeout(None)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    hmmhive("link", folder, "--reply-format", "3.1")
    return folder


@pytest.fixture(scope="module")
def legacy(shared_processes, linked, data):
    return hmmpgmd(shared_processes, *data.files, program=linked / "hmmpgmd")


@pytest.fixture(scope="module")
def old(shared_processes, data):
    return hmmpgmd(shared_processes, *data.files, program=OLD_PROGRAMS / "hmmpgmd")


def rows_of(reply):
    """What the client should make of a reply of HMMER 3.4."""
    return sorted(
        (
            int(hit["name"]),
            math.exp(hit["lnP"]) * reply.stats["Z"],
            hit["sum_score"],
            *map(domain["alignment"].get, ["hmmfrom", "hmmto", "sqfrom", "sqto"]),
            domain["bitscore"],
        )
        for hit in reply.hits
        for domain in hit["domains"]
        if domain["is_reported"] and domain["is_included"]
    )


@pytest.mark.parametrize("database", ["hmmdb", "seqdb"])
def test_its_sequence_searches(legacy, real, data, database):
    assert server_functional(HOST, legacy.port, database)
    for query in data.sequences:
        rows = client.get_hits("q", query.split()[-1], HOST, legacy.port, database)[2]
        assert rows
        assert sorted(rows) == rows_of(real.ask(request(f"--{database} 1", query)))


@pytest.mark.parametrize("cut_ga", [False, True])
def test_its_profile_searches(legacy, real, data, cut_ga):
    assert server_functional(HOST, legacy.port, "seqdb", "hmm")
    results = client.iter_hmm_file(data.hmmdb, None, silent=True)
    rows = 0
    for found, profile in zip(results, data.profiles, strict=True):
        task = [0, *found, [(HOST, legacy.port)], "seqdb", *[None] * 6, cut_ga]
        expected = rows_of(real.ask(request("--seqdb 1" + " --cut_ga" * cut_ga, profile)))
        assert sorted(client.iter_hmm(task)[2]) == expected
        rows += len(expected)
    assert rows > 50


def test_it_reads_our_errors(legacy):
    with pytest.raises(ValueError, match="hmmpgmd error: Error parsing FASTA sequence"):
        client.get_hits("q", "AC1DEF", HOST, legacy.port)


def raw_reply(daemon, text):
    with daemon.connect() as connection:
        connection.send(text)
        status, size = struct.unpack("<I4xQ", connection.read(16))
        assert status == 0
        return connection.read(size)


def fields(body):
    """Everything but times, pointers and uninitialised memory, in the order of the reply."""
    stats = struct.unpack_from("<24x2d2I9q", body)
    found, offset = [stats], 120 + 152 * stats[-3]
    for number in range(stats[-3]):
        hit = struct.unpack_from("<Q24xd3f4x3df9I16xQ", body, 120 + 152 * number)
        found.append(hit)
        for _ in range(hit[13]):
            found.append(struct.unpack_from("<4i5f4xd2i", body, offset))
            offset += 72
        for _ in range(hit[13]):
            *alignment, size = struct.unpack_from("<7QI4x3Q3I4x6QI", body, offset)
            found.append((*alignment, *body[offset + 168 : offset + 168 + size]))
            offset += 168 + size
    assert offset == len(body)
    return found


def test_the_layout_is_that_of_the_old_daemon(legacy, old, data):
    """Its arithmetic differs from 3.4's in the last digits."""
    for text in [
        request("--hmmdb 1 -Z 7", data.sequences[2]),
        request("--seqdb 3 -E 1e-5", data.profiles[4]),
        request("--hmmdb 1", ">test\nTESTSEQ"),
    ]:
        ours, theirs = fields(raw_reply(legacy, text)), fields(raw_reply(old, text))
        for our_record, record in zip(ours, theirs, strict=True):
            assert our_record == pytest.approx(record, rel=1e-4, abs=1e-4)


def test_the_old_hmmc2_reads_our_alignments(legacy, old, data):
    session = f"@--hmmdb 1 -Z 7\n{data.sequences[2]}//\n//\n"
    ours, theirs = (
        run([OLD_PROGRAMS / "hmmc2", "-p", daemon.port, "-A"], input=session).stdout
        for daemon in (legacy, old)
    )
    assert "Alignments for each domain" in theirs
    assert table_rows(ours) == table_rows(theirs)


def test_our_hmmc2_names_the_wrong_reply_format(legacy, data):
    done = hmmhive("hmmc2", "-p", legacy.port, input=data.quick.decode(), status=1)
    assert "reply format 3.1" in done.stderr


LIFE_CYCLE = """
import sys, time
from eggnogmapper.search.hmmer import hmmer_server as server

port, worker_port, database = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
_, master, workers = server.load_server(database, port, worker_port, 1)
while not server.server_functional("localhost", port):
    time.sleep(0.1)
rows = server.get_hits("q", sys.argv[4], "localhost", port)[2]
print("rows:", [row[0] for row in rows], flush=True)
server.shutdown_server_by_pid(master, workers)
"""


def test_it_starts_and_kills_the_linked_daemon_by_itself(processes, linked, real, data):
    ports, query = (free_port(), free_port()), data.sequences[2]
    mapper = processes.start(
        [sys.executable, "-c", LIFE_CYCLE, *ports, data.hmmdb, query.split()[-1]],
        env={"PATH": f"{linked}{os.pathsep}{os.environ['PATH']}"},
    )
    assert mapper.wait() == 0
    assert f"Loading master: {linked / 'hmmpgmd'} --master" in mapper.output()
    expected = [row[0] for row in rows_of(real.ask(request("--hmmdb 1", query)))]
    assert f"rows: {expected}" in mapper.output()

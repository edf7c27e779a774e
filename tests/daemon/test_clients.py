"""Real clients against our daemon, and our hmmc2 against the real one."""

import re
import socket
import warnings
from concurrent.futures import ThreadPoolExecutor

import pyhmmer
import pytest

from support.compare import assert_same
from support.daemon import request
from support.processes import free_port
from support.programs import hmmer, hmmhive


@pytest.fixture(scope="module")
def session(data):
    """Searches, a scan and errors, on one connection. No two of their hits tie."""
    return (
        f"@--seqdb 3\n{data.sequences[0]}//\n"
        f"@--seqdb 3 --cut_ga --noali\n{data.profiles[4]}"
        f"@--hmmdb 1 --acc --max -E 1000 -Z 50 --domZ 3\n{data.sequences[2]}//\n"
        f"\n@--hmmdb 1 --F1 0.5 --F2 0.5 --F3 0.5 -E 1e-6\n{data.sequences[2]}//\n"
        "@--hmmdb 1\n>test\nTESTSEQ\n//\n"
        "@--seqdb 9\n>q\nACDEF\n//\n"
        ">q\nACDEF\n//\n"
        "@--seqdb 1 stray\n>q\nACDEF\n//\n"
        "//\n"
    )


def test_the_real_hmmc2_prints_the_same_from_our_daemon(ours, real, session):
    session = session.replace("-E 1e-6", "-E 1e-6 -Z 7")  # or unreported hits widen its columns
    from_ours, from_real = (hmmer("hmmc2", "-p", d.port, "-A", input=session) for d in (ours, real))
    assert from_real.stdout.count("Total bytes received") == 5
    assert_same(from_ours.stdout, from_real.stdout)
    assert from_ours.stderr == from_real.stderr


@pytest.mark.parametrize("flags", [[], ["-S"], ["-A"]])
def test_our_hmmc2_prints_the_same_from_the_real_daemon(real, session, flags):
    arguments = ["hmmc2", "-i", "127.0.0.1", "-p", real.port, *flags]
    by_ours, by_real = (program(*arguments, input=session) for program in (hmmhive, hmmer))
    assert_same(by_ours.stdout, by_real.stdout)
    assert by_ours.stderr == by_real.stderr
    assert re.search(r"^# CPU time: [\d.]+u [\d.]+s [\d:.]{11} Elapsed: ", by_ours.stdout, re.M)


def test_our_hmmc2_neither_hangs_nor_sends_what_would_crash_the_real_daemon(real, data):
    session = "@--seqdb 1 -E 0\n>q\nACDEF\n//\n!nonsense\n//\n" + data.quick.decode()[:-2]
    done = hmmhive("hmmc2", "-p", real.port, input=session)  # which ends without a lone //
    assert "Failed to parse options string: -E must be above 0" in done.stdout
    assert done.stderr == "ERROR (11): Unknown command nonsense\n\n"
    assert done.stdout.count("Total bytes received") == 1


def test_our_hmmc2_explains_failures(ours):
    for arguments, session, words in [
        (["-p", free_port()], "", "Is the daemon running"),
        (["-p", ours.port], "@--seqdb 1\n>q\nACDEF\n", "End it with a line '//'"),
        (["-p", "x"], "", "Usage: hmmc2"),
        (["query.fa"], "", "standard input"),
    ]:
        assert words in hmmhive("hmmc2", *arguments, input=session, status=1).stderr


@pytest.mark.parametrize(
    ("reply", "words"),
    [(bytes(11) + b"\xff" + bytes(20), "lost the daemon"), (b"HTTP/1.1 400 Bad Request", "format")],
)
def test_our_hmmc2_on_a_broken_reply(reply, words):
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        listener.settimeout(60)
        threads.submit(answer)
        port, session = listener.getsockname()[1], request("--seqdb 1", ">q\nACDEF").decode()
        assert words in hmmhive("hmmc2", "-p", port, input=session, status=1).stderr


def summary(top_hits):
    return top_hits.Z, sorted(
        (
            hit.name,
            hit.score,
            hit.evalue,
            hit.included,
            [(d.i_evalue, d.c_evalue, d.alignment.target_sequence) for d in hit.domains],
        )
        for hit in top_hits.reported
    )


@pytest.fixture(scope="module")
def queries(samples):
    with pyhmmer.easel.SequenceFile(samples.queries) as file:
        sequence = list(file)[2]
    with pyhmmer.plan7.HMMFile(samples.profiles) as file:
        return sequence, list(file)[3]


def test_pyhmmer_gets_the_same_from_both_daemons(ours, real, queries):
    sequence, profile = queries

    def session(daemon):
        with pyhmmer.daemon.Client("127.0.0.1", daemon.port) as client, warnings.catch_warnings():
            warnings.simplefilter("error")  # it warns of wrong offsets
            with pytest.raises(pyhmmer.errors.ServerError, match="has not been loaded"):
                client.search_seq(sequence, db=4)
            return [
                summary(client.search_seq(sequence, db=2)),
                summary(client.search_hmm(profile, ranges=[(1, 100), (150, 300)], E=1e-5)),
                summary(client.search_hmm(profile, db=3, bit_cutoffs="gathering")),
                summary(client.scan_seq(sequence)),
            ]

    expected = session(real)
    assert all(hits for _, hits in expected)
    assert session(ours) == expected


def test_pyhmmer_may_give_several_options(ours, real, data, queries):
    """It sends them without spaces, which crashes the real daemon."""
    options = {"E": 1e-5, "domT": -3.0, "incE": 1e-50, "bias_filter": False, "Z": 100, "seed": 7}
    with pyhmmer.daemon.Client("127.0.0.1", ours.port) as client:
        hits = client.search_hmm(queries[1], db=3, **options)
    line = "--seqdb 3 -E 1e-5 --domT -3 --incE 1e-50 --nobias -Z 100 --seed 7"
    expected = real.ask(request(line, data.profiles[3])).hits
    assert hits.Z == 100
    assert expected
    assert [(hit.name, hit.score, hit.included) for hit in hits] == [
        (hit["name"].decode(), hit["score"], hit["flags"] == 3) for hit in expected
    ]

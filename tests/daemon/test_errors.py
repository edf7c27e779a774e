"""Error replies, and the inputs that crash or hang the original."""

import json
import random
import socket

import pytest

from support.daemon import assert_same_reply, hmmpgmd, request, serve
from support.programs import hmmer

QUERY = ">q\nACDEFGHIKL"


def assert_refused(daemon, data, text, status, words):
    """And that the same connection still searches."""
    with daemon.connect() as client:
        reply = client.ask(text)
        assert (reply.status, words in reply.text) == (status, True), reply.text
        assert client.ask(data.quick).hits


@pytest.mark.parametrize(
    "text",
    [
        b">q\nACDEF\n//\n",
        b"hello\n//",
        b"@--seqdb 1\n//\n",
        request("--seqdb 1", "ACDEF"),
        request("--seqdb 1", "# STOCKHOLM 1.0\na ACDEF"),
        request("--seqdb 1", ">\nACDEF"),
        request("--seqdb 1", ">q\n1 ACDEF"),
        request("--seqdb 1", ">q\nAC-DEF"),
        request("--seqdb 1", ">q\nAC.DEF"),
        request("--seqdb 1", ">q\nACDEF\n>r\nACDEF"),
        request("--seqdb 1", ">q"),
        request("--seqdb 1", "HMM of mine"),
        request("-E 1", QUERY),
        request("", QUERY),
        request("--seqdb 4", QUERY),
        b"!restart now\n//\n",
    ],
)
def test_errors_have_the_code_and_text_of_the_original(ours, real, data, text):
    theirs = real.ask(text)
    assert theirs.status
    assert ours.ask(text) == theirs
    assert_refused(ours, data, text, theirs.status, theirs.text)


def test_bad_profiles_have_the_code_of_the_original(ours, real, data, tmp_path):
    (tmp_path / "dna.sto").write_text("# STOCKHOLM 1.0\na ACGTACGTAC\nb ACGTACGTTC\n//\n")
    hmmer("hmmbuild", "--dna", tmp_path / "dna.hmm", tmp_path / "dna.sto")
    truncated = "".join(data.profiles[5].splitlines(True)[:60])
    for profile, status in [((tmp_path / "dna.hmm").read_text(), 10), (truncated, 7)]:
        assert real.ask(request("--seqdb 1", profile)).status == status
        assert_refused(
            ours, data, request("--seqdb 1", profile), status, "Error reading query hmm: "
        )


@pytest.mark.parametrize(("served", "asked"), [("seqdb", "hmmdb"), ("hmmdb", "seqdb")])
def test_an_absent_database_and_absent_workers(processes, data, served, asked):
    files = (f"--{served}", getattr(data, served))
    ours, real = (hmmpgmd(processes, *files, workers=0, real=real) for real in (False, True))
    for flag in (asked, served):
        theirs = real.ask(request(f"--{flag} 1", QUERY))
        assert theirs.status == 1
        assert ours.ask(request(f"--{flag} 1", QUERY)) == theirs


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--seqdb 1 --tblout x", "no option '--tblout'"),
        ("--seqdb 1 --cut-fallback --cut_ga", "no option"),
        ("--seqdb 1 -E 1 -E 2", "-E is given twice"),
        ("--seqdb 1 -E 1 -T 2", "-E cannot be used with -T"),
        ("--seqdb 1 --cut_ga --incE 1", "cannot be used with"),
        ("--seqdb 1 --max --F1 0.1", "cannot be used with"),
        ("--seqdb 1 --hmmdb 1", "cannot be used with"),
        ("--seqdb 1 -m -M", "cannot be used with"),
        ("--seqdb 0", "above 0"),
        ("--seqdb 1 -E 0", "above 0"),
        ("--seqdb 1 -E nan", "takes a number"),
        ("--seqdb 1 --popen 0.5", "below 0.5"),
        ("--seqdb 1 --seed -1", "--seed"),
        ("--seqdb 1 --EmN 2000000000", "--EmN"),
        ("--seqdb", "needs a value"),
        ("--seqdb 1 --in 1", "could be"),
        ("--seqdb 1 --mx PAM250", "one of BLOSUM45"),
        ("--hmmdb 1 --seqdb_ranges 1..2", "needs --seqdb"),
        ("--seqdb 1 --seqdb_ranges all", "such as 1..100"),
        ("--seqdb 1 --seqdb_ranges 1..2..3", "such as 1..100"),
        ("--seqdb 1 --seqdb_ranges ,", "is empty"),
    ],
)
def test_a_bad_option_is_status_11(ours, data, options, words):
    text = request(options, QUERY)
    assert ours.ask(text).text.startswith("Failed to parse options string: ")
    assert_refused(ours, data, text, 11, words)


def test_a_request_cannot_name_a_file(ours, data, tmp_path):
    (tmp_path / "matrix").write_text("private")
    present, absent = (
        ours.ask(request(f"--seqdb 1 --mxf {tmp_path / name}", QUERY))
        for name in ("matrix", "none")
    )
    assert present == absent
    assert (present.status, "file on the server" in present.text) == (11, True)


def test_errors_that_the_original_sends_as_status_0(ours, data):
    assert_refused(ours, data, request("--seqdb 1 stray", QUERY), 11, "Incorrect number of")
    assert_refused(ours, data, request("--hmmdb 1", data.profiles[5]), 11, "A HMM cannot be used")


def test_a_sequence_past_hmmers_limit(ours, data):
    assert_refused(ours, data, request("--hmmdb 1", ">q\n" + "A" * 100_001), 7, "100,000")


def test_a_description_that_would_swell_every_alignment(ours, data):
    assert_refused(ours, data, request("--hmmdb 1", f">q {'x' * 70_000}\nACDEF"), 7, "65,536")


def test_http_is_named_and_its_body_is_not_obeyed(ours, data):
    with ours.connect() as client:
        reply = client.ask(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n//\n!shutdown\n//\n")
        assert (reply.status, "--port" in reply.text, client.rest()) == (7, True, b"")
    assert ours.ask(data.quick).hits


def test_a_list_of_100_000_bare_numbers(ours, data):
    positions = ",".join(map(str, range(100_000, 99, -1)))
    as_list, as_range = (
        ours.ask(request(f"--seqdb 1 --seqdb_ranges {ranges} -E 1e-9", data.profiles[0]))
        for ranges in (positions, "100..100000")
    )
    assert as_list.hits
    assert_same_reply(as_list, as_range)


def test_a_late_second_terminator_draws_no_reply(ours, data):
    with ours.connect() as client:
        first = client.ask(b"@--seqdb 2\n" + data.profiles[5].encode())
        client.send(b"\n//")
        client.send(b"\n//\n")
        assert_same_reply(client.ask(data.quick), first)


def test_pipelined_requests_are_answered_in_order_after_a_half_close(ours, data):
    texts = [request("--seqdb 1", data.sequences[2]), b"!x\n//", data.quick] * 2
    with ours.connect() as client:
        client.send(b"".join(texts))
        client.socket.shutdown(socket.SHUT_WR)
        for text in texts:
            reply, alone = client.receive(), ours.ask(text)
            assert (reply.status, reply.text, reply.hits) == (alone.status, alone.text, alone.hits)
        assert client.rest() == b""


@pytest.mark.parametrize(
    "text", [b"@--seqdb 1\n>q\nACDEF//\n", b"@--seqdb 1\n>q\nAC", b"!shutdown\n"]
)
def test_an_unfinished_request_is_named_as_that(ours, data, text):
    with ours.connect() as client:
        client.send(text)
        client.socket.shutdown(socket.SHUT_WR)
        reply = client.receive()
    assert (reply.status, "a line that starts with '//'" in reply.text) == (7, True)
    assert ours.ask(data.quick).hits


def test_status_command(ours):
    with ours.connect() as client:
        client.send(b"!status\n//")
        status, body = client.receive_raw()
    assert (status, json.loads(body)["ready"], len(json.loads(body)["databases"])) == (0, True, 2)


def test_damaged_requests_each_get_one_reply(processes, data):
    """These reach the engine, with values that no real profile has."""
    daemon, rng = serve(processes, data.seqdb, data.hmmdb), random.Random(3)
    values = ["0", "-1", "1", "1e-300", "1e30", "nan", "inf", "-inf", "*", "x", "é", "\0", "99999"]
    numeric = "-E -T --domT --incT --F1 --F2 --F3 -Z --domZ --popen --pextend --Eft --EmN --EfN"
    statuses = set()
    with daemon.connect() as client:
        before = client.ask(data.quick)
        for _ in range(250):
            query = rng.choice([min(data.profiles, key=len), ">q\nMKVLAAGIVGLNVGGKST"])
            options = "--seqdb 3 --seqdb_ranges 1..60"
            if query.startswith("HMM"):
                lines = [line.split(" ") for line in query.splitlines()]
                words = lines[rng.randrange(rng.choice([30, len(lines) - 1]))]
                words[rng.choice([i for i, word in enumerate(words) if word])] = rng.choice(values)
                query = "\n".join(" ".join(words) for words in lines)
            else:
                options += f" {rng.choice(numeric.split())} {rng.choice(values[:-1])}"
            reply = client.ask(request(options, query))
            assert reply.status in (0, 7, 10, 11), (options, reply.text)
            statuses.add(reply.status)
        assert_same_reply(client.ask(data.quick), before)
    assert statuses >= {0, 7, 11}
    assert "Traceback" not in daemon.master.output()

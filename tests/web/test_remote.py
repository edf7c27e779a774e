"""A served database gives the same results and files as a local one."""

import dataclasses
from base64 import b64encode
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmhive
from hmmhive.remote import wire
from support import programs
from support.compare import OUTPUTS, assert_same_files, run_search
from support.inputs import tsv_rows
from support.processes import free_port, wait_until
from support.samples import EXAMPLES, read_fasta, write_fasta
from support.web import HEMOGLOBIN, WebServer, refusal

PROTEINS = EXAMPLES / "proteins.fa"


def timeless(result):
    return dataclasses.replace(result, statistics=dataclasses.replace(result.statistics, elapsed=0))


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("phmmer", ["--mx", "BLOSUM45", "-E", 0.1 + 0.2]),
        ("hmmsearch", ["--cut_ga", "--best"]),
        ("hmmscan", ["--nobias"]),
        ("jackhmmer", ["--iterations", 2]),
    ],
)
def test_files_equal_the_local_ones(server, samples, tmp_path, program, options):
    queries, targets = samples.sides(program)
    local = run_search(program, queries, targets, options, tmp_path / "local", OUTPUTS)
    url = f"{server.url}/{targets.stem}"
    assert_same_files(run_search(program, queries, url, options, tmp_path / "remote"), local)


def test_python_results_equal_the_local_ones(server, web_files, tmp_path):
    queries = tmp_path / "queries.fa"
    queries.write_bytes(
        HEMOGLOBIN.encode() + b">empty\n>caf\xe9 in Latin-1\nVHLTPEEKSAVTALWGKVNV*\n"
    )
    matrix = tmp_path / "matrix"
    letters = "ACDEFGHIKLMNPQRSTVWY"
    rows = (f"{a} " + " ".join("5" if a == b else "-1" for b in letters) for a in letters)
    matrix.write_text("\n".join(["  " + " ".join(letters), *rows, ""]))
    for options in ({}, {"mxfile": matrix, "max_hits": 2}):
        remote, local = (
            [timeless(result) for result in hmmhive.search(queries, database, **options)]
            for database in (f"{server.url}/odd/", web_files["odd"])
        )
        assert remote == local
        assert len(remote[0])
    remote, local = (
        [found.result._records for found in hmmhive.iterate(EXAMPLES / "globins.hmm", database, 2)]
        for database in (f"{server.url}/globins", web_files["globins"])
    )
    assert remote == local


def test_errors_are_those_of_a_local_search(server):
    profile = EXAMPLES / "globins.hmm"
    with pytest.raises(hmmhive.OptionError, match="no GA cutoffs in globins4"):
        list(hmmhive.search(profile, f"{server.url}/globins", cut_ga=True))
    with pytest.raises(hmmhive.InputError, match="One side must be sequences"):
        list(hmmhive.search(profile, f"{server.url}/domains"))
    for url, words in [
        (f"{server.url}/pdb", "This server has proteins, profiles"),
        (server.url, "must end with a database's id"),
        (f"{server.url}/deeper/globins", "no hmmhive server"),
        (f"http://127.0.0.1:{free_port()}/globins", "Is 'hmmhive serve' running there"),
        ("http://127.0.0.1:port/globins", "not a valid address"),
    ]:
        errors = programs.hmmhive("search", profile, url, status=1).stderr
        assert words in errors
        assert errors.count("\n") == 1


def test_a_run_outlasts_a_restart_of_the_server(processes, tmp_path):
    first = WebServer(processes, PROTEINS, "--cpu", 1, "--max-queries", 2)
    queries = [hmmhive.Query.from_sequence(f"q{n}", HEMOGLOBIN.split()[-1][n:]) for n in range(5)]
    results = hmmhive.search(queries, f"{first.url}/proteins")
    found = [next(results)]
    first.process.kill()
    processes.start(first.process.popen.args)
    found += results
    assert list(map(timeless, found)) == list(map(timeless, hmmhive.search(queries, PROTEINS)))


def test_a_client_that_goes_cancels_its_search(server, processes):
    client = processes.hmmhive("search", EXAMPLES / "queries.fa", f"{server.url}/db20k", "--max")
    wait_until(lambda: server.get("/status")["queue"]["running"], "the search to start")
    client.kill()
    wait_until(lambda: server.get("/status")["queue"]["clients"] == 0, "the search to stop")


@pytest.mark.parametrize(
    ("query", "fields", "words"),
    [
        ({}, {"version": 2}, "Upgrade"),
        ({}, {"options": {"mxfile": str(PROTEINS)}}, "reads no file"),
        ({}, {"options": {"matrix_text": "x"}}, "no option"),
        ({"label": "AA=="}, {}, "label"),
        ({"residues": "/w=="}, {}, "amino acid"),
        ({"residues": "not Base64"}, {}, "Base64"),
        ({"kind": "profile"}, {}, "neither"),
        ({"kind": "profile", "hmm": b64encode(b">x\nMKV").decode()}, {}, "binary format"),
    ],
)
def test_the_server_does_not_trust_a_client(server, query, fields, words):
    valid = wire.query_as_json(hmmhive.Query.from_sequence("q", "MKV"))
    body = {"version": wire.VERSION, "queries": [valid | query], "options": {}, **fields}
    assert words in refusal(server.http.post("/stream/globins", json=body), 422)


@settings(max_examples=60)
@given(st.integers(0, 20) | st.integers(-150, -5), st.binary(min_size=1, max_size=4))
def test_a_damaged_profile_is_searched_or_refused(server, place, damage):
    (hmm,) = hmmhive.open_database(EXAMPLES / "globins.hmm")
    query = hmmhive.Query.from_hmm(hmm)
    damaged = query.hmm[:place] + damage + query.hmm[place + len(damage) :]
    sent = wire.query_as_json(dataclasses.replace(query, hmm=damaged))
    body = {"version": wire.VERSION, "queries": [sent], "options": {}}
    assert server.http.post("/stream/odd", json=body).status_code in (200, 422)


@given(st.lists(st.binary(max_size=30)), st.integers(1, 40), st.integers(0, 8))
def test_frames_are_whole_however_the_reply_is_cut(payloads, size, unfinished):
    data = b"".join(wire.frame(wire.RESULT, payload) for payload in payloads)
    data += wire.frame(wire.RESULT, b"too short")[: 9 + unfinished]
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    assert [payload for _, payload in wire.read_frames(chunks)] == payloads


def test_a_failed_query_keeps_its_position(processes, tmp_path):
    huge = ("huge", "".join(Random(5).choices("ACDEFGHIKLMNPQRSTVWY", k=2000)))
    both = write_fasta(tmp_path / "both.fa", [huge, read_fasta(PROTEINS)[0]])
    server = WebServer(processes, both, "--max-memory", "20M")
    done = programs.hmmhive("search", both, f"{server.url}/both", status=1)
    assert "query huge" in done.stderr
    assert {row["query_position"] for row in tsv_rows(done.stdout)} == {"2"}

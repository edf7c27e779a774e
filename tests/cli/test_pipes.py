"""`hmmhive search` between other programs."""

import csv
import gzip
import io
import json
import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from support.compare import table_rows
from support.processes import DEADLINE
from support.programs import DATA, HMMHIVE, hmmer, hmmhive, run

SIDES = ["domains.hmm", "proteins.fa"]


@pytest.fixture
def hmmer_domains():
    """(query, target, independent E-value, first residue) of each domain."""
    table = hmmer("hmmsearch", "-o", os.devnull, "--domtblout", "/dev/stdout", *SIDES).stdout
    rows = table_rows(table)
    assert len(rows) > 20
    return [(row[3], row[0], row[12], int(row[17])) for row in rows]


def test_piped_output_is_tsv_with_a_header(hmmer_domains):
    done = hmmhive("search", *SIDES)
    rows = list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t", strict=True))
    found = [(r["query"], r["target"], r["i_evalue"], int(r["sequence_from"])) for r in rows]
    assert found == hmmer_domains
    assert len({line.count("\t") for line in done.stdout.splitlines()}) == 1
    assert done.stderr == ""


def test_jsonl_has_a_line_for_each_query(hmmer_domains):
    lines = hmmhive("search", *SIDES, "--format", "jsonl").stdout.splitlines()
    results = [json.loads(line) for line in lines]
    assert [result["query"] for result in results] == ["fn3", "Pkinase", "RRM_1"]
    assert hmmer_domains == [
        (result["query"], hit["name"], f"{d['i_evalue']:.2g}", d["alignment"]["sequence_from"])
        for result in results
        for hit in result["hits"]
        for d in hit["domains"]
    ]


def test_report_goes_to_standard_output_or_to_a_file():
    assert hmmhive("search", *SIDES, "--format", "hmmer").stdout.endswith("//\n[ok]\n")
    assert hmmhive("search", *SIDES, "-o", "report").stdout == ""
    assert Path("report").read_text().endswith("//\n[ok]\n")


@pytest.mark.parametrize("side", [0, 1])
def test_either_side_may_be_compressed_standard_input(side):
    sides = ["-" if number == side else name for number, name in enumerate(SIDES)]
    piped = gzip.compress(Path(SIDES[side]).read_bytes())
    expected = hmmhive("search", *SIDES, text=False).stdout
    expected = expected.replace(f"\t{SIDES[side]}\t".encode(), b"\t\t")  # a pipe is no source
    assert hmmhive("search", *sides, input=piped, text=False).stdout == expected


def search_of_endless_queries(*options):
    process = subprocess.Popen(
        [*HMMHIVE, "search", "-", "domains.hmm", *options],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    proteins = Path("proteins.fa").read_bytes()

    def feed():
        with suppress(BrokenPipeError, ValueError):
            for copy in range(10**9):
                process.stdin.write(proteins.replace(b">", b">%d_" % copy))

    threading.Thread(target=feed, daemon=True).start()
    return process


@pytest.mark.parametrize("options", [[], ["--format", "hmmer"], ["--tblout", "/dev/stdout"]])
def test_results_flow_before_the_queries_end_and_a_closed_pipe_is_quiet(options):
    with search_of_endless_queries(*options) as process:
        try:
            assert any(b"Pkinase" in line for line in process.stdout)
            process.stdout.close()
            assert process.wait(DEADLINE) == -signal.SIGPIPE
            assert process.stderr.read() == b""
        finally:
            process.kill()


def test_memory_does_not_grow_with_the_number_of_queries():
    proteins = (DATA / "db20k.fa").read_bytes()

    def peak_megabytes(copies):
        Path("many.fa").write_bytes(b"".join(proteins.replace(b">", b">%d" % n) for n in copies))
        search = [*HMMHIVE, "search", "many.fa", "globins.hmm", "--cpu", 1, "--tblout", "hits"]
        # GNU time is a small parent: a child of pytest would start with pytest's own peak.
        return int(run(["time", "--format=%M", *search, "-o", os.devnull]).stderr) / 1024

    assert peak_megabytes(range(4)) < peak_megabytes(range(1)) + 12  # for 34 MB more input

"""Untidy files give, through every door, what phmmer gives for the clean ones."""

import gzip
import lzma
from types import SimpleNamespace

import pytest

from support.compare import run_hmmer, table_rows
from support.inputs import tsv_rows, written
from support.processes import Processes
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta
from support.web import HMMER_THRESHOLDS, WebServer

HBB = read_fasta(EXAMPLES / "queries.fa")[0][1]
RECORDS = [
    ("007 a number", HBB),
    ("01E2 café", f"{HBB[:40]}*{HBB[41:60]}BJOUXZ{HBB[66:]}*"),
    ("nothing no residues", ""),
    ("twice", HBB[20:]),
    ("twice", HBB[:100]),
    ("short only nucleotide letters", "ACGTTGCACCGGTTAACC"),
]


def untidy(records):
    """The records as Windows saves a GenBank page, with gaps, and two that must be skipped."""
    lines = [">typo", "MKV?LE", ""]
    for header, residues in records:
        lines.append(f">{header}")
        for start in range(0, len(residues), 20):
            left, right = residues[start : start + 10], residues[start + 10 : start + 20]
            lines.append(f"{start + 1:>9} {left.lower()}- .{right}")
        lines.append("")
    return "\ufeff" + "\r\n".join([*lines, ">genome", "M" * 100_001])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doors")
    targets = RECORDS + read_fasta(EXAMPLES / "proteins.fa")[:20]
    clean = write_fasta(folder / "q.fa", RECORDS), write_fasta(folder / "t.fa", targets)
    table = run_hmmer("phmmer", *clean, [], folder, ["--domtblout"])["--domtblout"]
    rows = table_rows(table)
    assert {row[3] for row in rows} == {"007", "01E2", "twice", "short"}
    return SimpleNamespace(
        queries=written(folder / "queries.gz", gzip.compress(untidy(RECORDS).encode())),
        targets=written(folder / "targets.xz", lzma.compress(untidy(targets).encode())),
        rows=rows,
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory, files):
    with Processes(tmp_path_factory.mktemp("doors-server")) as processes:
        yield WebServer(processes, files.targets)


def assert_names_the_skipped(text):
    assert "line 2: '?' is not an amino acid (record typo)" in text
    assert "genome" in text


@pytest.mark.parametrize("command", ["search", "phmmer"])
def test_command_lines(files, command, tmp_path):
    table = tmp_path / "table"
    done = hmmhive(command, "--domtblout", table, files.queries, files.targets, status=3)
    assert table_rows(table) == files.rows
    assert_names_the_skipped(done.stderr)


def test_a_built_database(files, tmp_path):
    built, table = tmp_path / "targets.hive", tmp_path / "table"
    assert_names_the_skipped(hmmhive("db", "build", files.targets, "-o", built, status=3).stderr)
    hmmhive("search", "--domtblout", table, files.queries, built, status=3)
    assert table_rows(table) == files.rows


def test_a_batch(files, tmp_path):
    store = tmp_path / "results.db"
    done = hmmhive("batch", "run", files.queries, files.targets, "--store", store, status=3)
    exported = hmmhive("batch", "export", store, "--format", "domtblout").stdout
    assert table_rows(exported) == files.rows
    assert_names_the_skipped(done.stderr)


def test_the_remote_client(files, server, tmp_path):
    table, url = tmp_path / "table", f"{server.url}/targets"
    done = hmmhive("search", "--domtblout", table, files.queries, url, status=3)
    assert table_rows(table) == files.rows
    assert_names_the_skipped(done.stderr)
    assert_names_the_skipped(server.process.output())


def test_a_remote_query_keeps_its_dots(server, tmp_path):
    queries = tmp_path / "stops.fa"
    queries.write_text(f">stops\nMKV.LE~{RECORDS[0][1]}.\n")
    rows = tsv_rows(hmmhive("search", queries, f"{server.url}/targets").stdout)
    assert {int(row["profile_length"]) for row in rows} == {len(RECORDS[0][1]) + 8}


def test_an_http_job(files, server):
    job = server.finish(server.submit("phmmer", untidy(RECORDS), "targets", **HMMER_THRESHOLDS))
    assert table_rows(server.download(job["id"], "domtblout")) == files.rows
    assert_names_the_skipped("\n".join(job["warnings"]))

"""What unusual input does to a whole search: Z, scores, exit statuses and every output."""

import io
import json
import re

import pytest
from pyarrow import parquet

from support.compare import assert_same_files, run_hmmer, run_search, table_rows
from support.inputs import tsv_rows, written
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta

GLOBINS, PROTEINS = EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa"
HBB = read_fasta(EXAMPLES / "queries.fa")[0][1]


def assert_equals_hmmer(tmp_path, program, queries, targets, options=()):
    ours = run_search(program, queries, targets, options, tmp_path / "ours")
    assert_same_files(ours, run_hmmer(program, queries, targets, options, tmp_path / "theirs"))
    return ours


def json_results(*arguments, **options):
    done = hmmhive("search", "--format", "jsonl", *arguments, **options)
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]], done.stderr


@pytest.mark.parametrize("program", ["hmmsearch", "phmmer"])
def test_stops_and_rare_residues_score_as_in_hmmer(tmp_path, program):
    records = [(f"with{c}", f"{HBB[:40]}{c}{HBB[41:90]}{c}{HBB[91:]}{c}") for c in "*BJOUXZ"]
    path = write_fasta(tmp_path / "odd.fa", records)
    # For a query that ends in one, HMMER takes the case of that letter from beyond an array.
    queries, options = (GLOBINS, []) if program == "hmmsearch" else (path, ["--noali"])
    ours = assert_equals_hmmer(tmp_path, program, queries, path, options)
    assert len(table_rows(ours["--tblout"])) >= 7


def test_a_skipped_record_is_not_in_z_and_sets_the_exit_status(tmp_path):
    clean = hmmhive("search", GLOBINS, PROTEINS)
    bad = f">bad\nMK?\n>genome\n{'M' * 100_001}\n"
    path = written(tmp_path / "dirty.fa", bad + PROTEINS.read_text())
    dirty = hmmhive("search", GLOBINS, path, status=3)
    assert dirty.stdout == clean.stdout.replace("proteins.fa", "dirty.fa")
    assert "dirty.fa, line 2" in dirty.stderr
    assert "dirty.fa, line 3" in dirty.stderr
    assert "2 records were skipped" in dirty.stderr
    strict = hmmhive("search", "--strict", GLOBINS, path, status=1)
    assert strict.stdout == ""
    assert strict.stderr.count("\n") == 1


def test_a_bad_query_costs_only_itself(tmp_path):
    path = written(tmp_path / "q.fa", f">a\n{HBB}\n>bad\nMK?\n>b\n{HBB}\n")
    results, _ = json_results(path, PROTEINS, status=3)
    assert [result["query"] for result in results] == ["a", "b"]


def test_a_header_without_residues_counts_in_z(tmp_path):
    path = written(tmp_path / "t.fa", ">none\n>nothing\n" + PROTEINS.read_text())
    assert_equals_hmmer(tmp_path, "hmmsearch", GLOBINS, path)
    (result,), _ = json_results(GLOBINS, path)
    assert result["statistics"]["Z"] == len(read_fasta(PROTEINS)) + 2


@pytest.mark.parametrize("database", [PROTEINS, EXAMPLES / "domains.hmm"])
def test_a_query_without_residues_gets_an_empty_result(tmp_path, database):
    (result,), _ = json_results(written(tmp_path / "q.fa", ">none\n"), database)
    assert (result["query"], result["hits"]) == ("none", [])


@pytest.mark.parametrize("side", [0, 1])
def test_an_empty_file_gives_headers_a_warning_and_success(tmp_path, side):
    sides = [GLOBINS, PROTEINS]
    sides[side] = written(tmp_path / "empty", "")
    done = hmmhive("search", "--tblout", tmp_path / "table", *sides)
    assert re.fullmatch(r"query\ttarget\t.*\n", done.stdout)
    assert "the file is empty" in done.stderr
    assert "# target name" in (tmp_path / "table").read_text()
    assert (tmp_path / "table").read_text().endswith("# [ok]\n")


def test_repeated_names_are_told_apart_by_position(tmp_path):
    path = write_fasta(tmp_path / "same.fa", [("x", HBB), ("x", HBB[:100])])
    done = hmmhive("search", path, path)
    pairs = {(row["query_position"], row["target_position"]) for row in tsv_rows(done.stdout)}
    assert pairs == {("1", "1"), ("1", "2"), ("2", "1"), ("2", "2")}
    assert "repeat" in done.stderr


def test_odd_names_and_descriptions_survive_every_output(tmp_path):
    headers = [b"007 a\tb", b"01E2 caf\xc3\xa9", b"caf\xe9 \xe9", b'=1+1 "x;y=z,%']
    path = written(tmp_path / "t.fa", b"".join(b">%b\n%b\n" % (h, HBB.encode()) for h in headers))
    expected = {"007": "a\tb", "01E2": "café", "caf\\xe9": "\\xe9", "=1+1": '"x;y=z,%'}
    (result,), _ = json_results(GLOBINS, path)
    assert {hit["name"]: hit["description"] for hit in result["hits"]} == expected
    data = hmmhive("search", "--format", "parquet", GLOBINS, path, text=False).stdout
    rows = parquet.read_table(io.BytesIO(data)).to_pylist()
    assert {row["target"]: row["description"] for row in rows} == expected
    rows = tsv_rows(hmmhive("search", GLOBINS, path).stdout)
    assert {row["target"] for row in rows} == {"007", "01E2", "caf\\xe9", "'=1+1"}
    lines = hmmhive("search", "--format", "gff3", GLOBINS, path).stdout.splitlines()[1:]
    assert {line.split("\t")[0] for line in lines} == {"007", "01E2", "caf%5Cxe9", "%3D1+1"}
    assert_equals_hmmer(tmp_path, "hmmsearch", GLOBINS, path)


def test_dna_is_searched_with_a_warning(tmp_path):
    path = written(tmp_path / "gene.fa", ">gene\n" + "ATGGCTAGCTTAGGC" * 20)
    assert "gene looks like DNA" in hmmhive("search", path, PROTEINS).stderr


@pytest.mark.parametrize("scan", [False, True])
def test_missing_cutoffs_are_refused_by_name_or_fall_back(tmp_path, scan):
    domains = EXAMPLES / "domains.hmm"
    mixed = written(tmp_path / "mixed.hmm", domains.read_text() + GLOBINS.read_text())

    def search(profiles, *options, **run):
        sides = (EXAMPLES / "queries.fa", profiles) if scan else (profiles, PROTEINS)
        return hmmhive("search", "-Z", 100, "--domZ", 10, *options, *sides, **run)

    def found(*arguments):
        rows = tsv_rows(search(*arguments).stdout)
        return {(row["query"], row["target"], row["envelope_from"]) for row in rows}

    refused = search(mixed, "--cut_ga", status=2)
    assert refused.stdout == ""
    assert "no GA cutoffs in globins4" in refused.stderr
    with_cutoffs, without = found(domains, "--cut_ga"), found(GLOBINS)
    assert with_cutoffs and without
    assert found(mixed, "--cut_ga", "--cut-fallback") == with_cutoffs | without


def test_every_output_copes_with_a_hit_without_a_reportable_domain(tmp_path):
    options = ["--domT", 5000, "--incdomT", 5000]
    ours = assert_equals_hmmer(tmp_path, "hmmsearch", GLOBINS, PROTEINS, options)
    hits = len(table_rows(ours["--tblout"]))
    assert hits > 10
    assert table_rows(ours["--domtblout"]) == []

    def output(format):
        return hmmhive("search", "--format", format, *options, GLOBINS, PROTEINS, text=False).stdout

    assert [row["domain"] for row in tsv_rows(output("tsv").decode())] == [""] * hits
    assert [hit["domains"] for hit in json.loads(output("jsonl"))["hits"]] == [[]] * hits
    assert parquet.read_table(io.BytesIO(output("parquet")))["domain"].null_count == hits
    assert output("gff3").count(b"without a reportable domain") == hits
    assert f"{hits} hits".encode() in output("table")

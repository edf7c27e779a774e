"""Stored results of the three HMMER searches equal those of HMMER 3.4."""

import json
import shutil
from pathlib import Path

import pytest
from pyarrow import parquet

from support.batch import hmmer_report, stored
from support.compare import assert_same, run_hmmer, table_rows
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta

FLAGS = {"--tblout": "tblout", "--domtblout": "domtblout"}


def run(*arguments, store="r.db", **how):
    return hmmhive("batch", "run", *arguments, "--store", store, **how)


def export(*more, store="r.db", **how):
    return hmmhive("batch", "export", store, *more, **how).stdout


@pytest.mark.parametrize(
    ("program", "options", "chunk"),
    [("hmmsearch", ["--cut_ga"], 2), ("phmmer", ["-E", "1e-3"], 1), ("hmmscan", [], 37)],
)
def test_results_equal_a_direct_run_whatever_the_chunks(program, options, chunk, samples, tmp_path):
    sides = samples.sides(program)
    theirs = run_hmmer(program, *sides, options, tmp_path / "hmmer", FLAGS)
    run(*sides, *options, "--cpu", 1, store="whole.db")
    run(*sides, *options, "--cpu", 3, "--chunk-size", chunk)
    for flag, format in FLAGS.items():
        assert_same(export("--format", format), theirs[flag], flag)
    assert_same(export("--format", "hmmer"), hmmer_report(program, *sides, options))
    assert_same(export("--format", "domtblout", store="whole.db"), theirs["--domtblout"])

    rows = [
        [
            *(hit.subject_name.split()[0], hit.subject_length),
            *(record.query_name, record.query_length, f"{hit.total_expect:.2g}"),
            *(f"{match.expect:.2g}", f"{match.score:.1f}"),
            *(match.query_start, match.query_end, match.subject_start, match.subject_end),
        ]
        for record in stored("r.db").values()
        for hit in record.hits
        for match in hit
    ]
    ends = (17, 18, 15, 16) if program == "hmmscan" else (15, 16, 17, 18)
    columns = (0, 2, 3, 5, 6, 12, 13, *ends)
    expected = [[row[c] for c in columns] for row in table_rows(theirs["--domtblout"])]
    assert [list(map(str, row)) for row in rows] == expected != []


@pytest.mark.parametrize(
    ("program", "filters"),
    [
        ("hmmscan", ["--resolve-overlaps", "--min-profile-coverage", "0.5", "--max-hits", "1"]),
        ("hmmsearch", ["--best", "--min-sequence-coverage", "0.2"]),
    ],
)
def test_filters_on_hits_give_what_search_gives(program, filters, samples):
    sides = samples.sides(program)
    expected = hmmhive("search", *sides, *filters).stdout
    run(*sides, *filters, "--chunk-size", 3)
    run(*sides, store="plain.db")
    assert export() == export(*filters, store="plain.db") == expected != export(store="plain.db")
    assert export("--format", "gff3") == hmmhive("search", *sides, *filters, "--format=gff3").stdout
    export("-o", "hits.parquet")
    targets = [line.split("\t")[1] for line in expected.splitlines()[1:]]
    assert parquet.read_table("hits.parquet")["target"].to_pylist() == targets


def test_a_filter_may_keep_hits_and_matches_without_pickle(samples):
    Path("mine.py").write_text(
        "def top(r):\n    return {'hit': r[0], 'match': r[0][0], 'all': r}\n"
    )
    run(*samples.sides("phmmer"), "--filter", "mine.top")
    values = stored("r.db")
    assert len(values) == 4
    for name, value in values.items():
        assert value["hit"] == value["all"][0] and value["hit"].name == name
        assert value["match"] == value["hit"].matches[0]
    first = json.loads(export("--format", "jsonl").splitlines()[0])
    assert first["value"]["hit"]["subject_name"].startswith(first["query"])
    refused = hmmhive("batch", "export", "r.db", "--format", "tblout", status=2)
    assert "Choose from tsv, csv, parquet, jsonl" in refused.stderr


def test_a_raw_filter_gets_hmmers_report(samples):
    queries = write_fasta(Path("q.fa"), read_fasta(samples.queries)[:1])
    run(queries, samples.profiles, "--filter-input", "raw")
    [(report, errors)] = stored("r.db").values()
    assert_same(report, hmmer_report("hmmscan", queries, samples.profiles))
    assert errors == ""


def test_repeated_names_empty_queries_and_bad_records(samples):
    (_, first), (_, second), *_ = read_fasta(samples.queries)
    records = [("a", first), ("bad", "MK?L"), ("a", second), ("none", ""), ("a", first)]
    queries = write_fasta(Path("q.fa"), records)
    for _ in range(2):
        done = run(queries, samples.profiles, status=3)
        assert "2 queries repeat an earlier name" in done.stderr and "q.fa, line 4" in done.stderr
    values = stored("r.db")
    assert list(values) == ["a", "a #2", "none", "a #3"]
    assert values["a"].hits == values["a #3"].hits != values["a #2"].hits
    assert len(values["none"]) == 0


def test_an_alignment_resumes_and_changes_are_refused_by_name():
    targets = Path(shutil.copy(EXAMPLES / "proteins.fa", "t.fa"))
    sides = (EXAMPLES / "globins.sto", targets)
    run(*sides, "-E", "1e-5")
    before = export()
    hmmhive("db", "build", targets, "-o", "t.hive")
    run(sides[0], "t.hive", "-E", "0.00001")
    assert "-E was 1e-05 and is now 0.001" in run(*sides, "-E", "1e-3", status=1).stderr
    assert "--best was not set" in run(*sides, "-E", "1e-5", "--best", status=1).stderr
    write_fasta(targets, read_fasta(targets)[1:])
    assert "sequences was 94 and is now 93" in run(*sides, "-E", "1e-5", status=1).stderr
    assert export() == before


def test_missing_cutoffs_are_refused_before_the_search():
    done = run(EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa", "--cut_ga", status=2)
    assert "no GA cutoffs in globins" in done.stderr and not Path("r.db").exists()

"""Stored BLAST results equal those of a direct run."""

import gzip
import io
import json
import os
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from pyarrow import parquet

from hmmhive.batch.blast.records import BlastMatch
from support.batch import (
    blast,
    blast_json,
    blast_table,
    make_blast_database,
    stored,
)
from support.programs import hmmhive
from support.samples import read_fasta, write_fasta

PROGRAMS = ["blastp", "blastn", "blastx", "tblastn", "tblastx"]
OPTIONS = {"blastn": ["-task", "blastn", "-evalue", "0.1"], "tblastx": ["-evalue", "1e-5"]}
STRANDS = {"Plus": 1, "Minus": -1}


def run(program, queries, database, *more, options=(), store="r.db", **how):
    arguments = ["--program", program, "--blast-options", shlex.join(options), "--store", store]
    return hmmhive("batch", "run", queries, database, *arguments, *more, **how)


def export(*more, store="r.db", **how):
    return hmmhive("batch", "export", store, *more, **how).stdout


def assert_record_is(record, search):
    assert f"{record.query_name} {record.query_description}".strip() == search["query_title"]
    assert record.query_length == search["query_len"]
    assert len(record) == len(search["hits"])
    for hit, theirs in zip(record, search["hits"], strict=True):
        assert hit.subject_name == theirs["description"][0]["title"].strip()
        assert hit.subject_length == theirs["len"]
        assert hit.total_expect == hit[0].expect
        for match, hsp in zip(hit, theirs["hsps"], strict=True):
            frames = [hsp.get(f"{side}_frame") for side in ("query", "hit")]
            if "query_strand" in hsp:
                frames = [STRANDS[hsp[f"{side}_strand"]] for side in ("query", "hit")]
            assert [match.frame1, match.frame2] == frames
            for start, end, side, frame in (
                (match.query_start, match.query_end, "query", match.frame1),
                (match.subject_start, match.subject_end, "hit", match.frame2),
            ):
                ends = [hsp[f"{side}_from"], hsp[f"{side}_to"]]
                assert [start, end] == sorted(ends, reverse=(frame or 1) < 0)
            assert match.bits_max == hsp["score"]
            assert abs(match.bits - hsp["bit_score"]) < 1
            assert match.query_sequence == hsp["qseq"].upper()  # masked letters are lower case
            assert (match.alignment, match.subject_sequence) == (
                hsp["midline"],
                hsp["hseq"].upper(),
            )


@pytest.mark.parametrize("program", PROGRAMS)
def test_results_equal_a_direct_run_whatever_the_chunks(program, blast_samples):
    queries, database = blast_samples.queries(program), blast_samples.database(program)
    options, singly = OPTIONS.get(program, []), program == "tblastx"
    table = blast_table(program, queries, database, *options, singly=singly)
    run(program, queries, database, "--cpu", 1, options=options)
    fasta = blast_samples.fasta(program)
    run(program, queries, fasta, "--cpu", 3, "--chunk-size", 2, options=options, store="b.db")
    assert export("--format", "blast6") == table
    records = stored("r.db")
    assert records == stored("b.db")

    searches = blast_json(program, queries, database, *options, singly=singly)
    for record, search in zip(records.values(), searches, strict=True):
        assert_record_is(record, search)
    matches = [match for record in records.values() for hit in record for match in hit]
    six = {1, 2, 3, -1, -2, -3}
    assert ({m.frame1 for m in matches}, {m.frame2 for m in matches}) == {
        "blastp": ({None}, {None}),
        "blastn": ({1}, {1, -1}),
        "blastx": (six, {None}),
        "tblastn": ({None}, six),
        "tblastx": (six, six),
    }[program]
    assert any(len(hit) > 1 for record in records.values() for hit in record)


def test_gff3_keeps_the_strand_of_tblastn(blast_samples):
    run("tblastn", blast_samples.queries("tblastn"), blast_samples.database("tblastn"))
    table = [row.split("\t") for row in export("--format", "blast6").splitlines()]
    strands = ["+" if int(row[8]) < int(row[9]) else "-" for row in table]
    features = export("--format", "gff3").splitlines()[1:]
    assert [feature.rsplit(" ", 1)[1] for feature in features] == strands
    assert {*strands} == {"+", "-"}


def test_parse_deflines_gives_blasts_names(blast_samples):
    names = ["sp|P12345.2|ABC_HUMAN d", "gi|123|ref|NP_000001.1|", "lcl|a", "gnl|db|b", "007"]
    proteins = [letters for _, letters in read_fasta(blast_samples.queries("blastp"))]
    queries = write_fasta(Path("q.fa"), list(zip(names, proteins, strict=False)))
    sides = ("blastp", queries, blast_samples.database("blastp"))
    run(*sides, options=["-parse_deflines"])
    assert export("--format", "blast6") == blast_table(*sides, "-parse_deflines") != ""
    assert list(stored("r.db")) == [name.split()[0] for name in names]


def test_an_ungapped_search_equals_one_run_for_each_query(blast_samples):
    sides = ("blastx", blast_samples.queries("blastx"), blast_samples.database("blastx"))
    options = ["-ungapped", "-comp_based_stats", "F"]
    run(*sides, options=options)
    assert export("--format", "blast6") == blast_table(*sides, *options, singly=True)


@pytest.mark.parametrize(
    "matrix",
    ["BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM250"],
)
def test_the_middle_line_is_blasts_for_every_pair_of_residues(matrix):
    letters = "ACDEFGHIKLMNPQRSTVWYBJZX"
    for side, name in enumerate(("query.fa", "target.fa")):
        rows = ("".join("WCW" + (a, b)[side] for b in letters) + "WCW" for a in letters)
        write_fasta(Path(name), [(name, "".join(rows))])
    make_blast_database("target.fa", "prot", "db")
    options = [
        "-matrix",
        matrix,
        "-ungapped",
        "-comp_based_stats",
        "F",
        "-xdrop_ungap",
        50,
        "-max_hsps",
        1,
    ]
    hsp = blast_json("blastp", "query.fa", "db", *options)[0]["hits"][0]["hsps"][0]
    assert len(set(zip(hsp["qseq"], hsp["hseq"], strict=True))) == len(letters) ** 2
    match = BlastMatch(*[0] * 9, hsp["qseq"], hsp["hseq"], "", "", "", matrix)
    assert match.alignment == hsp["midline"]


def test_raw_reports_are_what_blast_prints_for_each_query_alone(blast_samples):
    records = [*read_fasta(blast_samples.queries("blastp"))[:3], ("masked", "X" * 20)]
    sides = ("blastp", write_fasta(Path("q.fa"), records), blast_samples.database("blastp"))
    for store, options in (("pairwise.db", []), ("xml.db", ["-outfmt", "5"])):
        run(*sides, "--filter-input", "raw", options=options, store=store)
        alone = [(done.stdout, done.stderr) for done in blast(*sides, *options, singly=True)]
        *searched, (report, warning) = stored(store).values()
        assert searched == alone[:-1]
        # Alone, a query that cannot be searched also gets a table of parameters, all -1.
        assert "masked" in report and warning == alone[-1][1]
        assert ("Karlin-Altschul" in warning) == (store == "pairwise.db")
    assert hmmhive("dump-raw-output", "xml.db").stdout == "".join(out for out, _ in alone)


def test_dump_raw_output_shows_alignments_as_blast_does(blast_samples):
    def alignment_lines(report):
        starts = ("Query=", "Query ", "Sbjct", " Frame", "Length=")
        return [line.split() for line in report.splitlines() if line.startswith(starts)]

    queries = [(h.split()[0], s) for h, s in read_fasta(blast_samples.queries("blastx"))]
    sides = ("blastx", write_fasta(Path("q.fa"), queries), blast_samples.database("blastx"))
    options = ["-seg", "no", "-evalue", "1e-5"]
    run(*sides, options=options)
    ours = hmmhive("dump-raw-output", "r.db").stdout
    assert alignment_lines(ours) == alignment_lines(blast(*sides, *options)[0].stdout)


def test_blast_gets_many_queries_a_run_and_a_fasta_is_formatted_once(blast_samples, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("blastp", "makeblastdb"):
        script = tmp_path / "bin" / name
        script.write_text(
            f'#!/bin/sh\necho {name} >> {tmp_path}/log\nexec {shutil.which(name)} "$@"\n'
        )
        script.chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "XDG_CACHE_HOME": f"{tmp_path}/my cache"}
    fasta = shutil.copy(blast_samples.fasta("blastp"), "my $(targets); fa")
    for store in ("a.db", "b.db"):
        run("blastp", blast_samples.queries("blastp"), fasta, store=store, env=env)
    log = (tmp_path / "log").read_text().split()
    assert log.count("makeblastdb") == 1
    assert log.count("blastp") == 2 * 3  # its version, a check of the options, the search
    assert len(stored("b.db")) > 5


def test_a_database_with_parsed_ids_is_found_through_blastdb(blast_samples, tmp_path):
    (_, first), (_, second), *_ = read_fasta(blast_samples.fasta("blastp"))
    targets = write_fasta(Path("t.fa"), [("sp|P12345|ONE_HUMAN One", first), ("lcl|two", second)])
    (tmp_path / "dbs").mkdir()
    database = make_blast_database(targets, "prot", tmp_path / "dbs" / "mine", "-parse_seqids")
    queries = write_fasta(Path("q.fa"), [("q", first)])
    run("blastp", queries, "mine", env={"BLASTDB": str(tmp_path / "dbs")})
    assert export("--format", "blast6") == blast_table("blastp", queries, database)
    assert [hit.subject_name for hit in stored("r.db")["q"]] == ["P12345 One", "two"]


def test_subjects_with_one_header_stay_two_hits(blast_samples):
    _, letters = read_fasta(blast_samples.fasta("blastp"))[0]
    targets = write_fasta(Path("t.fa"), [("007 same", letters)] * 2)
    done = run("blastp", write_fasta(Path("q.fa"), [("01E2", letters)]), targets)
    assert "repeat an earlier name" in done.stderr
    assert [(hit.name, len(hit)) for hit in stored("r.db")["01E2"]] == [("007", 1)] * 2


def test_untidy_files_give_the_results_of_clean_ones(blast_samples):
    def untidy(path):
        records = (
            f">{header}\r\n\r\n 1 {s[:10].lower()} {s[10:30]}--\r\n31 {s[30:]}"
            for header, s in read_fasta(path)
        )
        Path(path.name).write_bytes(gzip.compress(("\ufeff" + "\r\n".join(records)).encode()))
        return path.name

    queries, fasta = blast_samples.queries("blastn"), blast_samples.fasta("blastn")
    with open(untidy(queries), "rb") as piped:
        done = run("blastn", "-", untidy(fasta), stdin=piped)
    assert done.stderr.count("gap characters") == 2
    expected = blast_table("blastn", queries, blast_samples.database("blastn"))
    assert export("--format", "blast6") == expected != ""


def test_bad_empty_and_oddly_named_records(blast_samples):
    _, dna = read_fasta(blast_samples.queries("blastn"))[0]
    text = f">empty\n>protein\nACGT\nMELPQ\n>caf\xe9\ta\tb\n{dna}\n>=SUM(1)\n{dna}"
    Path("q.fa").write_bytes(text.encode("latin-1"))
    sides = ("blastn", "q.fa", blast_samples.database("blastn"))
    done = run(*sides, status=3)
    assert "q.fa, line 4: 'E' is not a nucleotide (record protein)" in done.stderr
    records = stored("r.db")
    assert list(records) == ["empty", "caf\\xe9", "=SUM(1)"]
    assert not records["empty"] and records["caf\\xe9"].hits == records["=SUM(1)"].hits != []
    rows = [line.split("\t") for line in export().splitlines()]
    assert len({len(row) for row in rows}) == 1 and rows[-1][0] == "'=SUM(1)"
    assert json.loads(export("--format", "jsonl").splitlines()[1])["description"] == "a\tb"
    assert "line 4" in run(*sides, "--strict", store="strict.db", status=1).stderr
    assert not list(Path().glob("strict.db*"))


def test_empty_files_give_empty_results(blast_samples):
    Path("empty.fa").touch()
    done = run("blastp", "empty.fa", blast_samples.database("blastp"))
    assert "the file is empty" in done.stderr
    assert export().startswith("query\t") and stored("r.db") == {}
    run("blastp", blast_samples.queries("blastp"), "empty.fa")
    assert len(stored("r.db")) > 5 and not any(stored("r.db").values())


def test_filters_on_hits_and_the_tables(blast_samples):
    sides = ("blastp", blast_samples.queries("blastp"), blast_samples.database("blastp"))
    run(*sides)
    whole = stored("r.db")

    def rows(*flags):
        data = export("--format", "parquet", *flags, text=False)
        return parquet.read_table(io.BytesIO(data)).to_pylist()

    everything = rows()
    direct = [line.split("\t") for line in blast_table(*sides).splitlines()]
    assert [(r["query"], r["target"], r["evalue"], r["target_from"]) for r in everything] == [
        (d[0], d[1], float(d[10]), int(d[8])) for d in direct
    ]
    covering = [
        (r["query"], r["target"], r["target_from"])
        for r in everything
        if r["query_to"] - r["query_from"] + 1 >= 0.8 * r["query_length"]
        and r["target_to"] - r["target_from"] + 1 >= 0.6 * r["target_length"]
    ]
    kept = rows("--min-profile-coverage", 0.8, "--min-sequence-coverage", 0.6)
    assert [(r["query"], r["target"], r["target_from"]) for r in kept] == covering
    assert 0 < len(covering) < len(everything)
    assert {r["query"]: r["target"] for r in rows("--best")} == {
        name: record[0].name for name, record in whole.items() if record
    }

    run(*sides, "--max-hits", 2, store="capped.db")
    for name, record in stored("capped.db").items():
        assert (record.hits, record.capped) == (whole[name][:2], len(whole[name]) > 2)

    header, *lines = export("--format", "gff3", "--resolve-overlaps").splitlines()
    spans = sorted((f[0], int(f[3]), int(f[4])) for f in (line.split("\t") for line in lines))
    assert header == "##gff-version 3"
    assert {name for name, _, _ in spans} == {name for name, record in whole.items() if record}
    assert all(a[0] != b[0] or a[2] < b[1] for a, b in pairwise(spans))


@pytest.mark.parametrize(
    ("program", "arguments", "message"),
    [
        ("blastp", ["--blast-options", "-evalu 1"], 'Unknown argument: "evalu"'),
        ("blastp", ["--blast-options", "-gapopen 3"], "not supported for BLOSUM62"),
        ("blastp", ["-E", "1e-5"], "-E is an option of HMMER"),
        ("blastn", [], "is a protein database"),
    ],
)
def test_mistakes_are_refused_before_anything_is_stored(program, arguments, message, blast_samples):
    sides = (blast_samples.queries(program), blast_samples.database("blastp"))
    done = run(program, *sides, *arguments, status=None)
    assert done.returncode in (1, 2) and message in done.stderr
    assert len(done.stderr.splitlines()) == 1 and not Path("r.db").exists()

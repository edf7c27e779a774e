"""AlphaFold 3's command lines, and the `--seq_limit` that it patches into jackhmmer."""

import io

import pytest
from pyhmmer import easel

from support.compare import table_rows
from support.dropin import assert_same_outputs, run_ours, run_theirs, run_without_python
from support.programs import hmmer
from support.samples import EXAMPLES, read_fasta, write_fasta

ALIGNING = (
    "-o /dev/null -A A --noali --F1 0.0005 --F2 5e-05 --F3 5e-07 --cpu 2 -N 1 "
    "-E 0.0001 --incE 0.0001"
)
TEMPLATES = (
    "--noali --F1 0.1 --F2 0.1 --F3 0.1 -E 100 --incE 100 --domE 100 --incdomE 100 -A A --cpu 2"
)
PROTEINS = EXAMPLES / "proteins.fa"


@pytest.fixture
def query(tmp_path):
    return write_fasta(
        tmp_path / "query.fasta", [("query", read_fasta(EXAMPLES / "queries.fa")[0][1])]
    )


def as_a3m(stockholm):
    """Each row without the columns that only other rows need."""
    with easel.MSAFile(io.BytesIO(stockholm.encode())) as file:
        msa = file.read()
    rows = (zip(row, msa.reference, strict=True) for row in msa.alignment)
    kept = ("".join(c for c, column in row if column == "x" or c.isalpha()) for row in rows)
    return list(zip(msa.names, kept, strict=True))


def test_the_probe_succeeds_without_python(tmp_path):
    assert run_without_python(tmp_path, "jackhmmer", "-h", "--seq_limit", 1).status == 0


@pytest.mark.parametrize("limit", [1, 7, 5000])
@pytest.mark.parametrize("shards", [1, 2])
def test_the_limit_keeps_hmmers_first_hits(limit, shards, query, tmp_path):
    records = read_fasta(PROTEINS)
    for number in range(shards):
        shard = write_fasta(tmp_path / f"db.fa-{number:05}-of-{shards:05}", records[number::shards])
        sharded = ["-Z", len(records), "--domZ", len(records)] * (shards > 1)
        words, folder = [*ALIGNING.split(), "--tblout", "tbl", *sharded], tmp_path / str(number)
        theirs = run_theirs(folder, "jackhmmer", *words, query, shard)
        ours = run_ours(folder, "jackhmmer", *words, "--seq_limit", limit, query, shard)
        rows = table_rows(theirs.folder / "tbl")
        assert len(rows) > 7
        assert table_rows(ours.folder / "tbl") == rows[:limit]
        names = {"query", *(row[0] for row in rows[:limit])}
        expected = [row for row in as_a3m(theirs.text("A")) if row[0].split("/")[0] in names]
        assert as_a3m(ours.text("A")) == expected


def test_later_rounds_are_built_from_the_hits_that_were_kept(query, tmp_path):
    report = run_ours(tmp_path, "jackhmmer", "--seq_limit", 3, "-N", 2, query, PROTEINS).text()
    assert "# set max sequence hits to return: 3\n" in report
    assert "@@ Included in MSA:        4 subsequences (query + 3 subseqs from 3 targets)" in report
    assert report.count("\n>> ") == 6


def test_the_search_for_templates(query, tmp_path):
    hits = (
        run_ours(tmp_path / "first", "jackhmmer", *ALIGNING.split(), query, PROTEINS).folder / "A"
    )
    hmmer("hmmbuild", "--informat", "stockholm", "--hand", "--amino", tmp_path / "query.hmm", hits)
    words = [*TEMPLATES.split(), tmp_path / "query.hmm", PROTEINS]
    assert_same_outputs(
        run_ours(tmp_path, "hmmsearch", *words), run_theirs(tmp_path, "hmmsearch", *words)
    )

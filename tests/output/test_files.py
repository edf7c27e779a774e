"""--out, --columns, -A by extension, and the table for the terminal."""

import csv
import os
import resource
import shutil

import pytest
from Bio import AlignIO
from pyarrow import parquet
from xopen import xopen

from hmmhive.output.writers import text_of
from support.inputs import tsv_rows
from support.programs import HMMHIVE, hmmhive, run
from support.samples import EXAMPLES, read_fasta

SCAN = (EXAMPLES / "proteins.fa", EXAMPLES / "domains.hmm", "--cut_ga")
SEARCH = (EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa")


def test_the_extension_chooses_format_and_compression(tmp_path):
    magic = {"gz": b"\x1f\x8b", "bz2": b"BZh", "xz": b"\xfd7zXZ", "zst": b"\x28\xb5\x2f\xfd"}
    names = ["a.tsv", "v1.2.CSV", "a.parquet", *(f"a.tsv.{ending}" for ending in magic)]
    done = hmmhive("search", *SCAN, *(f"--out={name}" for name in names), cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("", "")
    text = (tmp_path / "a.tsv").read_text()
    for ending, start in magic.items():
        assert (tmp_path / f"a.tsv.{ending}").read_bytes().startswith(start)
        with xopen(tmp_path / f"a.tsv.{ending}", threads=0) as file:
            assert file.read() == text
    with open(tmp_path / "v1.2.CSV") as file:
        assert list(csv.DictReader(file)) == tsv_rows(text)
    typed = parquet.read_table(tmp_path / "a.parquet")
    assert typed["target"].to_pylist() == [row["target"] for row in tsv_rows(text)] != []


def test_new_columns_follow_the_released_ones_and_can_be_chosen(tmp_path):
    protein = max((residues for _, residues in read_fasta(EXAMPLES / "queries.fa")), key=len)
    (tmp_path / "genomes").mkdir()
    (tmp_path / "genomes/a.faa").write_text(f">p1 Beta OS=Homo sapiens OX=9606 GN=HBB\n{protein}")
    (tmp_path / "genomes/b.faa").write_text(f">p1 unknown\n{protein}")
    rows = tsv_rows(hmmhive("search", "genomes", SCAN[1], "--cut_ga", cwd=tmp_path).stdout)
    rows = [rows[0], rows[-1]]
    assert list(rows[0])[28:33] == ["description", "source", "query_accession", "species", "taxon"]
    expected = [["a.faa", "Homo sapiens", "9606"], ["b.faa", "", ""]]
    assert [[row["source"], row["species"], row["taxon"]] for row in rows] == expected
    flags = ("--cut_ga", "--columns", "source, Species,taxon,query-accession")
    rows = tsv_rows(hmmhive("search", SCAN[1], "genomes/a.faa", *flags, cwd=tmp_path).stdout)
    assert [*rows[0]] == ["source", "species", "taxon", "query_accession"]
    assert [*rows[0].values()][1:3] == expected[0][1:]
    assert rows[0]["query_accession"].startswith("PF0")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out hits.xlsx", "its extension names no format"),
        ("--out hits.parquet.gz", "compressed already"),
        ("--out a.tsv --out a.tsv", "would overwrite the file of --out"),
        ("--out a.tsv --columns query,evalu", "no column 'evalu'"),
        ("--out a.gff3 --columns query", "needs TSV, CSV or Parquet"),
        ("--out a.sto", "a scan has many"),
    ],
)
def test_mistakes_write_nothing(tmp_path, flags, message):
    assert message in hmmhive("search", *SCAN, *flags.split(), cwd=tmp_path, status=2).stderr
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["full.tsv.gz", "full.tsv.zst", "full.parquet"])
def test_a_full_disk_is_named(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    done = hmmhive("search", *SEARCH, "--out", name, cwd=tmp_path, status=1)
    assert done.stderr == f"hmmhive: {name}: cannot write it (No space left on device).\n"


def test_o_keeps_its_meaning_but_warns(tmp_path):
    outs = ("--out", "b.txt", "--out", "c.csv", "--out", "d.parquet")
    done = hmmhive("search", *SEARCH, "-o", "hits.tsv", *outs, "--format=csv", cwd=tmp_path)
    assert done.stderr.count("warning") == 2 and "d.parquet will hold csv" in done.stderr
    assert "use --out hits.tsv" in done.stderr
    assert (tmp_path / "hits.tsv").read_text().startswith("# hmmsearch")
    assert (tmp_path / "b.txt").read_text().startswith("query,target,")


@pytest.mark.parametrize("flags", [[], ["--iterations", "2"]])
def test_alignments_by_extension(tmp_path, flags):
    outs = ("--out", "a.aln", "--out", "a.sto", "--out", "a.a3m")
    hmmhive("search", *SEARCH, *flags, "-A", "a.fasta.gz", *outs, cwd=tmp_path)
    with xopen(tmp_path / "a.fasta.gz") as file:
        rows = [str(row.seq) for row in AlignIO.read(file, "fasta")]
    plain = [row.upper().replace(".", "-") for row in rows]
    for name, format in {"a.aln": "clustal", "a.sto": "stockholm"}.items():
        other = AlignIO.read(tmp_path / name, format)
        assert [str(row.seq).upper().replace(".", "-") for row in other] == plain
    assert (tmp_path / "a.a3m").read_text().splitlines()[1::2] == [r.replace(".", "") for r in rows]


def test_hmmers_own_command_writes_stockholm_whatever_the_name(tmp_path):
    hmmhive("hmmsearch", "-A", "a.a3m.gz", *SEARCH, cwd=tmp_path)
    assert (tmp_path / "a.a3m.gz").read_text().startswith("# STOCKHOLM")


def test_the_table_sums_up_queries_without_hits_and_places_a_scans_domains(tmp_path):
    shutil.copy(EXAMPLES / "queries.fa", tmp_path)
    with open(tmp_path / "queries.fa", "a") as file:
        file.writelines(f">none{n}\nWWCHW\n" for n in range(1200))
    sides = (tmp_path / "queries.fa", *SCAN[1:])
    table = hmmhive("search", *sides, "--format", "table").stdout
    first = tsv_rows(hmmhive("search", *sides).stdout)[0]
    assert f" {first['sequence_from']}-{first['sequence_to']}," in table.splitlines()[2]
    assert table.count("no hits") == 1
    assert table.splitlines()[-1] == (
        "1,201 of 1,202 queries have no hits: HBB_HUMAN, none0, none1 and 1,198 more"
    )


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_write_a_large_result_into_its_file(family, searches, tmp_path, threads):
    """From four threads on they map it. Standard output is open for appending, so it gets none."""
    (tmp_path / "log").write_text("before\n")
    words = ["search", *family, "--cpu", threads, "-A", "a.sto", "--out", "a.csv", "--tblout", "-"]
    run(["sh", "-c", '"$@" >> log', "sh", *HMMHIVE, *words], cwd=tmp_path)
    for name, format in {"a.sto": "stockholm", "a.csv": "csv"}.items():
        assert (tmp_path / name).read_bytes() == text_of(searches["family"], format)
    log = (tmp_path / "log").read_text()
    assert log.startswith("before\n#") and log.endswith("# [ok]\n") and "\0" not in log


@pytest.mark.parametrize("more", [[], ["--strict"]], ids=["by the core", "by Python"])
def test_a_file_that_fills_up_under_the_threads_is_named(family, searches, tmp_path, more):
    room, whole = 1_000_000, text_of(searches["family"], "stockholm")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    words = ["search", *family, "--cpu", 5, "-A", "a.sto", *more]
    errors = run([*HMMHIVE, *words], cwd=tmp_path, status=1, **limit).stderr
    assert errors == "hmmhive: a.sto: cannot write it (File too large).\n"
    assert (tmp_path / "a.sto").read_bytes() == whole[:room]

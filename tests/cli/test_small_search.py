"""An ordinary `hmmhive search` is answered before the command is imported, with the same bytes."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hmmhive import append_database, build_database, open_database
from hmmhive.native import core
from support.databases import segments_of
from support.dropin import run_in
from support.programs import hmmhive, run
from support.samples import EXAMPLES, read_fasta, write_fasta

# Each of these starts the product and runs its arguments. The first cannot reach the command.
SHORT = "import sys; sys.modules['click'] = None; from hmmhive.__main__ import main; main()"
LONG = "from hmmhive.cli.main import main; main()"
PROTEINS, QUERIES = EXAMPLES / "proteins.fa", EXAMPLES / "queries.fa"
GLOBINS, DOMAINS = EXAMPLES / "globins.hmm", EXAMPLES / "domains.hmm"


def search(folder, code, *words, **options):
    return run_in(folder, [sys.executable, "-c", code, "search", *words], **options)


@pytest.mark.parametrize(
    "words",
    [
        [GLOBINS, PROTEINS],
        [QUERIES, PROTEINS, "-A", "hits.sto"],
        [QUERIES, PROTEINS, "--tblout", "tbl", "-E", "1e-3", "--popen", "0.03", "--cpu", "0"],
        ["--format", "table", QUERIES, DOMAINS, "--domtblout", "dom"],
        [PROTEINS, "--cut_ga", DOMAINS, "--pfamtblout", "pfam", "--format", "tsv"],
        [DOMAINS, PROTEINS, "-T", "-5", "-Z", "1e6", "--nobias", "--format", "table"],
    ],
)
def test_both_ways_write_the_same(tmp_path, words, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    (tmp_path / "in").symlink_to(EXAMPLES)  # whose own path may need quotes
    words = [f"../in/{word.name}" if isinstance(word, Path) else word for word in words]
    short, long = search(tmp_path / "s", SHORT, *words), search(tmp_path / "l", LONG, *words)
    assert short.text().count("\n") > 5
    assert (short.files(), short.stderr) == (long.files(), long.stderr)


@pytest.mark.parametrize(
    ("queries", "targets", "more", "status", "message"),
    [
        (">a\nMKVLA\n", ">b\nMKVLA\n>b\nMKVLL\n", [], 0, "repeat an earlier name"),
        (">a\n" + "ACGT" * 30 + "\n", ">b\nMKVLA\n", [], 0, "DNA"),
        (">a\nMKVLA\n", ">b\nMK%LA\n>c\nMKVLA\n", [], 3, "line 2"),
        (">a\nMKVLA\n", ">b\nMKVLA\n", ["--cut_ga"], 2, "--cut_ga needs profiles"),
        (">a\nMKVLA\n", ">b\nMKVLA\n", ["-E", "1", "-T", "1"], 2, "cannot be used with"),
        (">a\nMKVLA\n", ">b\nMKVLA\n", ["--tblout", "t.fa"], 2, "t.fa"),
    ],
)
def test_what_deserves_a_word_still_gets_it(tmp_path, queries, targets, more, status, message):
    (tmp_path / "q.fa").write_text(queries)
    (tmp_path / "t.fa").write_text(targets)
    command = [sys.executable, "-m", "hmmhive", "search", "q.fa", "t.fa", *more]
    assert message in run(command, cwd=tmp_path, status=status).stderr
    assert (tmp_path / "t.fa").read_text() == targets


def test_a_wrong_format_is_refused_though_nobody_reads_it():
    script = '"$0" -m hmmhive search "$1" "$2" --format bogus > /dev/null'
    assert "bogus" in run(["sh", "-c", script, sys.executable, GLOBINS, PROTEINS], status=2).stderr


def verified(path):
    """As after its first search. A file that was only just written gets no card."""
    while not core.file_stamp(os.fsencode(path)):
        time.sleep(0.01)
    open_database(path)
    return path


@pytest.mark.parametrize(("queries", "plain"), [(QUERIES, PROTEINS), (PROTEINS, DOMAINS)])
def test_both_ways_write_the_same_from_a_built_database(tmp_path, queries, plain):
    with segments_of(40):
        build_database(plain, built := tmp_path / "built.hive")
    words = [queries, verified(built), "--cpu", "3"]
    short, long = search(tmp_path / "s", SHORT, *words), search(tmp_path / "l", LONG, *words)
    assert short.text() == long.text() and f"\t{PROTEINS.name}\t" in short.text()


def test_threads_share_a_long_file_of_profiles(tmp_path):
    texts = (DOMAINS.read_text().replace("\nNAME  ", f"\nNAME  {n}_") for n in range(6))
    (many := tmp_path / "many.hmm").write_text("\n".join(texts))
    assert many.stat().st_size > 1 << 20
    words = [many, PROTEINS, "--cpu", "3", "--cut_ga"]
    assert (
        search(tmp_path / "s", SHORT, *words).text() == search(tmp_path / "l", LONG, *words).text()
    )
    many.write_text(many.read_text()[:-3])
    assert "closing '//'" in hmmhive("search", *words, status=1).stderr


@pytest.mark.filterwarnings("ignore:.*repeat an earlier name")
def test_each_hit_in_an_appended_database_names_its_file(tmp_path):
    build_database(PROTEINS, built := tmp_path / "built.hive")
    verified(built)
    append_database(built, QUERIES)
    rows = hmmhive("search", GLOBINS, verified(built)).stdout
    assert f"\t{PROTEINS.name}\t" in rows and f"\t{QUERIES.name}\t" in rows


@pytest.mark.filterwarnings("ignore:.*repeat an earlier name")
@pytest.mark.parametrize("change", ["touch", "append", "scribble", "empty"])
def test_a_database_that_changes_between_passes(tmp_path, change):
    """The first pass's rows fill the pipe, so the search waits there."""
    build_database(PROTEINS, built := tmp_path / "built.hive")
    globin = read_fasta(QUERIES)[0][1]
    queries = [(f"q{n}", globin if n < 15 else "WW") for n in range(400)]
    command = [sys.executable, "-c", SHORT, "search", write_fasta(tmp_path / "q.fa", queries)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, verified(built)], **pipes) as process:
        assert os.read(process.stdout.fileno(), 5) == b"query"
        if change == "append":
            append_database(built, QUERIES)
        elif change == "touch":
            os.utime(built, (1, 1))
        else:
            with open(built, "r+b" if change == "scribble" else "wb") as file:
                file.seek(1000)
                file.write(bytes(100))
        errors = process.communicate()[1]
    harmful = change in ("scribble", "empty")
    assert (process.returncode, b"built.hive was overwritten" in errors) == (harmful, harmful)

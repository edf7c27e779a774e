"""A small `hmmhive search` is answered before the command is imported, with the same bytes."""

import sys
from pathlib import Path

import pytest

from support.dropin import run_in
from support.programs import run
from support.samples import EXAMPLES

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

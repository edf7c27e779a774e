"""Whole searches of real data give HMMER's report, tables, alignment and filter counts."""

import sys

import pytest

from hmmhive.native import core
from support.compare import PROGRAMS, assert_same, normalise, table_rows
from support.programs import ROOT, hmmer, hmmhive, run
from support.samples import EXAMPLES


@pytest.mark.parametrize("cpu", [1, 5])
@pytest.mark.parametrize("simd", core.simd_available())
@pytest.mark.parametrize("program", PROGRAMS)
def test_every_instruction_set_and_thread_count(identical, samples, program, simd, cpu):
    theirs = identical(program, *samples.sides(program), cpu=cpu, simd=simd)
    assert len(table_rows(theirs["--domtblout"])) > 50


@pytest.mark.parametrize("program", PROGRAMS)
def test_built_database(identical, samples, program, tmp_path):
    queries, targets = samples.sides(program)
    hmmhive("db", "build", targets, "-o", tmp_path / "targets.hive")
    identical(program, queries, targets, built=tmp_path / "targets.hive")


@pytest.mark.parametrize("program", PROGRAMS)
def test_hit_table_alone_which_skips_the_alignments(identical, samples, program):
    identical(program, *samples.sides(program), flags=["--tblout"])


def test_alignment_as_query_is_searched_as_its_hmmbuild_profile(hmmer_files, tmp_path):
    alignment, proteins = EXAMPLES / "globins.sto", EXAMPLES / "proteins.fa"
    hmmer("hmmbuild", "--cpu", 0, tmp_path / "built.hmm", alignment)
    theirs = table_rows(hmmer_files("hmmsearch", tmp_path / "built.hmm", proteins)["--domtblout"])
    ours = hmmhive("search", alignment, proteins, "--domtblout", "-").stdout
    assert len(theirs) >= 45
    assert table_rows(ours) == theirs


def test_a_slice_of_the_sweep():
    done = run([sys.executable, ROOT / "benchmarks" / "sweep.py", "--size", 0.03], status=None)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": identical") == 12


@pytest.mark.parametrize(
    ("flag", "old", "new"),
    [
        ("-o", "Passed Vit filter:  ", "Passed Vit filter: 1"),
        ("-o", "9 PP\n", "8 PP\n"),
        ("--domtblout", "e-", "e-1"),
        ("-A", "K", "R"),
    ],
)
def test_the_comparison_notices_one_changed_character(hmmer_files, samples, flag, old, new):
    text = normalise(hmmer_files("hmmsearch", *samples.sides("hmmsearch"))[flag])
    with pytest.raises(AssertionError, match="differs"):
        assert_same(text.replace(old, new, 1), text)

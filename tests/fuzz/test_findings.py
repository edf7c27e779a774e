"""What the fuzzers found. Each once crashed, hung or misread, so each runs as a command."""

import sys

import pytest

from hmmhive.native import core
from support.inputs import tsv_rows, written
from support.programs import ROOT, hmmhive, run

SAMPLES = ROOT / "tests" / "database" / "samples"
SEQUENCES, PROFILE = SAMPLES / "sequences.fa", (SAMPLES / "profiles.hmm").read_bytes()


@pytest.mark.parametrize("options", [[], ["--qformat", "phylip"]])
def test_an_alignment_whose_format_pyhmmer_cannot_guess(tmp_path, options):
    path = written(tmp_path / "in", " 2 18\na          no\nb          V-LSPADKTNVKAAWGKV\n")
    assert hmmhive("search", *options, path, SEQUENCES, status=1).stderr.count("\n") == 1


@pytest.mark.parametrize(("format", "meant"), [("a3m", "nk"), ("a2m", "n")])
def test_the_letter_o_among_inserts(tmp_path, format, meant):
    def rows(inserts):
        text = f">a\n{inserts}VHLTPEEKSAVTALWGKV\n>b\nV-LSPADKTNVKAAWGKV\n"
        return tsv_rows(
            hmmhive("search", written(tmp_path / f"in.{format}", text), SEQUENCES).stdout
        )

    assert rows("no") == rows(meant) != []


def test_a_nul_in_a_line_that_the_fast_reader_skips(tmp_path):
    text = PROFILE.replace(b"[3.4", b"[3.\0")
    assert core.profile_to_binary(PROFILE) and not core.profile_to_binary(text)
    done = hmmhive("search", written(tmp_path / "in.hmm", text), SEQUENCES, status=1)
    assert "NUL bytes" in done.stderr


def test_a_matrix_read_from_text(tmp_path):
    letters = core.SYMBOLS[:20]
    rows = (" ".join([a, *("4" if a == b else "-1" for b in letters)]) for a in letters)
    matrix = written(tmp_path / "matrix", "\n".join([" ".join(letters), *rows]))
    assert tsv_rows(hmmhive("search", "--mxfile", matrix, SEQUENCES, SEQUENCES).stdout)


def test_shifted_score_tables_under_a_valid_checksum():
    """A positive transition score kept the Viterbi filter in its loop for ever."""
    campaign = [sys.executable, ROOT / "tests" / "fuzz" / "campaign.py", "database", 681, 1]
    assert run(campaign, timeout=300).stdout.endswith("no findings\n")

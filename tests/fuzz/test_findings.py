"""What the fuzzers found. Each once crashed, hung or misread, so each runs as a command."""

import struct

import pytest

from hmmhive import open_database
from hmmhive.database.container import ContainerWriter
from hmmhive.native import core
from support.inputs import tsv_rows, written
from support.programs import ROOT, hmmhive

SAMPLES = ROOT / "tests" / "database" / "samples"
SEQUENCES, PROFILE = SAMPLES / "sequences.fa", (SAMPLES / "profiles.hmm").read_bytes()


@pytest.mark.parametrize("options", [[], ["--qformat", "phylip"]])
def test_an_alignment_whose_format_pyhmmer_cannot_guess(tmp_path, options):
    path = written(tmp_path / "in", " 2 18\na          no\nb          V-LSPADKTNVKAAWGKV\n")
    assert hmmhive("search", *options, path, SEQUENCES, status=1).stderr.count("\n") == 1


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


def test_nonsense_score_tables_under_a_valid_checksum(tmp_path):
    container = open_database(SAMPLES / "profiles-1.hive")._container
    manifest = dict(container.manifest)
    sections = {name: bytes(container[name]) for name in manifest.pop("sections")}
    tables = sections["tables"]
    sections["tables"] = tables[:200] + struct.pack("<h", 1000) * ((len(tables) - 200) // 2)
    with open(tmp_path / "nonsense.hive", "w+b") as file:
        writer = ContainerWriter(file)
        for name, data in sections.items():
            writer.add(name, [data])
        writer.finish(**manifest)
    done = hmmhive("search", SEQUENCES, tmp_path / "nonsense.hive", status=1, timeout=300)
    assert "damaged" in done.stderr
    assert "Traceback" not in done.stderr

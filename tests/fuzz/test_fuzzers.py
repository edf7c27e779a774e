"""Short, seeded runs of the fuzzers. Each is a process of its own, since a finding is a crash."""

import sys
from pathlib import Path

import pytest

from support.programs import ROOT, run

HERE = Path(__file__).parent


def test_the_fasta_parser_and_index_under_the_sanitizers(tmp_path):
    sources, program = ROOT / "native" / "input", tmp_path / "fuzzer"
    flags = ["-std=c++17", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    files = [HERE / "fasta_fuzzer.cpp", sources / "fasta.cpp", sources / "index.cpp"]
    run(["g++", *flags, "-D_GLIBCXX_ASSERTIONS", "-I", sources, *files, "-o", program])
    assert run([program, 1, 3000]).stdout == "no findings\n"


@pytest.mark.parametrize("target", ["text", "profile", "database", "native"])
def test_damaged_input_is_answered_or_refused(target):
    done = run([sys.executable, HERE / "campaign.py", target, 0, 1500], status=None)
    assert done.stdout.splitlines()[-1:] == ["no findings"], done.stderr[-3000:]
    assert done.returncode == 0

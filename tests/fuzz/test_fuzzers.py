"""Short, seeded runs of the fuzzers. Each is a process of its own, since a finding is a crash."""

import sys
from pathlib import Path

import pytest

from support.compiler import compile_unit
from support.programs import ROOT, run

HERE = Path(__file__).parent
NATIVE = ROOT / "native" / "input"
SOURCES = [NATIVE / "fasta.cpp", NATIVE / "index.cpp", HERE / "fasta_fuzzer.cpp"]
BUILDS = {
    "sanitized": (["g++", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"], []),
    "NEON": (["aarch64-linux-gnu-g++", "-static", "-Wall", "-Wextra", "-Werror"], ["qemu-aarch64"]),
}


@pytest.mark.parametrize("build", BUILDS)
def test_the_fasta_parser_and_index(tmp_path, build):
    """Short pieces take the scalar path, so this also compares the vectors with it."""
    (compiler, emulator), program = BUILDS[build], tmp_path / "fuzzer"
    flags = ["-std=c++17", "-O1", "-D_GLIBCXX_ASSERTIONS", "-I", NATIVE]
    unit = compile_unit(compiler[0], [*compiler[1:], *flags], SOURCES, tmp_path / "fuzzer.o")
    run([*compiler, unit, "-o", program])
    assert run([*emulator, program, 1, 2000]).stdout == "no findings\n"


@pytest.mark.parametrize("target", ["text", "profile", "database", "native"])
def test_damaged_input_is_answered_or_refused(target):
    done = run([sys.executable, HERE / "campaign.py", target, 0, 1500], status=None)
    assert done.stdout.splitlines()[-1:] == ["no findings"], done.stderr[-3000:]
    assert done.returncode == 0

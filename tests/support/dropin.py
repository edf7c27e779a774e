"""Run one command line with HMMER and with hmmhive, and compare everything that they write.

Each runs in a folder of its own with the same relative output paths, so the comparison is
stricter than `compare.normalise`: only times, the working folder and our one line may differ.
"""

import atexit
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from support.compare import assert_same
from support.programs import HMMHIVE, reference_program, run

_VARYING = re.compile(rb"^(# (?:CPU time|Mc/sec|Date|Current dir):|DATE ).*", re.MULTILINE)
_OURS = re.compile(rb"^# Searched by hmmhive .*\n", re.MULTILINE)

NEEDS_PYTHON = 99
ALL_OUTPUTS = {
    "hmmsearch": "-A A --tblout tbl --domtblout dom --pfamtblout pfam",
    "phmmer": "-A A --tblout tbl --domtblout dom --pfamtblout pfam",
    "hmmscan": "--tblout tbl --domtblout dom --pfamtblout pfam",
    "jackhmmer": "-A A --tblout tbl --domtblout dom --chkhmm hmm --chkali ali",
}


@dataclass(frozen=True)
class Outcome:
    folder: Path  # holds the outputs, and standard output as `stdout`
    status: int
    stderr: str

    def text(self, name="stdout"):
        return (self.folder / name).read_text()

    def files(self):
        return {
            path.name: _VARYING.sub(rb"\1", _OURS.sub(b"", path.read_bytes()))
            for path in self.folder.iterdir()
        }


def run_in(folder, command, status=0, **options):
    folder.mkdir(parents=True)
    done = run(command, cwd=folder, status=status, text=False, **options)
    (folder / "stdout").write_bytes(done.stdout)
    return Outcome(folder, done.returncode, done.stderr.decode())


def run_theirs(folder, program, *words, **options):
    """Under its bare name, as a pipeline calls it: the name appears in the tables."""
    executable = reference_program(program)
    return run_in(folder / "theirs", [program, *words], executable=executable, **options)


def run_ours(folder, program, *words, **options):
    """In Python and, where a linked command can, without Python, with equal results."""
    ours = run_in(folder / "ours", [*HMMHIVE, program, *words], **options)
    if quick := run_without_python(folder, program, *words, **options):
        assert (quick.status, quick.stderr) == (ours.status, ours.stderr)
        assert_same_outputs(quick, ours)
    return ours


@cache
def linked_without_python():
    """Linked commands whose Python only exits with NEEDS_PYTHON."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    (folder / "python").write_text(f"#!/bin/sh\nexit {NEEDS_PYTHON}\n")
    (folder / "python").chmod(0o755)
    link = "import sys, hmmhive.cli.main as m; sys.executable = sys.argv.pop(); m.main()"
    run([sys.executable, "-c", link, "link", folder, folder / "python"])
    return folder


def run_without_python(folder, program, *words, **options):
    """None if the call is left to Python, which must then find no file written."""
    if program not in ALL_OUTPUTS:
        return None
    command = [linked_without_python() / program, *words]
    outcome = run_in(folder / "quick", command, **{**options, "status": None})
    if outcome.status != NEEDS_PYTHON:
        return outcome
    assert (outcome.files(), outcome.stderr) == ({"stdout": b""}, "")
    return None


def assert_same_outputs(ours, theirs):
    our_files, their_files = ours.files(), theirs.files()
    assert sorted(our_files) == sorted(their_files)
    for name, text in their_files.items():
        assert_same(our_files[name], text, name)  # for its short diff
        assert our_files[name].splitlines(True) == text.splitlines(True), name


def assert_drops_in(folder, program, *words, **options):
    """Add every output and `--cpu 0` to `words`, run both, and return our outcome."""
    words = ["--cpu", 0, *ALL_OUTPUTS[program].split(), *words]
    ours = run_ours(folder, program, *words, **options)
    assert_same_outputs(ours, run_theirs(folder, program, *words, **options))
    if words[2] == "-A":  # which only Python writes
        del words[2:4]
        if quick := run_without_python(folder / "tables", program, *words, **options):
            assert (quick.status, quick.stderr) == (ours.status, ours.stderr)
            assert_same_outputs(quick, run_theirs(folder / "tables", program, *words, **options))
    return ours


def in_order(program, queries, targets):
    return (targets, queries) if program == "hmmscan" else (queries, targets)

"""Run one command line with HMMER and with hmmhive, and compare everything that they write.

Each runs in a folder of its own with the same relative output paths, so the comparison is
stricter than `compare.normalise`: only times, the working folder and our one line may differ.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from support.compare import assert_same
from support.programs import HMMHIVE, reference_program, run

_VARYING = re.compile(rb"^(# (?:CPU time|Mc/sec|Date|Current dir):|DATE ).*", re.MULTILINE)
_OURS = re.compile(rb"^# Searched by hmmhive .*\n", re.MULTILINE)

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
    return run_in(folder / "ours", [*HMMHIVE, program, *words], **options)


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
    return ours


def in_order(program, queries, targets):
    return (targets, queries) if program == "hmmscan" else (queries, targets)

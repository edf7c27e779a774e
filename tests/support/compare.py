"""Compare our reports, tables and alignments with HMMER's.

Only what differs between two runs of HMMER itself is set aside (times, paths, the
command line, the thread count), with the one comment line that names hmmhive.
"""

import difflib
import os
import re
from itertools import islice
from pathlib import Path

from support.programs import hmmer, hmmhive

PROGRAMS = ("hmmsearch", "phmmer", "hmmscan")
OUTPUTS = ("-o", "--tblout", "--domtblout", "--pfamtblout", "-A")

_COMMENT = r"# (?<![^\n]# )"  # as "^# ", but found many times faster
_DROPPED = re.compile(
    _COMMENT + r"(Searched by hmmhive|number of worker threads:|multithread parallelization:).*\n"
)
_VARYING = re.compile(
    _COMMENT + r"((?:CPU time|Mc/sec|Date|Current dir|Option settings|Query file|Target file"
    r"|query \w+ file|target \w+ database|.* (?:tabular output|hit output|to file|saved to)):).*"
)


def normalise(output):
    """The comparable text of a report, table or alignment, given as text, bytes or a path."""
    if isinstance(output, Path):
        output = output.read_bytes()
    if isinstance(output, bytes):
        output = output.decode(errors="backslashreplace")
    return _VARYING.sub(r"# \1", _DROPPED.sub("", output))


def assert_same(ours, theirs, what="output"):
    """Fail with the start of a diff. pytest's own diff takes minutes on a long report."""
    ours, theirs = normalise(ours), normalise(theirs)
    if ours == theirs:
        return
    ours, theirs = ours.split("\n"), theirs.split("\n")
    pairs = enumerate(zip([*ours, None], [*theirs, None], strict=False))
    first = next(number for number, (a, b) in pairs if a != b)
    near = slice(max(0, first - 3), first + 200)
    diff = difflib.unified_diff(theirs[near], ours[near], "HMMER", "hmmhive", lineterm="")
    shown = "\n".join(islice(diff, 40))
    raise AssertionError(f"{what} differs from line {first + 1}:\n{shown}")


def table_rows(output):
    """The fields of each row of a table, without its comments."""
    lines = normalise(output).splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def output_files(folder, program, flags=OUTPUTS):
    """A path in `folder` for each output flag that `program` has."""
    folder.mkdir(parents=True, exist_ok=True)
    lacking = {"hmmscan": "-A", "jackhmmer": "--pfamtblout"}.get(program)
    return {flag: folder / flag.lstrip("-") for flag in flags if flag != lacking}


def as_arguments(files):
    return [word for pair in files.items() for word in pair]


def run_hmmer(program, queries, targets, options, folder, flags=OUTPUTS):
    """Run the real program on one thread, and return its output files by flag."""
    files = output_files(folder, program, flags)
    sides = (targets, queries) if program == "hmmscan" else (queries, targets)
    hmmer(program, "--cpu", 0, *as_arguments(files), *options, *sides)
    return files


def run_search(program, queries, targets, options, folder, flags=OUTPUTS, **run_options):
    """Run `hmmhive search` in place of `program`, and return its output files by flag."""
    files = output_files(folder, program, flags)
    arguments = as_arguments({"-o": os.devnull, **files})
    hmmhive("search", *arguments, *options, queries, targets, **run_options)
    return files


def assert_same_files(ours, theirs):
    """Every one of our files equals HMMER's for the same flag."""
    assert ours
    for flag, path in ours.items():
        assert_same(path, theirs[flag], flag)

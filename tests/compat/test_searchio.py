"""Biopython's SearchIO makes the same objects of our output as of HMMER's."""

import pytest
from Bio import SearchIO

from support.dropin import ALL_OUTPUTS, run_ours, run_theirs

# The table of domains is read by a program's own parser; jackhmmer's is phmmer's.
DOMAIN_PARSERS = {"hmmsearch": "hmmsearch", "hmmscan": "hmmscan"}


def plain(value):
    """Every attribute of a SearchIO object, its children and its sequences."""
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if type(value).__name__ == "Seq":
        return str(value)
    if type(value).__module__.startswith("Bio.") and not callable(value):
        return plain(vars(value))
    return None if callable(value) else value


@pytest.mark.parametrize("program", ALL_OUTPUTS)
def test_same_objects(program, samples, tmp_path):
    queries, targets = samples.sides(program)
    files = (targets, queries) if program == "hmmscan" else (queries, targets)
    # SearchIO reads a report as one round for each query, so it can follow only one.
    rounds = ["-N", 1] if program == "jackhmmer" else []
    words = [*rounds, "--cpu", 0, *ALL_OUTPUTS[program].split(), *files]
    ours, theirs = run_ours(tmp_path, program, *words), run_theirs(tmp_path, program, *words)
    domains = f"{DOMAIN_PARSERS.get(program, 'phmmer')}3-domtab"
    for name, format in (("stdout", "hmmer3-text"), ("tbl", "hmmer3-tab"), ("dom", domains)):
        expected = list(SearchIO.parse(theirs.folder / name, format))
        assert sum(len(result.hsps) for result in expected) > 50
        assert plain(list(SearchIO.parse(ours.folder / name, format))) == plain(expected)

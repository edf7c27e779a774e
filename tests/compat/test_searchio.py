"""Biopython's SearchIO makes the same objects of our output as of HMMER's."""

import pytest
from Bio import SearchIO

from support.dropin import ALL_OUTPUTS, in_order, run_ours, run_theirs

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


def parsed(path, format):
    results = list(SearchIO.parse(path, format))
    assert sum(len(result.hsps) for result in results) > 30
    return plain(results)


@pytest.mark.parametrize("program", ALL_OUTPUTS)
def test_same_objects(program, samples, tmp_path):
    words = ["--cpu", 0, *ALL_OUTPUTS[program].split(), *in_order(program, *samples.sides(program))]
    ours, theirs = run_ours(tmp_path, program, *words), run_theirs(tmp_path, program, *words)
    formats = {"tbl": "hmmer3-tab", "dom": f"{DOMAIN_PARSERS.get(program, 'phmmer')}3-domtab"}
    if program == "jackhmmer":  # SearchIO cannot read the marks of jackhmmer's own report
        with pytest.raises(ValueError, match="'\\+'"):
            parsed(theirs.folder / "stdout", "hmmer3-text")
    else:
        formats["stdout"] = "hmmer3-text"
    for name, format in formats.items():
        assert parsed(ours.folder / name, format) == parsed(theirs.folder / name, format)

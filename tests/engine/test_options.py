"""Each search option has the effect that it has in HMMER."""

import pytest

from hmmhive.engine.options import MATRICES, OPTIONS
from support.compare import PROGRAMS, table_rows
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta

COMMON = [
    "-E 1e-20 --domE 1e-4 --incE 1e-30 --incdomE 1e-25",
    "-T 40 --domT 22.5 --incT 90 --incdomT 70",
    "-E 1000 --domT -3 --incT 15 --incdomE 5 --F3 0.02",
    "--F1 0.2 --F2 0.05 --F3 0.003",
    "--F1 1e-8 --F2 1e-14 --F3 1e-28",
    "--nobias --seed 7",
    "--nonull2 -Z 4500000 --domZ 12345",
]
FOR_PROFILES = ["--cut_ga", "--cut_nc", "--cut_tc"]
FOR_SEQUENCES = [
    "--popen 0.1 --pextend 0.7",
    "--popen 0",  # impossible transitions
    "--pextend 0",
    "--popen 0.3 --pextend 0.999 --F1 0.3 --F2 0.1 --F3 0.05",  # nearly free ones
    "--EmL 77 --EmN 51 --EvL 130 --EvN 33 --EfL 61 --EfN 150 --Eft 0.1",
]
CASES = [
    *((program, options) for program in PROGRAMS for options in COMMON),
    *((program, options) for program in ("hmmsearch", "hmmscan") for options in FOR_PROFILES),
    *(("phmmer", options) for options in FOR_SEQUENCES),
]


@pytest.fixture(scope="module")
def few_proteins(samples, tmp_path_factory):
    """Every 8th sample protein and the 4 queries."""
    records = dict(read_fasta(samples.proteins)[::8] + read_fasta(samples.queries))
    return write_fasta(tmp_path_factory.mktemp("few") / "few.fa", records.items())


def test_every_option_is_tried_here():
    tried = {word for _, options in CASES for word in options.split()}
    untried = {option.flag for option in OPTIONS.values()} - tried
    # These have tests of their own; HMMER lacks the last four.
    own = {"--cut-fallback", "--per-source", "--taxa", "--exclude-taxa"}
    assert untried == {"--max", "--mx", "--mxfile", *own}


@pytest.mark.parametrize(("program", "options"), CASES)
def test_options(identical, hmmer_files, samples, program, options):
    theirs = identical(program, *samples.sides(program), options)
    default = hmmer_files(program, *samples.sides(program))
    assert table_rows(default["--domtblout"]) != table_rows(theirs["--domtblout"]) != []


@pytest.mark.parametrize("program", PROGRAMS)
def test_max(identical, samples, few_proteins, program):
    sides = [few_proteins if side == samples.proteins else side for side in samples.sides(program)]
    theirs = identical(program, *sides, "--max")
    assert theirs["-o"].read_text().count("  (1); expected") >= 16


@pytest.mark.parametrize("matrix", MATRICES)
def test_built_in_matrix(identical, samples, few_proteins, matrix):
    identical("phmmer", samples.queries, few_proteins, f"--mx {matrix}")


def test_matrix_file(identical, hmmer_files, samples, few_proteins, tmp_path):
    letters = "ARNDCQEGHILKMFPSTWYV"
    groups = ["ILMV", "FWY", "KR", "DE", "ST"]

    def score(a, b):
        return 6 if a == b else 2 if any({a, b} <= set(group) for group in groups) else -2

    rows = [f"{a} " + " ".join(f"{score(a, b):2d}" for b in letters) for a in letters]
    matrix = tmp_path / "groups.mat"
    matrix.write_text("\n".join(["# by chemical group", "   " + "  ".join(letters), *rows, ""]))
    theirs = identical("phmmer", samples.queries, few_proteins, f"--mxfile {matrix}")
    default = hmmer_files("phmmer", samples.queries, few_proteins)
    assert table_rows(theirs["--tblout"]) != table_rows(default["--tblout"])


@pytest.mark.parametrize("options", ["--acc --noali", "--notextw", "--textw 150"])
def test_report_layout(identical, samples, few_proteins, options):
    identical("hmmsearch", samples.profiles, few_proteins, options)


def test_seed_zero_calibrates_differently_each_time():
    def evalues():
        sides = (EXAMPLES / "queries.fa", EXAMPLES / "proteins.fa")
        table = hmmhive("search", *sides, "--seed", 0, "--tblout", "-").stdout
        return [row[4] for row in table_rows(table)]

    first = evalues()
    assert len(first) > 45
    assert any(evalues() != first for _ in range(3))

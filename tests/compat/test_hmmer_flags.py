"""Every flag of HMMER's four programs gives HMMER's bytes, or its refusal."""

import re

import pytest

from hmmhive.cli.compat.hmmer_flags import flags_of
from support.dropin import assert_drops_in, assert_same_outputs, run_ours, run_theirs
from support.programs import hmmer, hmmhive
from support.samples import read_fasta, write_fasta

PROGRAMS = ("hmmsearch", "phmmer", "hmmscan", "jackhmmer")

EVALUES = "-E 1e-3 --domE 0.5 --incE 1e-8 --incdomE 1e-6 -Z 45638612 --domZ 500 --textw 150 --acc"
SCORES = "-T 12.5 --domT -2 --incT 30 --incdomT 21 --notextw --noali --nonull2 --seed 7"
FILTERS = "--F1 0.1 --F2 0.01 --F3 1e-3 --nobias -o report"
SCORING = "--popen 0.03 --pextend 0.3 --mx PAM70 --qformat fasta --tformat FASTA --nonull2"
CALIBRATION = "--EmL 150 --EmN 160 --EvL 170 --EvN 180 --EfL 90 --EfN 190 --Eft 0.05"
# Defaults as HMMER spells them and otherwise, a prefix, a joined value and an attached one.
SPELLINGS = "-E10 --domE=10.0 --F2 0.001 --F3 1e-5 --textw 120 --seed 42 --noa --"

LINES = [
    *((program, line) for program in PROGRAMS for line in ("", EVALUES, SCORES, FILTERS)),
    *((program, f"{SCORING} {CALIBRATION}") for program in ("phmmer", "jackhmmer")),
    ("hmmsearch", SPELLINGS),
    ("hmmsearch", "--cut_ga --tformat fasta"),
    ("hmmsearch", "--cut_nc"),
    ("hmmsearch", "--cut_tc --max"),
    ("hmmscan", "--cut_ga --qformat fasta"),
    ("hmmscan", "--cut_nc"),
    ("hmmscan", "--cut_tc --max"),
    ("phmmer", "--max"),
    ("jackhmmer", "-N 1 --max --wpb --eent"),
    ("jackhmmer", "-N 2 --wgsc --eclust --eid 0.7 --plaplace --fragthresh 0.9"),
    ("jackhmmer", "-N 2 --wblosum --wid 0.5 --enone --pnone"),
    ("jackhmmer", "-N 2 --wnone --eset 2.5 --incE 0.001 --incdomE 0.01"),
    ("jackhmmer", "-N 2 --eentexp --ere 0.8 --esigma 30"),
]


@pytest.mark.parametrize(("program", "line"), LINES)
def test_outputs_are_hmmers(program, line, small, tmp_path):
    ours = assert_drops_in(tmp_path, program, *line.split(), *small[program])
    assert ours.stderr == ""
    assert len([row for row in ours.text("dom").splitlines() if not row.startswith("#")]) > 3


@pytest.mark.parametrize("program", ["phmmer", "jackhmmer"])
def test_matrix_from_a_file(program, small, tmp_path):
    from Bio.Align import substitution_matrices

    matrix = tmp_path / "matrix"
    matrix.write_text(format(substitution_matrices.load("BLOSUM45"), "%3.0f"))
    assert_drops_in(tmp_path, program, "--mxfile", matrix, *small[program])


@pytest.mark.parametrize("program", ["hmmsearch", "phmmer"])
def test_a_run_of_the_targets(program, small, tmp_path):
    from pyhmmer import easel

    queries, source = small[program]
    records = read_fasta(source)
    targets = write_fasta(tmp_path / "targets.fa", records)
    with easel.SSIWriter(tmp_path / "index") as index:
        file = index.add_file(str(targets), easel.SequenceFile._FORMATS["fasta"])
        for found in re.finditer(r"^>(\S+)", targets.read_text(), re.MULTILINE):
            index.add_key(found[1], file, found.start())
    start = records[10][0].split()[0]
    words = ["--restrictdb_stkey", start, "--restrictdb_n", 40, "--ssifile", tmp_path / "index"]
    ours = assert_drops_in(tmp_path, program, *words, queries, targets)
    assert re.search(r"Target sequences: +40 ", ours.text())


@pytest.mark.parametrize("program", ["hmmsearch", "hmmscan"])
@pytest.mark.parametrize(("words", "threads"), [([], None), (["--cpu", 2], None), ([], "1")])
def test_header_names_the_threads_as_hmmer_does(program, words, threads, small, tmp_path):
    words = [*words, "--seed", 0, "-T", 9999, "--tblout", "tbl", *small[program]]
    env = {"HMMER_NCPU": threads} if threads else {}
    ours = run_ours(tmp_path, program, *words, env=env)
    assert_same_outputs(ours, run_theirs(tmp_path, program, *words, env=env))


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_shows_hmmers_version_and_every_flag(program):
    ours, theirs = hmmhive(program, "-h").stdout, hmmer(program, "-h").stdout
    assert ours.splitlines()[:4] == theirs.splitlines()[:4]
    assert re.search("^Usage: .*", theirs, re.MULTILINE)[0] in ours
    flags, defaults = r"^  (-\S+)", r"^  (-\S+) <.*\[(\S+)\]$"
    assert set(re.findall(flags, theirs, re.M)) <= set(re.findall(flags, ours, re.M))
    assert set(re.findall(defaults, theirs, re.M)) <= set(re.findall(defaults, ours, re.M))


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_cases_above_use_every_flag(program):
    used = {word for name, line in LINES if name == program for word in line.split()}
    elsewhere = "-h -A --tblout --domtblout --pfamtblout --chkhmm --chkali --mxfile --cpu"
    ours = {"--strict", "--cut-fallback", "--seq_limit"}
    documented = {name for name, flag in flags_of(program).items() if flag.help}
    assert documented - used - set(elsewhere.split()) - ours == set()


@pytest.mark.parametrize(
    ("program", "line", "named"),
    [
        ("hmmsearch", "--evalue 1", "--evalue"),
        ("hmmsearch", "-E 0", "-E"),
        ("hmmsearch", "-E 10 -T 5", "-T"),
        ("hmmsearch", "-E 1 -E 2", "twice"),
        ("hmmsearch", "--dom 1", "--domE"),
        ("hmmsearch", "--textw 80", "120"),
        ("hmmsearch", "--textw 130 --notextw", "--notextw"),
        ("hmmsearch", "--cut_ga -E 1", "--cut_ga"),
        ("hmmsearch", "--popen 0.1", "--popen"),
        ("hmmsearch", "--cpu -1", "--cpu"),
        ("hmmsearch", "--tformat excel", "excel"),
        ("hmmsearch", "--restrictdb_n 0", "--restrictdb_n"),
        ("hmmsearch", "--tblout absent/hits", "absent/hits"),
        ("hmmsearch", "--mpi", "--mpi needs MPI"),
        ("hmmsearch", "third.fa", "2 files"),
        ("hmmscan", "-A hits", "-A"),
        ("hmmscan", "--stall", "--stall needs MPI"),
        ("phmmer", "--mx BLOSUM63", "BLOSUM63"),
        ("jackhmmer", "-N 0", "-N"),
        ("jackhmmer", "--cut_ga", "--cut_ga"),
        ("jackhmmer", "--hand", "--hand"),
        ("jackhmmer", "--wgiven", "--wgiven"),
        ("jackhmmer", "--wgsc --wnone", "--wnone"),
        ("jackhmmer", "--eset 3 --enone", "--enone"),
        ("jackhmmer", "--wid 0.5", "--wblosum"),
        ("jackhmmer", "--pfamtblout hits", "--pfamtblout"),
        ("jackhmmer", "--chkhmm absent/round", "absent/round-1.hmm"),
    ],
)
def test_a_mistake_exits_with_1_as_in_hmmer(program, line, named, small, tmp_path):
    words = [*line.split(), *small[program]]
    run_theirs(tmp_path, program, *words, status=1)
    [message] = run_ours(tmp_path, program, *words, status=1).stderr.splitlines()
    assert named in message


def test_options_after_the_files_are_explained(small, tmp_path):
    words = [*small["hmmsearch"], "-E", "1"]
    theirs = run_theirs(tmp_path, "hmmsearch", *words, status=1)
    ours = run_ours(tmp_path, "hmmsearch", *words, status=1)
    assert "-E go before" in ours.stderr
    assert ours.text().splitlines()[0] in theirs.text().splitlines()

"""Every byte value in every role: HMMER's answer where it has one, and else no silent change.

HMMER stops at the first record that it refuses. So its reader, in this process, sorts the cases,
and the real programs then take all that it accepted at once.
"""

import io
import random
import re
from functools import cache

import pytest
from pyhmmer import easel

from hmmhive import InputError
from hmmhive.engine.queries import parse_queries
from hmmhive.formats.alignments import LIBRARY_ERRORS, amino
from hmmhive.formats.labels import label_of
from support.compare import assert_same_files, run_hmmer, run_search, table_rows
from support.dropin import assert_drops_in, assert_same_outputs, run_ours, run_theirs
from support.inputs import AMINO_ACIDS, Heard, written
from support.programs import hmmer
from support.samples import EXAMPLES, read_fasta, write_fasta

AMINO = amino()
PROTEIN = "".join(random.Random(11).choices(AMINO_ACIDS, k=48)).encode()
ROLES = ["name", "name's start", "description", "residue", "extra residue", "line", "header's line"]
FORMATS = ["fasta", "afa", "a2m", "stockholm"]


def record(format, role=None, byte=0):
    """For Stockholm, a whole alignment."""

    def at(place, otherwise=b""):
        return bytes([byte]) if role == place else otherwise

    cut = random.Random(f"{role} {byte}").randrange(1, 23)
    name = b"%bs%d%bx" % (
        at("name's start"),
        (role and 256 * ROLES.index(role) + byte) or 9999,
        at("name"),
    )
    about = b"one%btwo" % at("description")
    residue = at("residue", PROTEIN[cut : cut + 1]) + at("extra residue")
    first, second = PROTEIN[:cut] + residue + PROTEIN[cut + 1 : 24], PROTEIN[24:]
    if format != "stockholm":
        return b"%b>%b %b\n%b\n%b%b\n" % (
            at("header's line"),
            name,
            about,
            first,
            at("line"),
            second,
        )
    lines = [
        at("header's line") + b"#=GS %b DE %b" % (name, about),
        b"%b %b\n" % (name, first),
        at("line") + b"%b %b" % (name, second),
    ]
    return b"# STOCKHOLM 1.0\n#=GF ID %b\n#=GF DE %b\n%b\n//\n" % (name, about, b"\n".join(lines))


def alone(format, role=None, byte=0):
    return record(format) + record(format, role, byte) + record(format)


def easel_reads(text, format):
    try:
        if format == "fasta":
            with easel.SequenceFile(io.BytesIO(text), format, digital=True, alphabet=AMINO) as file:
                return [(label_of(row), bytes(row.sequence)) for row in file]
        with easel.MSAFile(io.BytesIO(text), format, digital=True, alphabet=AMINO) as file:
            return [(label_of(row), bytes(row.sequence)) for msa in file for row in msa.sequences]
    except LIBRARY_ERRORS:
        return None


def is_exception(format, role, byte):
    """Those that docs/input.md lists."""
    if byte == ord("\r"):
        return format != "fasta"
    if byte == 0:
        among_residues = role in ("residue", "extra residue", "line", "header's line")
        return (format in ("afa", "a2m") and among_residues) or (format, role) == (
            "fasta",
            "name's start",
        )
    return (format, byte) == ("a2m", ord("o"))  # after which Easel reads unset memory


@cache
def sorted_cases(format):
    """Those that HMMER reads, and the rest."""
    read, rest = [], []
    for case in ((role, byte) for role in ROLES for byte in range(256)):
        accepted = not is_exception(format, *case) and easel_reads(alone(format, *case), format)
        (read if accepted else rest).append(case)
    assert len(read) > 700 and len(rest) > 700
    return read, rest


def all_that_hmmer_reads(format, folder, but=()):
    cases = [case for case in sorted_cases(format)[0] if case not in but]
    text = b"".join(record(format) + record(format, *case) for case in cases)
    return written(folder / "cases", text), len(cases)


def same_outputs(folder, program, *words):
    """The number of hits, bar one whose name starts with #, once all outputs are found equal."""
    words = ["--cpu", 0, "--tblout", "tbl", "--domtblout", "dom", *words]
    ours = run_ours(folder, program, *words)
    assert_same_outputs(ours, run_theirs(folder, program, *words))
    return len(re.findall(rb"(?m)^[^#]", (ours.folder / "tbl").read_bytes()))


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    hmmer("hmmbuild", "--amino", folder / "p.hmm", written(folder / "p.afa", b">p\n%b\n" % PROTEIN))
    hmmer("hmmpress", folder / "p.hmm")
    return folder / "p.hmm"


@pytest.mark.parametrize("format", FORMATS)
def test_targets(format, profile, tmp_path):
    cases, count = all_that_hmmer_reads(format, tmp_path)
    assert same_outputs(tmp_path, "hmmsearch", "--tformat", format, profile, cases) >= 2 * count - 1


@pytest.mark.parametrize("format", FORMATS)
def test_queries(format, profile, tmp_path):
    cases, count = all_that_hmmer_reads(format, tmp_path)
    assert same_outputs(tmp_path, "hmmscan", "--qformat", format, profile, cases) >= 2 * count - 1


def test_marks_keep_their_place_in_a_sequence_query(tmp_path):
    text = b"".join(record("fasta", "extra residue", byte) for byte in b"._~*")
    path = written(tmp_path / "marks.fa", text + b">stops\nMKV.LE.PQW%b.\n" % PROTEIN)
    assert same_outputs(tmp_path, "phmmer", path, path) == 25


@pytest.mark.parametrize("program", ["phmmer", "jackhmmer"])
def test_final_stops_written_as_dots(program, tmp_path):
    records = [(name, f"{letters}.") for name, letters in read_fasta(EXAMPLES / "proteins.fa")]
    queries = [(name, f"{letters}.") for name, letters in read_fasta(EXAMPLES / "queries.fa")]
    files = write_fasta(tmp_path / "q.fa", queries[:1]), write_fasta(tmp_path / "t.fa", records)
    assert table_rows(assert_drops_in(tmp_path, program, *files).folder / "tbl")


@pytest.mark.parametrize("program", ["phmmer", "jackhmmer"])
def test_hits_with_a_dot_inside_can_be_aligned_where_hmmer_aborts(program, tmp_path):
    text = b">whole\n%b\n>stop\n%b.%b\n" % (PROTEIN, PROTEIN[:24], PROTEIN[24:])
    path = written(tmp_path / "in.fa", text)
    assert run_theirs(tmp_path, program, "-A", "A", path, path, status=None).status
    aligned = run_ours(tmp_path, program, "-A", "A", path, path).text("A")
    assert aligned.count("//") == 2 and re.search(r"(?m)^stop/1-49 +\w{24}[xX]\w{24}$", aligned)


@pytest.mark.parametrize("format", ["afa", "a2m"])
def test_an_alignment_as_the_query(format, tmp_path):
    cases, _ = all_that_hmmer_reads(format, tmp_path, [("residue", ord("~"))])  # hmmbuild refuses
    built, targets = tmp_path / "built.hmm", written(tmp_path / "p.fa", record("fasta"))
    hmmer("hmmbuild", "--amino", "--informat", format, built, cases)
    theirs = run_hmmer("hmmsearch", built, targets, [], tmp_path / "a", ["--domtblout"])
    options = ["--qformat", format]
    assert_same_files(
        run_search("hmmsearch", cases, targets, options, tmp_path / "b", ["--domtblout"]), theirs
    )
    assert table_rows(theirs["--domtblout"])


def test_stockholm_as_the_query(tmp_path):
    """A sample, since each case is a profile to calibrate."""
    read = sorted_cases("stockholm")[0]
    chosen = [*random.Random(1).sample(read, 12), *(("residue", byte) for byte in b"._*-\0")]
    chosen += [(role, byte) for role in ("name", "description") for byte in b"#\xe9\x01"]
    cases = written(tmp_path / "cases", b"".join(record("stockholm", *case) for case in chosen))
    built, targets = tmp_path / "built.hmm", written(tmp_path / "p.fa", record("fasta"))
    hmmer("hmmbuild", "--amino", built, cases, text=False)
    words = ["--cpu", 0, "--domtblout", "dom"]
    theirs = run_theirs(tmp_path, "hmmsearch", *words, built, targets).folder / "dom"
    ours = run_ours(tmp_path, "hmmsearch", *words, cases, targets).folder / "dom"
    rows = [re.findall(rb"(?m)^[^#].*", table.read_bytes()) for table in (ours, theirs)]
    assert rows[0] == rows[1] and len(rows[0]) == len(chosen)


@pytest.mark.parametrize("format", FORMATS)
def test_what_hmmer_refuses_is_named_unless_its_meaning_is_certain(format):
    """Letters keep their meaning, even in a row of the wrong length."""
    for role, byte in sorted_cases(format)[1]:
        text, heard = alone(format, role, byte), Heard(strict=True)
        try:
            found = list(parse_queries(text, heard, format=format, as_sequences=True))
        except InputError as error:
            assert re.match(r"query, (alignment at )?line \d+: ", str(error)), (role, byte)
            continue
        lines = re.split(rb"[\r\n]", re.sub(rb">[^\r\n]*", b"", text))
        if format == "stockholm":
            lines = [b"".join(line.split()[1:]) for line in lines if b"#" not in line[:2]]
        kept = b"".join(line for line in lines if not line.startswith(b";")).upper()
        letters = re.sub(rb"[^A-Z*]", b"", kept).replace(b"O", b"" if format == "a2m" else b"O")
        assert "".join(query.sequence for query in found) == letters.decode(), (role, byte)
        assert len(found) == 3 + (
            (byte == ord(">") and "residue" in role) or (role, byte) == ("line", ord(">"))
        ), (role, byte)
        character = bytes([byte])
        if role in ("residue", "extra residue") and not character.isalpha():
            gap = character in b"-._~" and (
                format != "fasta" or "dropped" in "".join(heard.messages)
            )
            assert gap or character in b"*> \t\r\n\v\f\xa0", (role, byte)


@pytest.mark.parametrize("format", FORMATS)
def test_the_real_program_refuses_what_its_reader_does_here(format, profile, tmp_path):
    refused = [case for case in sorted_cases(format)[1] if not is_exception(format, *case)]
    for case in random.Random(2).sample(refused, 8):
        path = written(tmp_path / "case", alone(format, *case))
        assert hmmer(
            "hmmsearch", "--tformat", format, profile, path, status=None, text=False
        ).returncode

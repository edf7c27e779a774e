"""Alignments as queries give the profile that hmmbuild would."""

import io
import re

import pytest
from pyhmmer import easel

from hmmhive import InputError
from hmmhive.engine.queries import as_queries
from support.compare import assert_same_files, run_hmmer, run_search
from support.inputs import Heard, as_query_list, as_targets, written
from support.programs import HMMHIVE, hmmer, run
from support.samples import EXAMPLES


def globins(format):
    with easel.MSAFile(EXAMPLES / "globins.sto") as file:
        msa = file.read()
    text = io.BytesIO()
    msa.write(text, format)
    return text.getvalue().decode()


def model(text):
    """A profile's parameters, without its dates and checksum."""
    return text[text.index("STATS") :]


def profile_of(path, notices=None, **options):
    (query,) = as_queries(path, notices or Heard(), **options)
    text = io.BytesIO()
    query.to_pyhmmer().write(text)
    return model(text.getvalue().decode("latin-1"))


def hmmbuild(path, format):
    built = path.with_suffix(".hmm")
    hmmer("hmmbuild", "--amino", "--informat", format, built, path)
    return built


@pytest.mark.parametrize("format", ["stockholm", "clustal", "afa", "a2m"])
@pytest.mark.parametrize("saved", ["clean", "on Windows"])
def test_each_format_is_known_by_content(tmp_path, format, saved):
    path = written(tmp_path / "family.txt", globins(format))
    expected = model(hmmbuild(path, format).read_text())
    if saved == "on Windows":
        written(path, "\ufeff" + globins(format).rstrip().replace("\n", "\r\n"))
    assert profile_of(path) == expected


@pytest.mark.parametrize("format", ["phylip", "phylips", "selex", "psiblast", "pfam"])
def test_other_formats_are_read_named_or_not(tmp_path, format):
    path = written(tmp_path / "family.txt", globins(format))
    assert profile_of(path, format=format) == model(hmmbuild(path, format).read_text())
    hmmer("hmmbuild", "--amino", tmp_path / "guessed.hmm", path)
    assert profile_of(path) == model((tmp_path / "guessed.hmm").read_text())


@pytest.mark.parametrize("edit", ["#=GF DE\n", "#=GF DE  \n#=GF AU\n", "#=GF ID caf\xe9\n"])
def test_odd_annotation_changes_no_profile(tmp_path, edit):
    text = globins("stockholm").replace("\n", f"\n{edit}", 1).replace("//", " // end")
    path = written(
        tmp_path / "in.sto", f"# a comment\n{text}".replace(" // end", "  //").encode("latin-1")
    )
    assert profile_of(path) == profile_of(EXAMPLES / "globins.sto")


STOCKHOLM = "# STOCKHOLM 1.0\na MKV\n{}\n//\n"


@pytest.mark.parametrize(
    ("name", "text", "format", "message"),
    [
        ("a.sto", STOCKHOLM.format("") + STOCKHOLM.format("b MKVL"), None, "line 7: .*number of"),
        ("a.sto", STOCKHOLM.format("b Mé"), None, "line 3: 'é' is neither"),
        ("a.sto", STOCKHOLM.format("a MKV"), None, "line 3: .*duplicate"),
        ("a.sto", STOCKHOLM.format("") + "junk", None, "line 5: 'junk' starts no alignment"),
        ("a.sto", "# STOCKHOLM 1.0\na ---\n//\n", None, "line 1: .*mostly gaps"),
        ("a.sto", STOCKHOLM.format(""), "fasta", "is an alignment, but .* given as fasta"),
        ("a.sto", ">a\nMKV\n", "stockholm", "is FASTA, but .* given as stockholm"),
        ("a.aln", "CLUSTAL W alignment\n\na MKV\nb MKVL\n  ***\n", None, "line 4: "),
        ("a.aln", "CLUSTAL\xa0W\xa0alignment\n\na MKV\n  ***\n", None, "line 1: .*no-break space"),
        ("a.phy", "2 3\nalpha     MKV\nbeta      MK!\n", None, "line 3: '!' is neither"),
        ("a.txt", "09 1\n\nalpha M\n", None, "line 1: PHYLIP starts with"),
        ("a.slx", "0\x000\nalpha M\n", None, "line 1: PHYLIP starts with"),
        ("a.slx", "a MKV\nb MKV\n#=SS .\0\n", None, "line 3: .*damaged"),
        ("a.afa", ">a\nMKV\n>a\nMKV\n>a\nMKVL\n", None, "line 5: row a has 4 columns"),
        ("a.afa", ">a\nMKV\n>b\nM05\n", None, "line 4: '0' is not"),
        ("a.a3m", ">a\nMKV\n>b\nMKvv\n", None, "line 3: row b has 2 match columns"),
        ("a.txt", "Not Found\n", None, "starts with 'Not Found'"),
    ],
)
def test_an_error_names_its_line_and_cause(tmp_path, name, text, format, message):
    with pytest.raises(InputError, match=message):
        profile_of(written(tmp_path / name, text), format=format)


@pytest.mark.parametrize("name", ["in.a3m", "in.txt"])
def test_every_annotation_row_and_separator_of_an_a3m(tmp_path, name):
    rows = ">a\nMKV-LE\n>b\nMKVaaALE\n"
    notes = "".join(f">{name}\nCCHHHC\n" for name in ["sa_pred", "ss_cons", "aa_pred", "ss_new"])
    path, heard = written(tmp_path / name, (notes + rows).replace(">", "\0>")[1:] + "\0"), Heard()
    assert profile_of(path, heard) == profile_of(written(tmp_path / "clean.a3m", rows))
    assert sum("ss_new is left out" in message for message in heard.messages) == 1
    assert as_targets(path) == [("a", "", "", "MKVLE"), ("b", "", "", "MKVAAALE")]


def test_a_small_a3m_that_would_expand_hugely_is_refused(tmp_path):
    path = written(tmp_path / "in.a3m", f">long\nM{'k' * 100_000}V\n" + ">s\nMV\n" * 20_000)
    with pytest.raises(InputError, match="over 1 GB"):
        profile_of(path)


def test_the_search_equals_hmmbuild_and_hmmsearch(tmp_path):
    path = written(tmp_path / "family.afa", globins("afa"))
    tables, targets = ["--tblout", "--domtblout"], EXAMPLES / "proteins.fa"
    theirs = run_hmmer("hmmsearch", hmmbuild(path, "afa"), targets, [], tmp_path / "a", tables)
    assert_same_files(run_search("hmmsearch", path, targets, [], tmp_path / "b", tables), theirs)


def test_a3m_from_hhsuite_and_colabfold(tmp_path):
    a3m = globins("a2m")
    assert re.search("(?m)^[^>].*[a-z]", a3m), "the sample must have inserts"
    expected = profile_of(written(tmp_path / "plain.a3m", a3m))
    annotated = f"#146\t1\n>ss_pred\nCCHHH\n>ss_conf\n98765\n{a3m}\0"
    assert profile_of(written(tmp_path / "annotated.txt", annotated)) == expected
    assert len(as_query_list(written(tmp_path / "rows.a3m", annotated), as_sequences=True)) == 4


@pytest.mark.parametrize(
    ("name", "rows", "format", "kinds", "warning"),
    [
        ("in.fa", ["MKV-LE", "MKVALE"], None, ["profile"], "searched as one profile"),
        ("in.fa", ["MKV-LE", "MKVaaALE"], None, ["profile"], "format as a3m"),
        ("in.fa", ["MKVWLE", "MKVALE"], None, ["sequence"] * 2, None),
        ("in.fa", ["MKV-LE", "MKVALEE"], None, ["sequence"] * 2, "dropped 1 gap"),
        ("in.fa", ["MKVWL.", "MKVAL."], None, ["sequence"] * 2, None),
        ("in.fa", ["MKV-LE"], None, ["sequence"], "dropped 1 gap"),
        ("in.fa", ["MKV-LE", "MKVALE"], "fasta", ["sequence"] * 2, "dropped 1 gap"),
        ("in.fa", ["MKVWLE", "MKVALE"], "AFA", ["profile"], None),
        ("in.afa", ["MKVWLE", "MKVALE"], None, ["profile"], None),
        ("in.afa", ["MKVWLE", "MKVALE"], "fasta", ["sequence"] * 2, None),
    ],
)
def test_the_rule_for_aligned_fasta(tmp_path, name, rows, format, kinds, warning):
    path = written(tmp_path / name, "".join(f">s{i}\n{row}\n" for i, row in enumerate(rows)))
    heard = Heard()
    assert [query.kind for query in as_queries(path, heard, format)] == kinds
    assert [warning in message for message in heard.messages] == [True] * bool(warning)


@pytest.mark.parametrize("layout", [">a\n{0}\n>b\n{0}\n", "# STOCKHOLM 1.0\na {0}\nb {0}\n//\n"])
@pytest.mark.parametrize("row", ["ATGGCTAGCTTAGGC" * 4, "AUGGCUAGC-UUAGGC" * 2])
def test_an_alignment_of_nucleotides_warns(tmp_path, layout, row):
    heard = Heard()
    profile_of(written(tmp_path / "gene.afa", layout.format(row)), heard)
    assert ["gene looks like DNA" in message for message in heard.messages] == [True]


def test_ragged_rows_called_an_alignment_are_refused(tmp_path):
    with pytest.raises(InputError, match="give the format as fasta"):
        profile_of(written(tmp_path / "in.afa", ">a\nMKV\n>b\nMKVLE\n"))


def test_several_stockholm_alignments_and_a_truncated_one(tmp_path):
    named = [globins("stockholm").replace("\n", f"\n#=GF ID {name}\n", 1) for name in "ab"]
    path = written(tmp_path / "two.sto", "".join(named))
    assert [query[0] for query in as_query_list(path)] == ["a", "b"]
    with pytest.raises(InputError, match="truncated"):
        as_query_list(written(path, "".join(named)[:-200]))


@pytest.mark.parametrize("format", ["stockholm", "clustal", "afa"])
def test_rows_can_be_taken_as_sequences(tmp_path, format):
    with easel.SequenceFile(EXAMPLES / "globins.sto") as file:
        expected = [(s.name, "", "", s.sequence.upper()) for s in file]
    path = written(tmp_path / "family", globins(format).replace("..", "-."))
    assert as_query_list(path, as_sequences=True) == expected
    assert as_targets(path, expect="sequences") == expected


def test_an_error_has_its_cause_in_a_child_of_process_1(tmp_path):
    """As under systemd, or in a container."""
    (tmp_path / "a.sto").write_text("# STOCKHOLM 1.0\na MKV\na MKV\n//\n")
    first = ["unshare", "--map-root-user", "--pid", "--fork", "sh", "-c", '"$@"; exit $?', "sh"]
    command = [*first, *HMMHIVE, "search", tmp_path / "a.sto", EXAMPLES / "proteins.fa"]
    assert "duplicate" in run(command, status=1).stderr

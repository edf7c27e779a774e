"""Profile files: every version, damaged ones, and pressed ones."""

import io
import os
import re
import shutil

import pytest
from pyhmmer import plan7

from hmmhive import InputError, open_database
from hmmhive.formats.profiles import NucleotideProfileError, open_profiles, to_binary
from hmmhive.native import core
from support.compare import assert_same_files, run_hmmer, run_search, table_rows
from support.inputs import Heard, as_query_list, written
from support.programs import DATA, hmmer
from support.samples import EXAMPLES

DOMAINS = (EXAMPLES / "domains.hmm").read_text()
GLOBINS = (EXAMPLES / "globins.hmm").read_text()
NAMES = ["fn3", "Pkinase", "RRM_1"]


def texts(path):
    def text(hmm):
        file = io.BytesIO()
        hmm.write(file)
        return file.getvalue()

    return [text(hmm) for hmm in open_profiles(path, Heard())]


def query_names(path, notices=None):
    return [query[0] for query in as_query_list(path, notices)]


def names(path, notices=None):
    return [hmm.name for hmm in open_database(path, notices=notices or Heard())]


@pytest.mark.parametrize(
    "content",
    [
        DOMAINS.replace("\n", "\r\n"),
        DOMAINS.replace("\n", "\r"),
        DOMAINS.replace("HMMER3", "\ufeffHMMER3"),
        DOMAINS.replace("//\n", "//"),
        "\n# my families\n" + DOMAINS.replace("//\n", "//\n\n") + "# the end\n",
    ],
    ids=["CRLF", "CR", "byte-order marks", "no final newlines", "comments and blank lines"],
)
def test_same_as_the_clean_file(tmp_path, content):
    assert texts(written(tmp_path / "in.hmm", content)) == texts(EXAMPLES / "domains.hmm")


def test_versions_mixed_in_one_file_give_hmmers_answers(tmp_path):
    sources = [EXAMPLES / "globins.hmm", EXAMPLES / "domains.hmm", EXAMPLES / "globins.hmm"]
    conversions = [["-2"], ["--outfmt", "3/b"], ["-a"]]
    targets, flags, expected, mixed = EXAMPLES / "proteins.fa", ["--domtblout"], [], ""
    for source, conversion in zip(sources, conversions, strict=True):
        part = written(tmp_path / "part.hmm", hmmer("hmmconvert", *conversion, source).stdout)
        mixed += part.read_text()
        expected += table_rows(run_hmmer("hmmsearch", part, targets, [], tmp_path, flags)[flags[0]])
    assert re.findall(r"(?m)^HMMER(\S+)", mixed) == ["2.0", "3/b", "3/b", "3/b", "3/f"]
    path = written(tmp_path / "mixed.hmm", mixed)
    ours = run_search("hmmsearch", path, targets, [], tmp_path / "ours", flags)
    assert table_rows(ours[flags[0]]) == expected


@pytest.mark.parametrize("version", "abcdef")
def test_each_binary_version(tmp_path, version):
    conversion = ("hmmconvert", "-b", "--outfmt", f"3/{version}", EXAMPLES / "domains.hmm")
    assert names(written(tmp_path / "in.h3m", hmmer(*conversion, text=False).stdout)) == NAMES


@pytest.mark.parametrize("version", "bcdef")
def test_the_fast_reader_equals_libhmmer_bit_for_bit(tmp_path, version):
    def binary(data):
        with plan7.HMMFile(io.BytesIO(data)) as file:
            return to_binary(file.read())

    commands = GLOBINS.replace("NSEQ", "COM   [1] hmmbuild a  b\nCOM   [2] other\nMAXL  9\nNSEQ")
    path = written(tmp_path / "in.hmm", (DATA / "pf20.hmm").read_text() + DOMAINS + commands)
    converted = hmmer("hmmconvert", "--outfmt", f"3/{version}", path, text=False).stdout
    profiles = [text + b"\n//\n" for text in converted.split(b"\n//\n")[:-1]]
    assert len(profiles) == 24
    for text in profiles:
        assert binary(core.profile_to_binary(text)) == binary(text)


def test_a_latin1_description(tmp_path):
    path = written(tmp_path / "in.hmm", DOMAINS.replace("DESC  ", "DESC  é ").encode("latin-1"))
    assert as_query_list(path)[0][2].startswith("\\xe9 Fibronectin")
    assert names(path) == NAMES


def test_repeated_names_are_kept_with_a_warning(tmp_path):
    path, as_database, as_queries = written(tmp_path / "in.hmm", DOMAINS * 2), Heard(), Heard()
    assert names(path, as_database) == NAMES * 2
    assert [query[0] for query in as_query_list(path, as_queries)] == NAMES * 2
    assert "3 profiles repeat an earlier name" in as_database.messages[0]
    assert "fn3 is repeated" in as_queries.messages[0]


@pytest.mark.parametrize("keep", [10, 500, 30_000, -3, -2])
@pytest.mark.parametrize("then", ["", "\n" + GLOBINS], ids=["at the end", "in the middle"])
def test_a_truncated_file_is_refused(tmp_path, keep, then):
    with pytest.raises(InputError, match=r"in\.hmm, profile at line \d+"):
        names(written(tmp_path / "in.hmm", DOMAINS[:keep] + then))


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"ALPH .*\n", "", "ALPH"),
        (r"(ALPH .*\n)", r"GA 1 1\n\1", "ALPH"),
        (r"LENG .*", "LENG -5", "LENG"),
        (r"LENG .*", "LENG 2000000000", "LENG"),
        (r"LENG .*", "LENG 99999", "LENG"),
        (r"LENG .*", "LENG 20", "not a valid profile"),
        (r"STATS .*\n", "", "no E-value parameters"),
        (r"(?<=\d)\.(?=\d{5})", ",", "decimal commas"),
    ],
)
def test_headers_that_would_crash_or_mislead_libhmmer(tmp_path, pattern, replacement, cause):
    with pytest.raises(InputError, match=cause):
        as_query_list(written(tmp_path / "in.hmm", re.sub(pattern, replacement, GLOBINS)))


def test_a_nucleotide_profile_has_its_own_error(tmp_path):
    alignment = written(tmp_path / "dna.afa", ">a\nACGTTGCAAC\n>b\nACGTAGCAAC\n")
    hmmer("hmmbuild", "--dna", tmp_path / "dna.hmm", alignment)
    with pytest.raises(NucleotideProfileError):
        names(tmp_path / "dna.hmm")
    (hmm,) = open_profiles(tmp_path / "dna.hmm", Heard(), any_alphabet=True)
    assert hmm.alphabet.is_dna()


@pytest.fixture
def pressed(tmp_path):
    path = tmp_path / "db.hmm"
    shutil.copy(EXAMPLES / "domains.hmm", path)
    hmmer("hmmpress", path)
    return path


def part(path, letter):
    return path.with_name(f"{path.name}.h3{letter}")


def test_a_fresh_pressed_database_reads_in_silence(pressed):
    heard = Heard()
    assert names(pressed, heard) == names(part(pressed, "m"), heard) == NAMES
    assert heard.messages == []


def test_only_the_pressed_files(pressed, tmp_path):
    pressed.unlink()
    sides = ("hmmscan", EXAMPLES / "queries.fa", pressed, [])
    assert_same_files(run_search(*sides, tmp_path / "ours"), run_hmmer(*sides, tmp_path / "theirs"))
    assert [query[0] for query in as_query_list(pressed)] == NAMES
    pressed.touch()
    assert names(pressed) == NAMES


@pytest.mark.parametrize("read", [names, texts, as_query_list])
def test_pressed_profiles_cut_anywhere_are_refused(pressed, read):
    pressed.unlink()
    whole = part(pressed, "m").read_bytes()
    second = whole.index(whole[:4], 4)
    for keep in (0, 2, 100, second, second + 2, second + 5000, len(whole) - 1):
        written(part(pressed, "m"), whole[:keep])
        with pytest.raises(InputError, match=r"db\.hmm\.h3m"):
            read(pressed)


@pytest.mark.parametrize("letter", "mi")
def test_a_missing_pressed_file_is_named(pressed, letter):
    pressed.unlink()
    part(pressed, letter).unlink()
    with pytest.raises(InputError, match=rf"db\.hmm\.h3{letter}: is missing"):
        names(pressed)


def test_truncated_pressed_files_cannot_affect_their_source(pressed):
    for letter in "mfpi":
        os.truncate(part(pressed, letter), 20)
    assert names(pressed) == NAMES


@pytest.mark.parametrize(
    ("content", "seconds_newer", "expected", "warning"),
    [
        (DOMAINS.replace("fn3", "new"), 60, ["new", *NAMES[1:]], "newer than its pressed files"),
        (DOMAINS, 60, NAMES, None),
        (GLOBINS, -60, ["globins4"], "its pressed files hold 3"),
        (DOMAINS.replace("fn3", "new"), -60, ["new", *NAMES[1:]], None),
    ],
    ids=["edited", "only copied", "replaced by an older file", "edited and backdated"],
)
@pytest.mark.parametrize("read", [names, query_names])
def test_stale_pressed_files_never_answer(pressed, read, content, seconds_newer, expected, warning):
    time = part(pressed, "m").stat().st_mtime + seconds_newer
    os.utime(written(pressed, content), (time, time))
    heard = Heard()
    assert read(pressed, heard) == expected
    assert [warning in message for message in heard.messages] == [True] * bool(warning)

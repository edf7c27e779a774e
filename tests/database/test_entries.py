"""Folders and built databases as inputs; finding, fetching and exporting entries."""

import gzip
import io

import pytest
from pyhmmer import easel

from hmmhive import DatabaseError, build_database, open_database
from hmmhive.database import access, built
from hmmhive.database.build import database_of
from support.damage import flip_inside
from support.databases import answers, segments_of
from support.inputs import Heard, as_targets, random_fasta, written
from support.programs import hmmer, hmmhive
from support.samples import EXAMPLES

GLOBINS, PROTEINS = EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa"
NAMED = """\
>sp|P69905|HBA_HUMAN Hemoglobin
MVLS
>WP_000001.2 first
MKV
>twice one
MKW
>P69905 a name comes before an accession
MKY
>twice two
MKF
"""


@pytest.fixture
def named(tmp_path):
    with segments_of(2):
        plain = written(tmp_path / "named.fa", NAMED)
        return build_database(plain, tmp_path / "named.hive", notices=Heard())


def test_names_accessions_and_slices(named):
    found = {"HBA_HUMAN": [0], "WP_000001": [1], "twice": [2, 4], "P69905": [3], "sp": [], "": []}
    assert {name: named.positions_of(name) for name in found} == found
    assert named["twice"].sequence == "MKW" and "twice" in named and "never" not in named
    assert named[1:5:3] == [named[1], named[-1]] and named[0] in named
    with pytest.raises(KeyError):
        named["never"]
    for position in (5, -6):
        with pytest.raises(IndexError):
            named[position]


def test_fetching_sequences(named, tmp_path):
    expected = ">twice one\nMKW\n>twice two\nMKF\n>WP_000001.2 first\nMKV\n"
    assert hmmhive("db", "fetch", named.path, "twice", "WP_000001").stdout == expected
    names = written(
        tmp_path / "names", '# best\r\n"twice"\t3\r\n\r\n>WP_000001.2 x\r\n'.encode("utf-16")
    )
    assert hmmhive("db", "fetch", tmp_path / "named.fa", "-f", names).stdout == expected
    done = hmmhive("db", "fetch", named.path, "-f", "-", input="twice\nnever\nWP_000001", status=1)
    assert done.stdout == expected and "no name or accession never." in done.stderr


def test_profiles_come_out_as_hmmfetch_and_hmmconvert_write_them(samples, tmp_path):
    def body(text):
        return [line for line in text.splitlines() if not line.startswith("HMMER3")]

    path = build_database(samples.profiles, tmp_path / "p.hive").path
    expected = hmmer("hmmfetch", samples.profiles, "RRM_1").stdout
    assert body(hmmhive("db", "fetch", path, "PF00076").stdout) == body(expected)
    assert body(hmmhive("db", "export", path).stdout) == body(samples.profiles.read_text())
    assert "holds profiles" in hmmhive("db", "export", path, "--format", "fasta", status=1).stderr


def test_exported_fasta_is_as_easel_writes_it(samples, tmp_path):
    with segments_of(100):
        path = build_database(samples.proteins, tmp_path / "p.hive").path
    expected = io.BytesIO()
    with easel.SequenceFile(samples.proteins, digital=True) as file:
        for sequence in file:
            sequence.write(expected)
    assert hmmhive("db", "export", path).stdout == expected.getvalue().decode()


def test_hmmpgmds_file_does_not_depend_on_segments(tmp_path):
    inputs, texts = [PROTEINS, written(tmp_path / "again.fa", PROTEINS.read_text())], set()
    for size in (7, 1000):
        with segments_of(size):
            path = build_database(inputs, tmp_path / "set.hive", notices=Heard()).path
        done = hmmhive("db", "export", "--format", "hmmpgmd", path, "--id-map", tmp_path / "map")
        texts.add((done.stdout.partition("\n")[2], (tmp_path / "map").read_text()))
    assert len(texts) == 1


def test_a_folder_keeps_the_source_of_each_sequence(tmp_path):
    (folder := tmp_path / "genomes").mkdir()
    written(folder / "b.faa.gz", gzip.compress(b">p1\nMKW\n>p2\nMKY\n"))
    written(folder / "a.faa", ">p1\nMKV\n")
    written(folder / "c.faa", "")
    build_database(written(tmp_path / "d.fa", ">p1\nMKF\n"), folder / "d.hive")
    heard = Heard()
    made = build_database(folder, tmp_path / "all.hive", notices=heard)
    again = build_database(made.path, tmp_path / "again.hive", notices=heard)
    for database in (open_database(folder, notices=heard), made, again):
        assert [p.sequence for p in database] == ["MKV", "MKW", "MKY", "MKF"]
        sources = access.sources(database)
        assert list(map(sources.of, range(4))) == ["a.faa", "b.faa.gz", "b.faa.gz", "d.hive"]
        assert (access.sources(database).starts, database.member_sizes) == ((0, 1, 3, 3), [4])
        assert sources.several and database.checksum == made.checksum


def test_built_inputs_merge_as_their_plain_files_do(samples, tmp_path):
    for plain in ([PROTEINS, samples.proteins], [GLOBINS, samples.profiles]):
        parts = [build_database(path, tmp_path / f"{i}.hive").path for i, path in enumerate(plain)]
        merged, direct = (
            build_database(inputs, tmp_path / "m.hive", notices=Heard())
            for inputs in (parts, plain)
        )
        assert merged.checksum == direct.checksum


def test_a_database_of_objects():
    database = database_of([{"a": "MKV", "b": "MKW"}, PROTEINS], Heard())
    assert list(map(tuple, database)) == [
        ("a", "", "", "MKV"),
        ("b", "", "", "MKW"),
        *as_targets(PROTEINS),
    ]


def test_a_big_database_opens_unread_and_its_damage_is_found_when_used(tmp_path, monkeypatch):
    monkeypatch.setattr(built, "QUICK_BYTES", 0)
    plain, path = (
        written(tmp_path / "p.fa", random_fasta(30) + ">last words\nMKV\n"),
        tmp_path / "p.hive",
    )
    with segments_of(10):
        build_database(plain, path)
    assert answers(GLOBINS, path) == answers(GLOBINS, plain)  # from now on it counts as verified
    flip_inside(path, b"last\0\0words")
    database = open_database(path)
    assert database["p3"].name == "p3"
    for use in (lambda: answers(GLOBINS, database), lambda: database[-1], lambda: database["last"]):
        with pytest.raises(DatabaseError, match="labels section fails"):
            use()
    done = hmmhive("db", "export", path, status=1)
    assert (done.stdout, "labels section fails" in done.stderr) == ("", True)


@pytest.mark.parametrize("words", [["export"], ["fetch", "MYG_HORSE"]])
def test_an_output_is_compressed_as_its_name_asks(tmp_path, words):
    command = ["db", words[0], PROTEINS, *words[1:]]
    hmmhive(*command, "-o", path := tmp_path / "out.fa.gz")
    assert gzip.decompress(path.read_bytes()).decode() == hmmhive(*command).stdout

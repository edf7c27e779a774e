"""hmmpgmd's sequence files, in and out."""

import re
import time
from pathlib import Path

import pytest

from hmmhive import InputError, build_database, open_database
from hmmhive.engine.compare import Engine
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.search import stream
from support.compare import run_hmmer, table_rows
from support.inputs import Heard, as_targets, written
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta

SAMPLES = Path(__file__).parent / "samples"
THREE = """\
#12 4 3 3 10 1 20 2 30 Mon Jan  1 00:00:00 2024
>1 101 {"id": "café", "n":  1}
MKV
>2 1
MKW
>x 111 two words
MKV
>4 000
MKY
"""


def export(*arguments, **options):
    return hmmhive("db", "export", "--format", "hmmpgmd", *arguments, **options)


def without_date(text):
    first, rest = text.split("\n", 1)
    assert time.strptime(first[-24:])
    return f"{first[:-25]}\n{rest}"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_loads_as_it_is(tmp_path, line_end):
    heard = Heard()
    database = open_database(written(tmp_path / "db", THREE.replace("\n", line_end)), notices=heard)
    assert database.member_sizes == [10, 20, 30]
    assert [p.description for p in database] == ['{"id": "café", "n":  1}', "", "two words", ""]
    positions, members = (database._segments[0][s].cast("I") for s in ("positions", "members"))
    assert dict(zip(positions, members, strict=True)) == {0: 5, 1: 1, 2: 7, 3: 0}
    assert heard.messages == []


def test_it_can_join_a_set(tmp_path):
    inputs = [written(tmp_path / "a.fa", ">a\nMKF\n"), written(tmp_path / "db", THREE)]
    built = build_database(inputs, tmp_path / "set.hive")
    assert built.member_sizes == [1, 10, 20, 30]
    assert list(built._segments[0]["members"].cast("I")) == [1, 10, 14, 2, 0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (">4 000\nMKY\n", "", "promises 4 sequences, but it holds 3"),
        ("MKY\n", "M", "promises 12 residues, but it holds 10"),
        (">2 1", ">2 0", "promises 3 members of database 1"),
        (">2 1", ">2 1001", "is not a 0 or 1 for each of 3"),
        (">2 1", ">2 kinase", "is not a 0 or 1"),
        ("#12 4 3", "#12 4 33", "1 to 32 databases"),
        (" 2 30 Mon", " Mon", "two counts for each"),
        ("MKW", "M?W", "line 5"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        as_targets(written(tmp_path / "db", THREE.replace(old, new)))


def test_export_equals_esl_reformat(tmp_path):
    """The samples were written by `esl-reformat --id_map sequences.map hmmpgmd sequences.fa`."""
    expected = without_date((SAMPLES / "sequences.hmmpgmd").read_text())
    ours = export("--id-map", tmp_path / "map", SAMPLES / "sequences.fa").stdout
    assert without_date(ours) == expected
    assert (tmp_path / "map").read_bytes() == (SAMPLES / "sequences.map").read_bytes()
    export("--id-map", tmp_path / "map", "-o", tmp_path / "out", SAMPLES / "sequences-1.hive")
    assert without_date((tmp_path / "out").read_text()) == expected.upper() != expected
    assert (tmp_path / "map").read_bytes() == (SAMPLES / "sequences.map").read_bytes()


def test_several_inputs_export_as_one_set(tmp_path):
    a = written(tmp_path / "a.fa", ">a one\nMKV\n>b\nMKW\n")
    b = written(tmp_path / "b.fa", ">c\nMKW\n>d\nMKY\n>e five\nMKY\n")
    ours = export("--id-map", tmp_path / "map", a, b).stdout
    assert without_date(ours) == "#9 3 2 2 2 2 3\n>1 10\nMKV\n>2 11\nMKW\n>3 01\nMKY\n"
    assert (tmp_path / "map").read_text() == "3\n1 a one\n2 b \n2 c \n3 d \n3 e five\n"


def test_a_member_answers_as_phmmer_does_on_its_own_file(tmp_path):
    proteins = read_fasta(EXAMPLES / "proteins.fa")
    members = [write_fasta(tmp_path / f"{n}.fa", proteins[::n]) for n in (2, 3)]
    name, residues = read_fasta(EXAMPLES / "queries.fa")[0]
    query_file = write_fasta(tmp_path / "query.fa", [(name, residues)])
    export("-o", tmp_path / "set", "--id-map", tmp_path / "map", *members)
    names = dict(re.findall(r"(?m)^(\d+) (\S+)", (tmp_path / "map").read_text()))
    built = build_database(members, tmp_path / "hive", notices=Heard())
    for number, member in enumerate(members, 1):
        table = run_hmmer("phmmer", query_file, member, [], tmp_path, ["--tblout"])["--tblout"]
        expected = {(row[0], row[4], row[5]) for row in table_rows(table)}
        assert len(expected) > 5
        for database in (open_database(tmp_path / "set"), built):
            with Engine(1) as engine:
                query = Query.from_sequence("q", residues)
                (result,) = stream(engine, [query], database, Request(member=number))
            found = {
                (names.get(h.name, h.name), f"{h.evalue:.2g}", f"{h.score:.1f}") for h in result
            }
            assert found == expected


def test_export_refuses_profiles_and_overwriting(tmp_path):
    assert "not a plain file of sequences" in export(EXAMPLES / "globins.hmm", status=1).stderr
    assert "holds profiles" in export(SAMPLES / "profiles-1.hive", status=1).stderr
    path = written(tmp_path / "a.fa", ">a\nMKV\n")
    assert "would overwrite" in export("--id-map", path, path, status=2).stderr
    assert path.read_text() == ">a\nMKV\n"

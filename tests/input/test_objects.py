"""Queries and databases given as Python objects."""

import gzip
import io
import shutil
import tempfile
from urllib.parse import unquote

import pandas
import pyhmmer
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import hmmhive
from support.inputs import Heard, as_query_list, written
from support.samples import EXAMPLES

PATH = EXAMPLES / "queries.fa"


def test_biopythons_records():
    expected = as_query_list(PATH)
    with open(PATH) as file:
        records = list(SeqIO.parse(file, "fasta"))
    assert as_query_list(records) == as_query_list(SeqIO.to_dict(records)) == expected
    assert as_query_list(records[0]) == expected[:1]
    assert as_query_list(SeqRecord(Seq("MKV"), "a")) == [("a", "", "", "MKV")]
    assert as_query_list(Seq("MKV")) == [("query", "", "", "MKV")]


def test_a_dict_of_sequences():
    heard = Heard()
    found = as_query_list({"a": "MKV", "bad": "M?", 7: Seq("MW")}, heard)
    assert found == [("a", "", "", "MKV"), ("7", "", "", "MW")]
    assert heard.skipped == 1 and "bad" in heard.messages[0]
    with pytest.raises(TypeError, match="query a: a PosixPath is not a sequence"):
        as_query_list({"a": PATH})


@pytest.mark.parametrize("mode", ["rt", "rb"])
def test_open_files(tmp_path, mode):
    packed = written(tmp_path / "q.fa.gz", gzip.compress(PATH.read_bytes()))
    with open(PATH, mode) as plain, gzip.open(packed, mode) as unpacked:
        assert as_query_list(plain) == as_query_list(unpacked) == as_query_list(PATH)
        assert not plain.closed


def test_a_search_takes_them():
    def hits(queries):
        results = hmmhive.search(queries, EXAMPLES / "proteins.fa")
        return [[(hit.name, hit.score) for hit in result] for result in results]

    with tempfile.NamedTemporaryFile() as file:
        file.write(PATH.read_bytes())
        file.seek(0)
        assert hits(file) == hits(io.StringIO(PATH.read_text())) == hits(PATH) != []


def test_a_database_may_be_any_of_them():
    def hits(database, queries=EXAMPLES / "domains.hmm"):
        results = hmmhive.search(queries, database, cpu=1)
        return [[(hit.name, hit.position, hit.evalue) for hit in result] for result in results]

    path = EXAMPLES / "proteins.fa"
    with open(path) as file:
        records = list(SeqIO.parse(file, "fasta"))
    expected = hits(path)
    assert all(expected)
    with open(path) as file, pyhmmer.easel.SequenceFile(path, digital=True) as digital:
        by_name = {record.id: str(record.seq) for record in records}
        for database in (records, by_name, path.read_text(), file, digital, iter(records)):
            assert hits(database) == expected
        for database in (hmmhive.open_database(by_name), by_name.items()):
            assert hits(database) == expected
    with pyhmmer.plan7.HMMFile(EXAMPLES / "domains.hmm") as profiles:
        assert hits(list(profiles), PATH) == hits(EXAMPLES / "domains.hmm", PATH)
    rounds = [list(hmmhive.iterate(records[0], each, 2, cpu=1)) for each in (path, records)]
    assert len({tuple(hit.evalue for hit in each[-1].result) for each in rounds}) == 1


def test_pairs_of_name_and_sequence():
    frame = pandas.DataFrame({"name": ["a b c", "d"], "sequence": ["MKV", "mw"]})
    found = as_query_list(zip(frame["name"], frame["sequence"], strict=True))
    assert found == [("a", "", "b c", "MKV"), ("d", "", "", "MW")]
    assert as_query_list([(str(PATH), str(PATH))]) == as_query_list(PATH) * 2
    with pytest.raises(TypeError, match="zip"):
        as_query_list(frame)
    with pytest.raises(hmmhive.InputError, match='"peptide": "MKVLE"'):
        as_query_list("MKVLE")


def test_listed_files_of_one_name_stay_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = []
    for genome in "ab":
        (tmp_path / genome).mkdir()
        paths.append(shutil.copy(EXAMPLES / f"genomes/{genome}.faa", f"{genome}/protein.faa"))
    for sides in [(paths, EXAMPLES / "domains.hmm"), (EXAMPLES / "domains.hmm", paths)]:
        hmmhive.search(*sides, cut_ga=True, cpu=1).write("d.gff3")
        names = set(map(unquote, (tmp_path / "d.gff3").read_text().split()))
        assert {f"{path}:contig1_2" for path in paths} <= names

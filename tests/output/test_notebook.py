"""Results in Python: by name, as tables, and on display."""

import io
import pickle
import sys
import weakref
from collections.abc import Generator
from dataclasses import replace

import pandas
import pytest
from pyarrow import parquet

import hmmhive
from support.programs import run
from support.samples import EXAMPLES, read_fasta, write_fasta


def test_a_name_or_accession_is_in_its_result():
    result = max(hmmhive.search(EXAMPLES / "queries.fa", EXAMPLES / "domains.hmm"), key=len)
    hit = result[0]
    assert hit.accession and hit.name in result and hit.accession in result and hit in result
    assert not any(item in result for item in (hit.name[:-1], "", None, 0))


@pytest.fixture
def new():
    return hmmhive.search(EXAMPLES / "queries.fa", EXAMPLES / "domains.hmm", cpu=1)


def test_results_and_hits_by_name_and_slice(searches):
    results = searches["hmmsearch"]
    third = results[3]
    assert results[third.query.name] is results[third.query.accession] is third
    assert [third[hit.name].position for hit in third] == [hit.position for hit in third]
    assert list(results[1:3]) == [results[1], results[2]]
    assert set(results[1:][1:3].to_arrow()["query_position"].to_pylist()) == {3, 4}
    assert list(pickle.loads(pickle.dumps(results))) == list(results)
    for container in (results, third):
        with pytest.raises(KeyError, match="absent"):
            container["absent"]


def test_a_loop_streams_and_what_it_read_is_never_silently_missing(new):
    assert isinstance(new, Generator) and iter(new) is new and new
    with pytest.raises(TypeError, match="collect"):
        len(new)
    first = weakref.ref(next(new))
    next(new)
    assert first() is None
    with pytest.raises(hmmhive.HmmhiveError, match="not kept"):
        new.to_pandas()
    new.close()
    assert list(new) == []


def test_kept_results_serve_again_and_again(new, tmp_path):
    new.write(tmp_path / "hits.csv.gz", columns="query,target,sequence_to")
    frame = new.to_pandas(["query", "target", "sequence_to"])
    assert frame.equals(pandas.read_csv(tmp_path / "hits.csv.gz"))
    assert len(list(new)) == len(list(new)) == len(new) > 1


def test_writing_can_stream(new):
    new.write(file := io.BytesIO(), "jsonl", keep=False)
    assert file.getvalue().count(b"\n") == len(read_fasta(EXAMPLES / "queries.fa"))
    assert repr(new) == "<Results, read as a stream>"


@pytest.mark.parametrize("search", ["hmmscan", "family", "nothing"])
def test_every_frame_holds_the_parquet_files_rows(searches, search, tmp_path):
    results = searches.get(search, hmmhive.Results([]))
    results.write(tmp_path / "hits.parquet")
    table = parquet.read_table(tmp_path / "hits.parquet")
    assert results.to_arrow().equals(table)
    assert results.to_polars().to_dicts() == table.to_pylist()
    frame = results.to_pandas()
    assert list(frame) == table.column_names
    assert frame.astype(object).where(frame.notna(), None).to_dict("records") == table.to_pylist()


def test_tables_need_no_pyarrow_and_name_the_library_that_is_missing(tmp_path):
    script = """
import sys
sys.modules["pyarrow"] = sys.modules["polars"] = None
import hmmhive
results = hmmhive.search(*sys.argv[1:], cut_ga=True)
results.write("hits.parquet")
print(results.to_arrow().num_rows, len(results.to_pandas()))
results.to_polars()
"""
    sides = (EXAMPLES / "queries.fa", EXAMPLES / "domains.hmm")
    done = run([sys.executable, "-c", script, *sides], cwd=tmp_path, status=1)
    assert done.stdout.split() == [str(parquet.read_table(tmp_path / "hits.parquet").num_rows)] * 2
    assert done.stderr.endswith("to_polars() needs polars: pip install polars\n")


def test_a_failed_query_is_shown_and_never_left_out_of_a_table(searches, tmp_path):
    whole = searches["phmmer"]
    results = hmmhive.Results([whole[0], replace(whole[1], error="query q: too long")])
    assert "query q: too long" in str(results) and "1 failed" in results._repr_html_()
    for call in (results.to_arrow, lambda: results.write(tmp_path / "hits.tsv")):
        with pytest.raises(hmmhive.QueryError):
            call()
    assert not list(tmp_path.iterdir())


def test_displays_are_short_and_keep_text_as_text(searches, tmp_path):
    hbb = read_fasta(EXAMPLES / "queries.fa")[0][1]
    [result] = hmmhive.search(
        {"<i>": hbb}, write_fasta(tmp_path / "t.fa", [("<script>", hbb)]), cpu=1
    )
    for shown in (result, result[0]):
        assert "&lt;script&gt;" in shown._repr_html_() and "<script>" not in shown._repr_html_()
    family = searches["family"][0]
    assert len(str(family).splitlines()) == 12 and f"{len(family):,} hits" in str(family)
    assert family[0].name in str(family) and family._repr_html_().count("<tr>") == 11
    assert len(str(searches["hmmscan"]).splitlines()) < 150


def test_a_round_shows_its_news_and_hits():
    *_, last = hmmhive.iterate(EXAMPLES / "globins.hmm", EXAMPLES / "genomes", cpu=1)
    news = f"Round {last.number}: 0 gained, 0 lost, converged"
    assert str(last) == f"{news}\n{last.result}"
    assert last._repr_html_() == f"<p>{news}</p>{last.result._repr_html_()}"


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(hmmhive.InputWarning, match="not an amino acid") as heard:
        hmmhive.search({"typo": "MK?V"}, EXAMPLES / "queries.fa", cpu=1).collect()
    assert [each.filename for each in heard] == [__file__]


def test_displays_tell_the_proteins_of_a_folder_apart():
    sides = (EXAMPLES / "genomes", EXAMPLES / "domains.hmm")
    for pair in (sides, sides[::-1]):
        assert "a.faa:contig1_2 " in str(hmmhive.search(*pair, cut_ga=True, cpu=1))


def test_an_alignment_prints_with_its_coordinates(searches):
    a = searches["family"][0][0].best_domain.alignment
    for title, ends in {
        "profile": (a.profile_from, a.profile_line, a.profile_to),
        "sequence": (a.sequence_from, a.sequence_line, a.sequence_to),
    }.items():
        rows = [line.split() for line in str(a).splitlines() if line.startswith(title)]
        assert len(rows) > 1
        assert (int(rows[0][1]), "".join(row[2] for row in rows), int(rows[-1][3])) == ends

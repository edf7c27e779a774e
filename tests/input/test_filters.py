"""The filters, judged by plain twins that work on the real HMMER's domain table."""

import io
import json
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import hmmhive as api
from hmmhive.engine.overlaps import Span, without_overlaps
from hmmhive.engine.refine import refine
from hmmhive.engine.refinement import Refinement
from hmmhive.output import parquet as parquet_output
from hmmhive.output import tables
from hmmhive.output.writers import text_of as output
from support.compare import run_hmmer, run_search, table_rows
from support.inputs import tsv_rows
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta

PROGRAMS = ["hmmsearch", "hmmscan", "phmmer"]


@dataclass(frozen=True)
class Row:
    """A line of --domtblout."""

    key: tuple  # query, target, envelope start
    protein: str
    other: str
    span: range
    profile_coverage: float
    sequence_coverage: float

    @classmethod
    def of(cls, fields, program):
        target, query = fields[0], fields[3]
        lengths = (int(fields[5]), int(fields[2]))
        profile_length, sequence_length = lengths[::-1] if program == "hmmscan" else lengths
        on_profile, on_sequence = (range(int(fields[i]), int(fields[i + 1]) + 1) for i in (15, 17))
        return cls(
            (query, target, int(fields[19])),
            *((target, query) if program == "hmmsearch" else (query, target)),
            on_profile if program == "phmmer" else on_sequence,
            len(on_profile) / profile_length,
            len(on_sequence) / sequence_length,
        )


@dataclass
class Case:
    program: str
    sides: tuple
    results: list
    rows: list

    def keys(self, **filters):
        return keys_of(refine(self.results, Refinement(**filters)))


def keys_of(results):
    return [
        (result.query.name, hit.name, domain.envelope_from)
        for result in results
        for hit in result
        for domain in hit.domains
    ]


@pytest.fixture(scope="module", params=PROGRAMS)
def case(request, samples, tmp_path_factory):
    program, sides = request.param, samples.sides(request.param)
    table = run_hmmer(program, *sides, [], tmp_path_factory.mktemp("hmmer"), ["--domtblout"])
    rows = [Row.of(fields, program) for fields in table_rows(table["--domtblout"])]
    return Case(program, sides, list(api.search(*sides, cpu=1)), rows)


def test_no_filter_changes_nothing(case):
    assert list(refine(case.results, Refinement())) == case.results
    assert case.keys() == [row.key for row in case.rows]


@pytest.mark.parametrize("side", ["profile_coverage", "sequence_coverage"])
def test_coverage(case, side):
    expected = [row.key for row in case.rows if getattr(row, side) >= 0.5]
    assert 0 < len(expected) < len(case.rows)
    assert case.keys(**{f"min_{side}": 0.5}) == expected


def best_rows(case, rows):
    score = {(r.query.name, hit.name): hit.score for r in case.results for hit in r}
    best = {}
    for row in sorted(rows, key=lambda row: -score[row.key[:2]]):
        best.setdefault(row.protein, row.other)
    return [row for row in rows if best[row.protein] == row.other]


def rows_without_overlaps(case, rows):
    scores = [domain.score for result in case.results for hit in result for domain in hit.domains]
    score = dict(zip(case.rows, scores, strict=True))
    taken, kept = defaultdict(set), set()
    for row in sorted(rows, key=lambda row: -score[row]):
        if taken[row.protein].isdisjoint(row.span):
            taken[row.protein].update(row.span)
            kept.add(row)
    return [row for row in rows if row in kept]


def test_best(case):
    expected = [row.key for row in best_rows(case, case.rows)]
    assert 0 < len(expected) < len(case.rows)
    assert case.keys(best=True) == expected


def test_resolve_overlaps(case):
    expected = [row.key for row in rows_without_overlaps(case, case.rows)]
    assert 0 < len(expected) < len(case.rows)
    assert case.keys(resolve_overlaps=True) == expected


def test_all_filters_in_order_through_python_and_the_command(case, tmp_path):
    covered = [row for row in case.rows if row.profile_coverage >= 0.3]
    rows, targets = best_rows(case, rows_without_overlaps(case, covered)), defaultdict(dict)
    for row in rows:
        targets[row.key[0]][row.key[1]] = None
    expected = [row.key for row in rows if row.key[1] in list(targets[row.key[0]])[:3]]
    filters = {"min_profile_coverage": 0.3, "resolve_overlaps": True, "best": True, "max_hits": 3}
    assert keys_of(api.search(*case.sides, cpu=1, **filters)) == expected

    flags = ["--min-profile-coverage", 0.3, "--resolve-overlaps", "--best", "--max-hits", 3]
    files = run_search(case.program, *case.sides, flags, tmp_path)
    domains = table_rows(files["--domtblout"])
    assert [Row.of(fields, case.program).key for fields in domains] == expected
    reported = {(fields[2], fields[0]): int(fields[16]) for fields in table_rows(files["--tblout"])}
    assert reported == {
        key[:2]: sum(other[:2] == key[:2] for other in expected) for key in expected
    }


def test_max_hits_keeps_the_first_and_marks_only_what_it_cut(case):
    capped = list(refine(case.results, Refinement(max_hits=1)))
    assert any(result.capped for result in capped)
    for before, after in zip(case.results, capped, strict=True):
        assert [(h.name, h.evalue) for h in after] == [(h.name, h.evalue) for h in before[:1]]
        assert after.capped == (len(before) > 1)
        assert after.statistics.included == sum(hit.included for hit in after)
        assert len(after.to_pyhmmer()) == len(after)


def test_capping_shows_in_every_table():
    sides = ("--max-hits", 2, EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa")
    done = hmmhive("search", *sides)
    assert {row["capped"] for row in tsv_rows(done.stdout)} == {"1"}
    assert "--max-hits" in done.stderr
    assert json.loads(hmmhive("search", "--format", "jsonl", *sides).stdout)["capped"] is True
    assert "capped at 2" in hmmhive("search", "--format", "gff3", *sides).stdout


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 12), st.integers(0, 4)), max_size=15))
def test_the_overlap_rule(triples):
    spans = [Span(start, start + extra, score) for start, extra, score in triples]
    taken, expected = set(), []
    for i, span in sorted(enumerate(spans), key=lambda pair: -pair[1].score):
        if taken.isdisjoint(residues := range(span.start, span.end + 1)):
            taken.update(residues)
            expected.append(i)
    assert without_overlaps(spans) == sorted(expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"max_hits": 0}, "--max-hits must be at least 1"),
        ({"max_hits": "2.5"}, "--max-hits takes a whole number"),
        ({"min_profile_coverage": "70"}, "--min-profile-coverage must be from 0 to 1"),
        ({"min_sequence_coverage": "nan"}, "takes a number"),
        ({"worst": True}, "unknown filter"),
    ],
)
def test_bad_filters_are_refused(given, message):
    with pytest.raises(api.OptionError, match=message):
        Refinement.from_given(given)


def test_identity_counts_equal_columns(tmp_path):
    hbb = read_fasta(EXAMPLES / "queries.fa")[0][1]
    changed = hbb[:50] + "WW" + hbb[52:90] + hbb[93:]
    assert "W" not in hbb[50:52]
    targets = write_fasta(tmp_path / "t.fa", [("same", hbb), ("changed", changed)])
    (result,) = api.search(api.Query.from_sequence("q", hbb), targets, cpu=1)
    same, other = (hit.domains[0].alignment for hit in result)
    assert (same.identity, same.profile_coverage, same.sequence_coverage) == (1, 1, 1)
    assert other.identity == (len(hbb) - 5) / len(hbb)


def test_parquet_and_tsv_hold_the_same_rows(case, monkeypatch):
    monkeypatch.setattr(parquet_output, "ROWS_PER_GROUP", 50)
    file = parquet.ParquetFile(io.BytesIO(output(case.results, "parquet")))
    assert file.num_row_groups > 1
    rows, texts = file.read().to_pylist(), tsv_rows(output(case.results, "tsv").decode())
    styles = {"evalue": ".2g", "score": ".1f", "bias": ".1f", "accuracy": ".2f"}

    def cell(name, value):
        style = styles.get(name.split("_")[-1], ".3f") if isinstance(value, float) else ""
        return (
            "" if value is None else format(int(value) if isinstance(value, bool) else value, style)
        )

    shown = [{name: cell(name, value) for name, value in row.items()} for row in rows]
    assert shown == texts
    coverages = [(r["profile_coverage"], r["sequence_coverage"]) for r in rows if r["domain"]]
    assert coverages == [(row.profile_coverage, row.sequence_coverage) for row in case.rows]


def test_parquet_is_readable_only_when_finished():
    assert parquet.read_table(io.BytesIO(output([], "parquet"))).column_names == [
        *tables.USUAL_COLUMNS
    ]
    file = io.BytesIO()
    writer = parquet_output.RowWriter(file, {"n": int})
    writer.write_rows({"n": n} for n in range(2 * parquet_output.ROWS_PER_GROUP))
    del writer
    assert file.tell() and not file.getvalue().endswith(b"PAR1")


def test_gff3_puts_each_domain_on_its_protein(case):
    header, *lines = output(case.results, "gff3").decode().splitlines()
    assert header == "##gff-version 3"
    found, ids = [], set()
    for line in (line for line in lines if not line.startswith("#")):
        protein, _, _, start, end, evalue, _, _, pairs = line.split("\t")
        attributes = dict(pair.split("=") for pair in pairs.split(";"))
        assert float(evalue) >= 0
        ids.add(attributes["ID"])
        found.append(
            (unquote(protein), unquote(attributes["Name"]), range(int(start), int(end) + 1))
        )
    assert found == [(row.protein, row.other, row.span) for row in case.rows]
    assert len(ids) == len(found)


def test_iterate_filters_the_last_round_and_takes_formats(tmp_path):
    query = write_fasta(tmp_path / "q.txt", read_fasta(EXAMPLES / "queries.fa")[:1])
    sides = (query, EXAMPLES / "proteins.fa", 2)
    plain = list(api.iterate(*sides))
    thinned = list(api.iterate(*sides, max_hits=3, query_format="fasta", database_format="fasta"))
    names = [[hit.name for hit in found.result] for found in plain]
    assert [[hit.name for hit in found.result] for found in thinned] == [names[0], names[1][:3]]
    assert [found.result.capped for found in thinned] == [False, True]
    assert thinned[-1].alignment().names == plain[-1].alignment().names
    with pytest.raises(api.InputError):
        list(api.iterate(*sides, query_format="stockholm"))

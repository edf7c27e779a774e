"""The core's writers, against HMMER, Easel and plain twins that read `Hit` objects."""

import csv
import io
import json
import re
from dataclasses import replace

import pytest
from Bio import SearchIO
from hypothesis import example, given, settings
from hypothesis import strategies as st

import hmmhive
from hmmhive.engine.msa import hit_alignment
from hmmhive.engine.passes import passes
from hmmhive.engine.queries import Query, QueryBlock, one_by_one
from hmmhive.formats.labels import as_text
from hmmhive.formats.sequences import SequenceBlock
from hmmhive.native import core
from hmmhive.output.writers import text_of
from support import programs
from support.compare import assert_same, assert_same_files, run_hmmer, run_search
from support.samples import EXAMPLES, read_fasta, write_fasta

HBB = read_fasta(EXAMPLES / "queries.fa")[0][1]
SEARCHES = ["hmmsearch", "phmmer", "hmmscan", "family"]
FRACTIONS = ("profile_coverage", "sequence_coverage", "identity")


@pytest.mark.parametrize("options", [["--incT", 40, "--incdomT", 30], ["--acc", "--notextw"]])
def test_a_result_of_many_slices_is_written_as_hmmer_does(family, searches, tmp_path, options):
    assert len(searches["family"][0]._records) > 3 << 18
    theirs = run_hmmer("hmmsearch", *family, options, tmp_path / "theirs")
    ours = run_search("hmmsearch", *family, [*options, "--cpu", 3], tmp_path / "ours")
    assert_same_files(ours, theirs)


@pytest.mark.parametrize("format", ["stockholm", "pfam", "afa", "clustal", "psiblast", "a3m"])
@pytest.mark.parametrize("search", ["hmmsearch", "phmmer", "family"])
def test_alignments_equal_easels(searches, search, format):
    for result in searches[search]:
        msa, file = hit_alignment(result, result.query if format == "a3m" else None), io.BytesIO()
        msa.write(file, "a2m" if format == "a3m" else format)
        expected = file.getvalue()
        if format == "a3m":
            expected = re.sub(rb"(?m)^([^>\n]+)\n(?=[^>])", rb"\1", expected)
        assert_same(text_of([result], format), expected)


def test_phylip_equals_easels_where_cut_names_differ(searches, tmp_path):
    targets = write_fasta(tmp_path / "t.fa", [("a", HBB), ("b", HBB[5:70] + HBB[75:])])
    [result] = hmmhive.search(EXAMPLES / "globins.hmm", targets)
    hit_alignment(result).write(file := io.BytesIO(), "phylip")
    assert text_of([result], "phylip") == file.getvalue()
    head, *lines = text_of(searches["hmmsearch"][:1], "phylip").decode().splitlines()
    rows = int(head.split()[0])
    assert len({line[:10] for line in lines[:rows]}) == rows


def domain_as_json(domain):
    fractions = {name: getattr(domain.alignment, name) for name in FRACTIONS}
    return {**vars(domain), "alignment": vars(domain.alignment), **fractions}


@pytest.mark.parametrize("search", SEARCHES)
def test_json_holds_what_the_objects_do(searches, search):
    results = searches[search]
    lines = text_of(results, "jsonl").decode().splitlines()
    assert json.loads(text_of(results, "json")) == list(map(json.loads, lines))
    for result, line in zip(results, lines, strict=True):
        found = json.loads(line)
        assert json.dumps(found, ensure_ascii=False) == line
        assert (found["query"], found["statistics"]) == (result.query.name, vars(result.statistics))
        for hit, written in zip(result, found["hits"], strict=True):
            names = ("name", "accession", "description", "evalue", "score", "bias", "included")
            expected = {name: getattr(hit, name) for name in names}
            expected |= {
                "position": hit.position + 1,
                "domains": [*map(domain_as_json, hit.domains)],
            }
            assert {name: written[name] for name in expected} == expected


@pytest.mark.parametrize("search", SEARCHES)
def test_rows_hold_what_the_objects_do(searches, search):
    rows = iter(searches[search].to_arrow("all").to_pylist())
    for number, result in enumerate(searches[search], 1):
        for hit in result:
            for n, domain in enumerate(hit.domains or [None], 1):
                row = next(rows)
                expected = {name: getattr(hit, name) for name in ("evalue", "score", "bias")}
                expected |= {"query": result.query.name, "query_position": number}
                expected |= {"target": hit.name, "target_position": hit.position + 1}
                expected |= {"query_accession": result.query.accession, "included": hit.included}
                expected |= {"domain": domain and n, "domains": len(hit.domains)}
                if domain:
                    own = domain_as_json(domain) | vars(domain.alignment)
                    expected = {k: v for k, v in own.items() if k in row} | expected
                    expected |= {f"domain_{k}": own[k] for k in ("score", "bias", "included")}
                assert {name: row[name] for name in expected} == expected
    assert next(rows, None) is None


@pytest.mark.parametrize("search", SEARCHES)
def test_blast6_is_read_as_blasts_table(searches, search):
    text = io.StringIO(text_of(searches[search], "blast6").decode())
    parsed = [hsp for query in SearchIO.parse(text, "blast-tab") for hsp in query.hsps]
    expected = [(r, hit, domain) for r in searches[search] for hit in r for domain in hit.domains]
    for hsp, (result, hit, domain) in zip(parsed, expected, strict=True):
        a = domain.alignment
        spans = [(a.profile_from - 1, a.profile_to), (a.sequence_from - 1, a.sequence_to)]
        assert [hsp.query_range, hsp.hit_range] == spans[:: -1 if search == "hmmscan" else 1]
        assert (hsp.query_id, hsp.hit_id) == (result.query.name, hit.name)
        gaps = re.findall(r"\.+", a.profile_line) + re.findall("-+", a.sequence_line)
        assert (hsp.gapopen_num, hsp.aln_span) == (len(gaps), len(a.match_line))
        equal = round(hsp.ident_pct * hsp.aln_span / 100)
        assert equal == round(a.identity * hsp.aln_span)
        assert equal + hsp.mismatch_num + len("".join(gaps)) == hsp.aln_span
        assert hsp.evalue == float(f"{domain.i_evalue:.2g}")


@pytest.fixture(scope="module")
def one_hit(tmp_path_factory):
    targets = write_fasta(tmp_path_factory.mktemp("one") / "t.fa", [("t", HBB[:30])])
    return hmmhive.search({"q": HBB[:30]}, targets, cpu=1)[0]


@settings(max_examples=200)
@given(st.binary(max_size=12) | st.text('=+-@",\t\r\n\x1b\x85\u2028é\\ a;%').map(str.encode))
@example(b"\xed\xa0\x80 \xc0\xaf \xf4\x90\x80\x80 \xe2\x80")
def test_any_bytes_stay_one_cell_of_text(one_hit, raw):
    raw = raw.replace(b"\0", b"")
    result = replace(one_hit, query=replace(one_hit.query, label=raw + b"\0\0\0"))
    text = as_text(raw)
    assert json.loads(text_of([result], "jsonl"))["query"] == text
    assert result.to_arrow(["query"])["query"].to_pylist() == [text]
    safe = re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
    safe = "'" * text.startswith(tuple("=+-@")) + safe
    for format, separator in {"tsv": "\t", "csv": ","}.items():
        [row] = csv.DictReader(io.StringIO(text_of([result], format).decode()), delimiter=separator)
        assert (row["query"], row["target"]) == (safe, "t")
    assert len(text_of([result], "gff3").decode().splitlines()[1].split("\t")) == 9


@pytest.mark.parametrize(
    "filters", [{}, {"max_hits": 1}, {"resolve_overlaps": True, "min_profile_coverage": 0.4}]
)
def test_whole_passes_and_single_results_give_the_same_files(samples, tmp_path, filters):
    """The command takes a scan's queries without hits past Python; the API takes none."""
    records, folder = read_fasta(samples.proteins)[:60], tmp_path / "genomes"
    folder.mkdir()
    write_fasta(folder / "a.fa", [*records[:30], ("none", "W")])
    write_fasta(folder / "b.fa", [("none", "W"), ("empty", "WW")])
    write_fasta(folder / "c.fa", records[30:])
    results = hmmhive.search(folder, samples.profiles, cpu=1, **filters).collect()
    assert any(result.capped for result in results) == ("max_hits" in filters)
    flags = [f"--{name}" + f"={v}" * (v is not True) for name, v in filters.items()]
    flags += [folder, samples.profiles, "--cpu", 3]
    names = ["a.tsv", "a.gff3", "a.m8", "a.domtbl", "a.parquet"]
    programs.hmmhive("search", *flags, *(f"--out={name}" for name in names), cwd=tmp_path)
    for name in names:
        results.write(tmp_path / f"api-{name}")
        both = ((tmp_path / each).read_bytes() for each in (name, f"api-{name}"))
        assert_same(*(text.partition(b"# Program:")[0] for text in both), name)
    matrix = programs.hmmhive("search", *flags, "--format", "matrix").stdout
    assert matrix == text_of(results, "matrix").decode() and "\nb.fa\t0" in matrix


@given(st.lists(st.lists(st.integers(0, 3000), min_size=1, max_size=300), max_size=4))
@settings(max_examples=40)
def test_blocks_are_cut_where_single_queries_would_be(blocks):
    database = hmmhive.open_database(EXAMPLES / "queries.fa")
    made = [SequenceBlock.of((b"%d\0\0\0" % n, bytes(n)) for n in block) for block in blocks]
    items = [QueryBlock(block, 0, len(block)) for block in made]
    items.insert(1, Query.from_sequence("alone", HBB))
    most, _, room = core.pass_size(False, sum(len(entry.sequence) for entry in database))
    expected = []
    for query in one_by_one(items):
        if not expected or len(last := expected[-1]) == most or sum(q.length for q in last) >= room:
            expected.append([])
        expected[-1].append(query)
    assert [list(one_by_one(each)) for each in passes(items, database)] == expected

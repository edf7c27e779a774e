"""Iterative search equals jackhmmer 3.4's, on the command line and in Python."""

import io
import re

import pytest
from Bio import SeqIO

import hmmhive
from hmmhive.output.rounds import write_alignment
from support import programs
from support.compare import assert_same, table_rows
from support.dropin import ALL_OUTPUTS, assert_drops_in, assert_same_outputs, run_ours, run_theirs
from support.samples import EXAMPLES, read_fasta, uniprot, write_fasta

OUTPUTS = ALL_OUTPUTS["jackhmmer"].split()
# Real proteins whose searches go on for three rounds, and words that pick out their relatives.
QUERIES = (
    "A0A0W1JIE3_DESHA K7APE5_PANTR RSGA_SYNPX E9S3K3_TREDN A0A077UH74_STAAU R7CJD2_9ACTN "
    "A8F183_RICM5 A0A0E3LRY1_METMZ E9QMB7_MOUSE AT_OCEGH"
)
TOPICS = [
    "import ATP-binding",
    "protein kinase",
    "GTPase",
    "dehydrogenase",
    "transcriptional regulator",
    "acetyltransferase",
    "reductase",
]


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """Ten real queries, and about 800 real targets."""
    folder = tmp_path_factory.mktemp("sides")
    short = [record for record in uniprot() if 60 <= len(record[1]) <= 400]
    queries = [next(r for r in short if f"|{name} " in r[0]) for name in QUERIES.split()]
    families = ([record for record in short if word in record[0]][:90] for word in TOPICS)
    targets = dict([*(record for family in families for record in family), *short[::25]])
    return write_fasta(folder / "q.fa", queries), write_fasta(folder / "t.fa", targets.items())


@pytest.fixture(scope="module")
def theirs(sides, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jackhmmer")
    return run_theirs(folder, "jackhmmer", "-N", 3, "--cpu", 0, *OUTPUTS, *sides)


@pytest.fixture(scope="module")
def rounds(sides):
    return list(hmmhive.iterate(*sides, rounds=3))


def test_every_query_takes_three_rounds(theirs):
    report = theirs.text()
    assert report.count("\nQuery: ") == report.count("@@ Round:                  3") == 10


def test_ten_queries_over_three_rounds(sides, theirs, tmp_path):
    assert_same_outputs(
        run_ours(tmp_path, "jackhmmer", "-N", 3, "--cpu", 0, *OUTPUTS, *sides), theirs
    )


def test_search_with_iterations_on_threads(sides, theirs, tmp_path):
    words = ["--iterations", 3, "--cpu", 3, "--format", "hmmer", *OUTPUTS, *sides]
    ours, expected = run_ours(tmp_path, "search", *words).files(), theirs.files()
    assert sorted(ours) == sorted(expected)
    for name, text in ours.items():
        assert_same(text, expected[name], name)


def test_queries_join_as_others_end_and_keep_their_order(sides, tmp_path):
    pieces = [(f"q{i}", s[: 25 + i % 30]) for i, (_, s) in enumerate(read_fasta(sides[1])[::16])]
    words = ["-N", 3, "--cpu", 2, *OUTPUTS, write_fasta(tmp_path / "q.fa", pieces), sides[1]]
    theirs = run_theirs(tmp_path, "jackhmmer", *words)
    assert set(re.findall(r"CONVERGED \(in (\d)", theirs.text())) >= {"2", "3"} and len(pieces) > 40
    assert_same_outputs(run_ours(tmp_path, "jackhmmer", *words), theirs)


def test_the_queries_before_a_bad_one_come_first(sides):
    def queries():
        yield from ({f"q{i}": "MKVLE"} for i in range(11))
        yield {"bad": "MK7LE?"}

    seen = []
    with pytest.raises(hmmhive.InputError, match="bad"):
        seen.extend(found.query.name for found in hmmhive.iterate(queries(), sides[1], strict=True))
    assert seen == [f"q{i}" for i in range(11)]


def test_python_gives_jackhmmers_rounds(rounds, theirs):
    report = theirs.text()
    gained = [int(count) for count in re.findall(r"New targets included: +(\d+)", report)]
    assert [len(found.gained) for found in rounds] == gained
    last = [found for found in rounds if found.last]
    text = io.BytesIO()
    for found in last:
        found.alignment().write(text, "stockholm")
    assert text.getvalue().decode() == theirs.text("A")
    hits = [[hit.name, f.query.name, f"{hit.score:.1f}"] for f in last for hit in f.result]
    assert hits == [[row[0], row[2], row[5]] for row in table_rows(theirs.folder / "tbl")]


def test_hits_that_are_lost(sides, tmp_path):
    """A blurred profile scores some of its own members below the threshold."""
    queries = write_fasta(tmp_path / "queries.fa", read_fasta(sides[0])[1:4])
    words = ["-N", 3, "--incT", 300, "--eset", 0.1, queries, sides[1]]
    report = assert_drops_in(tmp_path, "jackhmmer", *words).text()
    assert re.search(r"^- +\d", report, re.MULTILINE)

    blurred = {"effective_number": 0.1}
    rounds = list(hmmhive.iterate(queries, sides[1], 3, incT=300, building=blurred))
    assert any(found.lost for found in rounds)
    assert sum(found.converged for found in rounds) == report.count("CONVERGED") > 0
    before = set()
    for found in rounds:
        before = before if found.number > 1 else set()
        now = {hit.name for hit in found.result if hit.included}
        assert (set(found.gained), set(found.lost)) == (now - before, before - now)
        before = now


def test_rounds_can_be_replayed_from_their_results(rounds):
    previous = None
    for found in rounds:
        previous = hmmhive.Round.of(found.result, previous if found.number > 1 else None)
        assert (previous.gained, previous.lost) == (found.gained, found.lost)
        assert (previous.converged, previous.result) == (found.converged, found.result)


def test_a_user_chooses_the_hits_that_go_on(rounds, sides):
    found = next(f for f in rounds if f.number == 1 and not f.result[-1].included)
    best, second, weak = found.result[0], found.result[1], found.result[-1]
    chosen = found.choose([second.position, weak.position])
    domains = [(second, d) for d in second.domains if d.included] + [(weak, weak.best_domain)]
    spans = [f"{h.name}/{d.alignment.sequence_from}-{d.alignment.sequence_to}" for h, d in domains]
    assert list(chosen.alignment().names) == [found.query.name, *spans]
    assert chosen.result == found.result

    [result] = hmmhive.search(chosen.next_query(), sides[1], found.result.options)
    following = hmmhive.Round.of(result, chosen)
    assert following.profile().nseq == 1 + len(spans)
    assert best.name in following.gained
    assert second.name not in following.gained

    assert list(found.choose([]).alignment().names) == [found.query.name]
    with pytest.raises(hmmhive.OptionError, match="no hit at position"):
        found.choose([10**9])


def test_a_profile_starts_as_hmmsearch_and_goes_on_as_hmmbuild(tmp_path):
    sides = (EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa")
    run_ours(tmp_path, "search", "--iterations", 2, "--chkali", "ali", "--chkhmm", "hmm", *sides)
    strict = ["--incE", 0.001, "--incdomE", 0.001]
    programs.hmmer("hmmsearch", *strict, "-A", tmp_path / "hits.sto", *sides)
    programs.hmmer("hmmbuild", "--hand", tmp_path / "next.hmm", tmp_path / "hits.sto")
    ours, built = (tmp_path / "ours/hmm-2.hmm").read_text(), (tmp_path / "next.hmm").read_text()
    assert ours.partition("\nSTATS")[2] == built.partition("\nSTATS")[2] != ""


def test_a_profile_without_hits_ends_at_once():
    [found] = hmmhive.iterate(EXAMPLES / "globins.hmm", EXAMPLES / "queries.fa", T=9999)
    assert found.converged
    assert found.alignment() is None
    with pytest.raises(hmmhive.QueryError, match="no hit"):
        found.next_query()


def test_a_failed_query_costs_only_itself(sides, tmp_path):
    """The second query's alignment to itself is past the memory bound."""
    first, last = read_fasta(sides[0])[1:3]
    huge = ("huge", next(residues for _, residues in uniprot() if len(residues) > 2500)[:2500])
    queries = write_fasta(tmp_path / "queries.fa", [first, huge, last])
    targets = write_fasta(tmp_path / "targets.fa", [*read_fasta(sides[1])[90:250], huge])
    words = ["--iterations", 2, "--max-memory", "40M", "--tblout", "tbl", queries, targets]
    ours = run_ours(tmp_path, "search", *words, status=1)
    assert "query huge" in ours.stderr
    others = write_fasta(tmp_path / "others.fa", [first, last])
    expected = run_theirs(tmp_path, "jackhmmer", "-N", 2, "--tblout", "tbl", others, targets)
    assert table_rows(ours.folder / "tbl") == table_rows(expected.folder / "tbl") != []
    assert "[ok]" not in ours.text("tbl")


def test_a_profile_that_cannot_be_built_ends_only_its_query():
    sides = (EXAMPLES / "queries.fa", EXAMPLES / "proteins.fa")
    rounds = list(hmmhive.iterate(*sides, T=100, building={"effective_number": -1}))
    assert [(found.number, found.last) for found in rounds] == [(1, False), (2, True)] * 2
    assert "HBB_HUMAN: round 1 gives no profile" in rounds[1].result.error


def test_checkpoints_of_an_earlier_run_are_replaced(tmp_path):
    sides = (EXAMPLES / "queries.fa", EXAMPLES / "proteins.fa")
    words = ["search", "--iterations", 2, "--chkali", tmp_path / "round", *sides]
    programs.hmmhive(*words)
    first = (tmp_path / "round-2.sto").read_text()
    programs.hmmhive(*words)
    assert (tmp_path / "round-2.sto").read_text() == first
    words[-2] = tmp_path / "round-2.sto"
    assert "would overwrite an input" in programs.hmmhive(*words, status=2).stderr


def test_filters_cut_the_tables_but_not_what_goes_on(sides, theirs, tmp_path):
    query = write_fasta(tmp_path / "query.fa", read_fasta(sides[0])[:1])
    ours = run_ours(
        tmp_path, "search", "--iterations", 3, "--max-hits", 2, *OUTPUTS, query, sides[1]
    )
    assert table_rows(ours.folder / "tbl") == table_rows(theirs.folder / "tbl")[:2]
    assert theirs.text("A").startswith(ours.text("A"))
    assert "--max-hits cut the hits of 1 query" in ours.stderr


@pytest.mark.parametrize(
    ("line", "status", "named"),
    [
        ("--chkhmm round queries.fa proteins.fa", 2, "--chkhmm needs --iterations"),
        ("--iterations 0 queries.fa proteins.fa", 2, "--iterations"),
        ("--iterations 2 --cut_ga domains.hmm proteins.fa", 2, "--cut_ga"),
        ("--iterations 2 queries.fa domains.hmm", 1, "needs sequences"),
    ],
)
def test_mistakes(line, status, named):
    assert named in programs.hmmhive("search", *line.split(), cwd=EXAMPLES, status=status).stderr


def test_a3m_and_aligned_fasta_hold_the_same_rows(rounds):
    found = rounds[1]
    files = {"a3m": io.BytesIO(), "afa": io.BytesIO()}
    for format, file in files.items():
        write_alignment(file, found, format)
    a3m, afa = (file.getvalue().decode() for file in files.values())
    rows = [str(record.seq) for record in SeqIO.parse(io.StringIO(afa), "fasta")]
    assert len(set(map(len, rows))) == 1
    assert a3m.splitlines()[1::2] == [row.replace(".", "") for row in rows]
    assert a3m.splitlines()[1] == found.query.sequence
    assert {len(re.sub("[a-z.]", "", row)) for row in rows} == {found.query.length}
    assert any(re.search("[a-z]", row) for row in rows)

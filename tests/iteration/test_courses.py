"""Many queries at once: those that include nothing stay in the core, and all keep their order."""

import math
import re
from pathlib import Path
from random import Random

import pytest

import hmmhive as api
from hmmhive.engine import courses
from hmmhive.engine.compare import Engine
from hmmhive.engine.iteration import final_result
from hmmhive.engine.request import Request
from support.compare import assert_same, table_rows
from support.dropin import ALL_OUTPUTS, assert_same_outputs, run_ours, run_theirs
from support.inputs import tsv_rows
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta

PROTEINS = EXAMPLES / "proteins.fa"
OUTPUTS = ALL_OUTPUTS["jackhmmer"].split()


def mixed(seed, count, share=0.3):
    """Pieces of the targets, some of them shuffled so that they have at most weak hits."""
    chance, real = Random(seed), read_fasta(PROTEINS)
    records = []
    for number in range(count):
        piece = list(chance.choice(real)[1][: chance.randrange(20, 50)])
        if chance.random() >= share:
            chance.shuffle(piece)
        records.append((f"q{number}" + chance.choice(["", " of {0} kinds"]), "".join(piece)))
    return records


@pytest.mark.parametrize(
    ("seed", "options"),
    [(0, "--cpu 0"), (1, "--cpu 3 --incT 70 --acc"), (2, "--cpu 2 -N 1 --noali")],
)
def test_misses_among_other_queries_are_written_as_jackhmmer_does(seed, options, tmp_path):
    records = mixed(seed, 60)
    records[30:30] = [("empty", "")]
    words = [*options.split(), *OUTPUTS, write_fasta(tmp_path / "q.fa", records), PROTEINS]
    theirs = run_theirs(tmp_path, "jackhmmer", *words)
    missed = [part for part in theirs.text().split("\n//\n") if "(in 1 rounds)" in part]
    assert 20 < len(missed) < 55 and any("inclusion threshold" in part for part in missed)
    assert_same_outputs(run_ours(tmp_path, "jackhmmer", *words), theirs)


def test_profiles_that_miss_are_written_as_they_came(tmp_path):
    sides = (EXAMPLES / "domains.hmm", PROTEINS)
    ours = run_ours(tmp_path, "search", "--iterations", 3, "--incT", 9999, *OUTPUTS, *sides)
    rounds = list(api.iterate(*sides, incT=9999))
    with open(tmp_path / "expected.hmm", "wb") as file:
        for found in rounds:
            found.profile().write(file)
    assert ours.text("hmm-1.hmm") == (tmp_path / "expected.hmm").read_text()
    assert ours.text("A") == "" and f"{len(rounds)} of {len(rounds)} queries conv" in ours.stderr


@pytest.mark.parametrize(
    ("queries", "targets", "keywords"),
    [
        ("q.fa", PROTEINS, {"incT": 70}),
        ("q.fa", PROTEINS, {"max_hits": 1, "incT": 70}),
        ("q.fa", EXAMPLES / "genomes", {"per_source": True, "best_per_source": True, "incT": 70}),
        (EXAMPLES / "domains.hmm", PROTEINS, {"best": True, "incT": 150}),
    ],
)
def test_the_commands_tables_and_news_are_those_of_pythons_rounds(
    queries, targets, keywords, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_fasta(Path("q.fa"), mixed(3, 50))
    flags = []
    for name, value in keywords.items():
        flags += ["-" * min(len(name), 2) + name.replace("_", "-"), value][: 2 - (value is True)]
    done = hmmhive("search", queries, targets, "--iterations", 2, "--cpu", 2, *flags)
    rounds = list(api.iterate(queries, targets, 2, cpu=1, **keywords))
    api.Results(final_result(found) for found in rounds if found.last).write("api.tsv")
    assert_same(done.stdout, Path("api.tsv"))
    assert {found.number for found in rounds if found.last and len(found.result)} == {1, 2}
    told = re.findall(r"^hmmhive: (\S+), round (\d): \d+ included, (\d+) new", done.stderr, re.M)
    assert told == [(f.query.name, str(f.number), str(len(f.gained))) for f in rounds]
    converged = re.findall(r"^hmmhive: (\S+) converged after", done.stderr, re.M)
    assert converged == [found.query.name for found in rounds if found.converged]


def test_a_round_that_is_split_by_source_opens_and_closes_once():
    words = ["--iterations", 2, "--per-source", "--format", "hmmer", "--noali"]
    report = hmmhive("search", EXAMPLES / "globins.hmm", EXAMPLES / "genomes", *words).stdout
    marks = re.findall(r"^(Query:|Scores for|@@ New targets|@@ Round|//)", report, re.M)
    files = marks.index("@@ New targets") - 1
    each = [*["Scores for"] * files, "@@ New targets"]
    assert files > 1 and marks == ["Query:", *each, "@@ Round", *each, "//"]


@pytest.mark.parametrize("limit", [0, 1])
def test_the_limit_cuts_weak_hits_too(limit, tmp_path):
    queries = write_fasta(tmp_path / "q.fa", mixed(4, 20, share=0.8))
    words = ["--incT", 9999, "--tblout", "tbl", queries, PROTEINS]
    by_query = {}
    for row in table_rows(run_theirs(tmp_path, "jackhmmer", *words).folder / "tbl"):
        by_query.setdefault(row[2], []).append(row)
    assert max(map(len, by_query.values())) > 1
    ours = run_ours(tmp_path, "jackhmmer", "--seq_limit", limit, *words)
    assert table_rows(ours.folder / "tbl") == [
        r for rows in by_query.values() for r in rows[:limit]
    ]


def test_a_failed_query_keeps_its_position(tmp_path):
    small = read_fasta(PROTEINS)[0]
    huge = ("huge", "".join(Random(5).choices("ACDEFGHIKLMNPQRSTVWY", k=2000)))
    both = write_fasta(tmp_path / "both.fa", [huge, small])
    done = hmmhive("search", both, both, "--iterations", 2, "--max-memory", "20M", status=1)
    assert {(r["query"], r["query_position"]) for r in tsv_rows(done.stdout)} == {
        (small[0].split()[0], "2")
    }


@pytest.mark.parametrize("cpu", [1, 3])
def test_rounds_do_not_depend_on_how_many_queries_are_in_step(cpu, monkeypatch):
    def outline(**keywords):
        rounds = api.iterate(dict(mixed(6, 40, share=0.6)), PROTEINS, 3, cpu=cpu, **keywords)
        return [(f.query.name, f.number, f.last, f.result._records, f.result.error) for f in rounds]

    unbuildable = {"building": {"effective_number": -1}}
    usual, failing = outline(), outline(**unbuildable)
    assert sum(last for _, _, last, *_ in usual) == sum(last for _, _, last, *_ in failing) == 40
    assert sum(bool(error) for *_, error in failing) > 16
    monkeypatch.setattr(courses, "_FEWEST_IN_STEP", 1)
    monkeypatch.setattr(courses, "_WAITING_BYTES", 0)
    assert (outline(), outline(**unbuildable)) == (usual, failing)


def test_without_a_seed_the_profile_is_still_the_one_that_was_searched_with():
    found = next(api.iterate(EXAMPLES / "queries.fa", PROTEINS, 1, seed=0))
    fit, hit = found.profile().evalue_parameters, found.result[0]
    log_pvalue = math.log(hit.evalue / found.result.statistics.Z)
    assert log_pvalue == pytest.approx(-fit.f_lambda * (hit.score - fit.f_tau), abs=1e-3)


def test_a_first_rounds_query_has_its_profile():
    found = next(api.iterate(EXAMPLES / "queries.fa", PROTEINS, 1))
    assert found.query.hmm and found.query == found.result.query


def test_a_thread_stands_still_while_another_works_in_its_place():
    query, database = api.Query.from_sequence("q", "MKVLE"), api.open_database(PROTEINS)

    def work():
        comparison = engine.start([query], database, Request())
        return comparison, comparison.wait(0.2)

    with Engine(cpu=1) as engine:
        comparison, ended = engine.pool.in_place_of_a_thread(work)
        assert not ended and comparison.wait()
    assert engine.pool.in_place_of_a_thread(lambda: "closed") == "closed"

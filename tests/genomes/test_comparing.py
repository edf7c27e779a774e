"""Comparing proteomes, judged by plain twins that work on the real phmmer's tables."""

import shutil
from itertools import permutations
from pathlib import Path

import pytest

import hmmhive as api
from support.compare import table_rows
from support.inputs import tsv_rows
from support.programs import hmmer, hmmhive
from support.samples import EXAMPLES

GENOMES = EXAMPLES / "genomes"
NAMES = ["a.faa", "b.faa", "c.faa"]


@pytest.fixture(scope="module")
def ranked():
    """For each file and protein, and each file that it searches: the hits, best first."""
    found = {}
    for one in NAMES:
        for other in NAMES:
            options = ["-o", "/dev/null", "-T", 30, "--cpu", 0, "--tblout", "/dev/stdout"]
            for row in table_rows(hmmer("phmmer", *options, GENOMES / one, GENOMES / other).stdout):
                found.setdefault((one, row[2], other), []).append(row[0])
    return found


def pairs(queries, database, **filters):
    results = api.search(queries, database, T=30, cpu=1, **filters)
    return {(r.query.source, r.query.name, hit.source, hit.name) for r in results for hit in r}


def reciprocal_pairs(ranked):
    best = {key: hits[0] for key, hits in ranked.items() if key[0] != key[2]}
    return {(*key, hit) for key, hit in best.items() if best.get((key[2], hit, key[0])) == key[1]}


def test_no_self_drops_only_the_protein_itself(ranked):
    every = {(*key, hit) for key, hits in ranked.items() for hit in hits}
    others = {pair for pair in every if pair[:2] != pair[2:]}
    assert pairs(GENOMES, GENOMES) == every
    assert pairs(GENOMES, GENOMES, no_self=True) == others
    assert any(pair[1] == pair[3] for pair in others)
    assert pairs(GENOMES / "a.faa", GENOMES, no_self=True) == {p for p in others if p[0] == "a.faa"}


def test_best_after_no_self_is_the_nearest_other_protein(ranked):
    expected = {
        (*k, hits[1]) for k, hits in ranked.items() if k[::2] == ("a.faa",) * 2 and hits[1:]
    }
    assert pairs(GENOMES / "a.faa", GENOMES / "a.faa", no_self=True, best=True) == expected != set()


def test_best_per_source(ranked):
    expected = {(*key, hits[0]) for key, hits in ranked.items()}
    assert pairs(GENOMES, GENOMES, best_per_source=True) == expected


def test_reciprocal_hits_however_the_sides_are_given(ranked):
    expected = reciprocal_pairs(ranked)
    assert 10 < len(expected) < sum(key[0] != key[2] for key in ranked)
    assert pairs(GENOMES, GENOMES, reciprocal=True) == expected
    assert pairs(GENOMES / "b.faa", GENOMES, reciprocal=True) == {
        pair for pair in expected if pair[0] == "b.faa"
    }
    for one, other in permutations(NAMES, 2):
        between = {pair for pair in expected if pair[::2] == (one, other)}
        assert pairs(GENOMES / one, GENOMES / other, reciprocal=True) == between


def test_export_filters_a_store(ranked):
    def exported(*options, **how):
        rows = tsv_rows(hmmhive("batch", "export", "r.db", *options, **how).stdout)
        return {(r["source"], r["query"], r["target_source"], r["target"]) for r in rows}

    def searched(**options):
        results = api.search(GENOMES, GENOMES, cpu=1, **options)
        return {(r.query.source, r.query.name, hit.source, hit.name) for r in results for hit in r}

    shutil.copytree(GENOMES, "g")
    hmmhive("batch", "run", "g", "g", "--store", "r.db")
    assert exported("-E", "1e-30", "--no_self") == searched(E=1e-30, no_self=True)
    assert exported("-T", "100") == searched(T=100) < searched()
    Path("g").rename("moved")
    assert "--database" in hmmhive("batch", "export", "r.db", "--reciprocal", status=1).stderr
    assert exported("-T", 30, "--reciprocal", "--database", "moved") == reciprocal_pairs(ranked)


@pytest.mark.parametrize(
    ("sides", "option", "message"),
    [
        (("globins.hmm", "proteins.fa"), "--no-self", "needs sequences on both sides"),
        (("queries.fa", "domains.hmm"), "--best-per-source", "Give the profiles as queries"),
        (("queries.fa", "proteins.fa"), f"--clans={EXAMPLES}/clans.tsv", "needs profiles"),
    ],
)
def test_a_filter_that_cannot_apply_is_refused(sides, option, message):
    done = hmmhive("search", *(EXAMPLES / side for side in sides), option, status=2)
    assert message in done.stderr and done.stdout == ""

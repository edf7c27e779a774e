"""Work that cannot change the output is skipped, and the output shows no trace of it."""

from random import Random

import pytest

import hmmhive
from hmmhive.engine.compare import Engine
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import as_queries
from hmmhive.engine.records import HIT
from hmmhive.engine.request import Request
from hmmhive.engine.search import stream
from hmmhive.notices import Notices
from support.compare import table_rows
from support.samples import EXAMPLES, write_fasta
from support.synthetic import awkward_families

GLOBINS, PROTEINS = EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa"


@pytest.fixture(scope="module")
def repeats(tmp_path_factory):
    """Queries and targets whose envelopes often overlap."""
    folder = tmp_path_factory.mktemp("repeats")
    sides = awkward_families(Random(14), 20)
    return [write_fasta(folder / f"{n}.fa", side) for n, side in enumerate(sides)]


def test_a_hit_exactly_at_the_threshold_is_kept(repeats):
    """Without null2 the bound is tightest. Overlapping envelopes can add up to more than it."""
    queries, targets = list(as_queries(repeats[0], Notices())), hmmhive.open_database(repeats[1])
    overlapping = 0
    for query, result in zip(queries, hmmhive.search(queries, targets, nonull2=True), strict=True):
        overlapping += sum(HIT.read(result._record(i)).noverlaps for i in range(len(result)))
        for hit in result:
            (again,) = hmmhive.search([query], targets, nonull2=True, T=hit.score, cpu=1)
            assert {h.name for h in again} == {h.name for h in result if h.score >= hit.score}
    assert overlapping


@pytest.mark.parametrize("options", ["-T 40", "-E 1e-12", "-E 1e-9 -Z 5e7 --nonull2"])
def test_thresholds_leave_hmmers_output_and_counts(identical, repeats, options):
    assert table_rows(identical("phmmer", *repeats, options)["--tblout"])


def aligned(hit):
    return hit.all_domains[0].alignment.sequence_to > 0


@pytest.mark.parametrize("domZ", [None, 100.0])
@pytest.mark.parametrize("count", [1, 5, 20])
def test_hits_past_those_that_the_caller_keeps_are_spared(count, domZ):
    def search(first_hits):
        request = Request(SearchOptions(domZ=domZ), first_hits=first_hits)
        with Engine(1) as engine:
            queries, targets = as_queries(GLOBINS, Notices()), hmmhive.open_database(PROTEINS)
            return next(stream(engine, queries, targets, request))

    whole, spared = search(None), search(count)
    assert [spared._record(i) for i in range(count)] == [whole._record(i) for i in range(count)]
    assert all(map(aligned, whole))
    assert sum(map(aligned, spared)) < min(count + 12, len(whole))
    if domZ is None:
        assert [hit.score for hit in spared] == [hit.score for hit in whole]
    else:
        assert all(map(aligned, spared))


def test_hits_that_tie_at_the_limit_still_rank_by_name(tmp_path):
    residues = next(iter(hmmhive.open_database(PROTEINS))).sequence
    # Letters that no state emits make these differ, so that each is searched.
    twins = [(f"t{99 - n}", f"{residues}{n:06b}".translate({48: "*", 49: "~"})) for n in range(40)]
    query, targets = write_fasta(tmp_path / "q.fa", [("q", residues)]), tmp_path / "t.fa"
    write_fasta(targets, twins)
    (whole,) = hmmhive.search(query, targets, domZ=1)
    (capped,) = hmmhive.search(query, targets, domZ=1, max_hits=3)
    assert len({hit.score for hit in whole}) == 1
    assert [hit.name for hit in capped] == ["t60", "t61", "t62"]
    assert capped.capped

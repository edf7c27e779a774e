"""Iterative search through the API."""

import re

import pytest

import hmmhive
from support.compare import assert_same, run_hmmer
from support.samples import EXAMPLES, read_fasta, write_fasta
from support.web import HEMOGLOBIN, JACKHMMER_THRESHOLDS, SEVENLESS, names, refusal


@pytest.fixture
def transporter(samples, tmp_path):
    return write_fasta(tmp_path / "transporter.fa", read_fasta(samples.queries)[:1])


def start(server, query, **fields):
    job = server.run("jackhmmer", query.read_text(), "proteins", **JACKHMMER_THRESHOLDS | fields)
    return job, server.get(f"/result/{job}")


@pytest.mark.parametrize("at_once", [True, False])
def test_three_rounds_equal_jackhmmer(server, samples, transporter, tmp_path, at_once):
    flags = ["-N", 3, "--incE", 1e-30]
    theirs = run_hmmer("jackhmmer", transporter, samples.proteins, flags, tmp_path)
    report = theirs["-o"].read_text()
    gained = [int(n) for n in re.findall(r"New targets included: +(\d+)", report)]
    job, rounds = start(server, transporter, incE=1e-30, iterations=3 if at_once else 1)
    while len(rounds) < len(gained):
        server.run("jackhmmer", rounds[-1]["id"])
        rounds = server.get(f"/result/{job}")
    assert len(gained) == 3
    assert [each["convergence_stats"]["gained"] for each in rounds] == gained
    assert [each["iteration"] for each in rounds] == [1, 2, 3]
    for format, flag in [("tblout", "--tblout"), ("domtblout", "--domtblout"), ("stockholm", "-A")]:
        assert_same(server.download(job, format), theirs[flag], format)
    ours = server.download(job, "text").decode().partition("\nQuery:")[2]
    assert_same(ours, re.sub(r"# Alignment of.*\n", "", report.partition("\nQuery:")[2]))
    middle = server.get(f"/search/{rounds[1]['id']}")
    links = [middle[f"{name}_job_id"] for name in ("parent", "previous", "next")]
    assert links == [job, rounds[0]["id"], rounds[2]["id"]]


def test_chosen_hits_build_the_next_profile(server, samples, transporter):
    job, (first,) = start(server, transporter, incE=1e-30)
    before = server.hits(first["id"], only="included")
    weak = next(hit for hit in server.hits(first["id"]) if not hit["is_included"])
    wanted = [before[-1]["seqidx"], weak["seqidx"]]
    second = server.run("jackhmmer", first["id"], exclude_all=True, include=wanted)

    (found,) = hmmhive.iterate(transporter, samples.proteins, 1, incE=1e-30)
    profile = found.choose(seqidx - 1 for seqidx in wanted).next_query()
    (expected,) = hmmhive.search(profile, samples.proteins, found.result.options)
    hits = server.hits(second)
    assert [(h.name, h.score) for h in expected] == list(
        zip(names(hits), (h["score"] for h in hits), strict=True)
    )
    gained = [hit for hit in hits if hit["is_included"] and hit["seqidx"] not in wanted]
    assert server.hits(second, only="gained") == gained != []

    again = server.run("jackhmmer", first["id"], exclude=[before[0]["seqidx"]])
    assert [each["id"] for each in server.get(f"/result/{job}")] == [first["id"], again]
    assert [each["id"] for each in server.get(f"/result/{second}/rounds")] == [first["id"], second]
    assert server.hits(second) == hits


def test_hits_that_do_not_come_back_are_dropped_or_lost(server):
    job = server.run("jackhmmer", HEMOGLOBIN, "globins", E=1e-3, incE=1e-82, incdomE=1e-3)
    (first,) = server.get(f"/result/{job}")
    everything = [hit["seqidx"] for hit in server.hits(first["id"])]
    second = server.run("jackhmmer", first["id"], include=everything)
    stats = server.get(f"/result/{job}")[1]["convergence_stats"]
    dropped = [
        hit for hit in server.hits(second) if not hit["is_included"] and hit["seqidx"] in everything
    ]
    assert server.hits(second, only="dropped") == dropped != []
    assert stats["dropped"] == len(dropped)
    assert stats["total"] == len(everything) + stats["gained"] - stats["dropped"] - stats["lost"]


def test_a_hit_that_is_no_longer_reported_is_lost(server):
    """Globins match the query's start too weakly to put a domain into the next profile."""
    chimera = f">chimera\n{HEMOGLOBIN.split()[-1][:50]}{SEVENLESS.split()[-1][2200:2490]}\n"
    job = server.run("jackhmmer", chimera, "globins", format="afa", incdomE=1e-40, iterations=2)
    first, second = server.get(f"/result/{job}")
    before, after = server.hits(first["id"], only="included"), server.hits(second["id"])
    lost = [name for name in names(before) if name not in names(after)]
    assert server.get(f"/result/{second['id']}/overview")["lost"] == lost != []
    assert second["convergence_stats"]["lost"] == len(lost)


def test_a_profile_or_alignment_starts_it_and_convergence_ends_it(server):
    for name in ("globins.hmm", "globins.sto"):
        job = server.run("jackhmmer", (EXAMPLES / name).read_text(), "globins", iterations=9)
        rounds = server.get(f"/result/{job}")
        assert [each["converged"] for each in rounds] == [False] * (len(rounds) - 1) + [True]
        assert server.download(job, "a3m").count(b">") >= rounds[-1]["convergence_stats"]["total"]
    assert "converged" in refusal(server.http.post("/search/jackhmmer", json={"input": job}), 400)
    nothing = {"input": rounds[0]["id"], "exclude_all": True}
    assert "no hit is chosen" in refusal(server.http.post("/search/jackhmmer", json=nothing), 422)


def test_what_cannot_go_on(server):
    def go_on(job, **fields):
        return server.http.post("/search/jackhmmer", json={"input": job, **fields})

    plain = server.run("phmmer", HEMOGLOBIN, "globins")
    assert "not an iterative" in refusal(go_on(plain), 422)
    job = server.run("jackhmmer", HEMOGLOBIN, "globins")
    assert "seqidx is 9999" in refusal(go_on(job, include=[9999]), 422)
    slow = server.submit_slow("jackhmmer")
    assert "no result" in refusal(go_on(slow), 409)
    server.http.post(f"/search/{slow}/cancel")
    assert [each["status"] for each in server.get(f"/result/{slow}")] == ["REVOKED"]

"""Downloads of chosen hits and queries, and those too large to wait for."""

import asyncio
import io
import os
import re
import threading
from concurrent.futures import CancelledError

import pytest
from Bio import AlignIO
from hypothesis import given
from hypothesis import strategies as st

from hmmhive.errors import HmmhiveError
from hmmhive.views.order import as_ranges, from_ranges, matcher
from hmmhive.web.spool import Spool
from support.compare import table_rows
from support.processes import DEADLINE
from support.web import HEMOGLOBIN, SEVENLESS, names, refusal


@given(st.sets(st.integers(0, 60)), st.integers(0, 70))
def test_ranges_come_back(numbers, count):
    text = as_ranges(numbers)
    assert from_ranges(f"{text},{text}", count) == sorted(n for n in numbers if n < count)


@pytest.mark.parametrize(
    ("filter", "passing"),
    [
        ("beta GLOBIN", [0, 1]),
        ('"beta  globin"', [0]),
        ("“beta globin", [0]),
        ("p1, p3;", [0, 2]),
        ("p1\nlike beta", [0, 1]),
        ("1,4-alpha", [2]),
        ('" ", ', [0, 1, 2]),
    ],
)
def test_words_phrases_and_lists(filter, passing):
    texts = ["p1 beta globin", "p2 globin-like, beta", "p3 1,4-alpha-glucan"]
    assert [i for i, text in enumerate(texts) if matcher(filter)(text)] == passing


def test_every_format_follows_the_filter_and_the_choice(server):
    job = server.run("phmmer", HEMOGLOBIN, "globins", incE=1e-40)
    hits = server.hits(job)
    shown = names(server.hits(job, filter="hbb", only="included"))
    picked = [hits[0], hits[1], hits[-1]]
    assert not hits[-1]["is_included"]
    choices = [({"filter": "hbb", "only": "included"}, shown)]
    choices.append(({"ranks": f"0-1,{len(hits) - 1}"}, names(picked)))
    for format in {e["format"] for e in server.get(f"/download/{job}")} - {
        "hmm",
        "parquet",
        "phylip",
    }:
        for query, expected in choices:
            words = set(re.findall(r"\w+", server.download(job, format, **query).decode()))
            assert [name for name in names(hits) if name in words] == expected, format
    order = {"format": "afa", "filter": "myg"}
    assert "would be empty" in refusal(server.http.post(f"/download/{job}", json=order), 409)
    assert os.getcwd().encode() not in server.download(job, "tblout")


def test_phylip_names_are_distinct(server):
    job = server.run("phmmer", HEMOGLOBIN, "many", max_hits=2000)
    text = server.download(job, "phylip", filter="copy1").decode()
    assert len({row.id for row in AlignIO.read(io.StringIO(text), "phylip")}) == int(
        text.split()[0]
    )


def test_a_domain_that_is_not_included_is_not_exported_as_included(server):
    job = server.run("hmmscan", SEVENLESS, "domains", incdomE=1e-6)
    domains = server.get(f"/result/{job}/overview")["domains"]
    expected = {domain["start"]: domain["included"] for domain in domains}
    assert set(expected.values()) == {True, False}
    title, *lines = (line.split("\t") for line in server.download(job, "tsv").decode().splitlines())
    rows = [dict(zip(title, line, strict=True)) for line in lines]
    assert {int(r["envelope_from"]): r["domain_included"] == "1" for r in rows} == expected
    features = [line for line in server.download(job, "gff3").decode().splitlines() if "\t" in line]
    assert sum("included=false" not in line for line in features) == sum(expected.values())


def test_queries_are_chosen_by_what_they_hit(server):
    job = server.run("hmmscan", HEMOGLOBIN + SEVENLESS, "domains", E=1e-3)
    for query in ({"family": "PF00069"}, {"family": "fn3"}, {"query_filter": "pkin, rrm"}):
        assert [each["query_name"] for each in server.get(f"/result/{job}", **query)] == [
            "7LESS_DROME"
        ]
    assert table_rows(server.download(job, "tblout", outcome="no_hits")) == []
    rows = [line.split("\t") for line in server.download(job, "queries").decode().splitlines()]
    assert [row[0] for row in rows] == ["query", "HBB_HUMAN", "7LESS_DROME"]
    assert re.fullmatch(r"fn3 x\d, Pkinase", rows[2][rows[0].index("architecture")])


def test_a_large_download_arrives_whole(server):
    job = server.run("phmmer", HEMOGLOBIN, "many")
    text = server.download(job, "domtblout")
    assert len(text) > 1 << 23 and text.endswith(b"# [ok]\n")
    assert len({row[0] for row in table_rows(text)}) == 50_000


@pytest.mark.parametrize("ending", ["whole", "failure", "hang-up"])
def test_a_file_is_sent_while_it_is_written(ending):
    block, received, outcome = bytes(range(256)) * 20_000, threading.Event(), []

    def write(file):
        file.write(b"start")
        file.write(block)
        assert received.wait(DEADLINE)
        if ending == "failure":
            raise HmmhiveError("the database has changed.")
        try:
            file.write(block)
        except CancelledError:
            outcome.append("stopped")

    async def fetch():
        spool, messages = Spool(write, is_large=True), []

        async def send(message):
            messages.append(message)
            if message.get("body") and ending != "hang-up":
                received.set()

        async def receive():
            return {"type": "http.disconnect"} if ending == "hang-up" else await asyncio.Future()

        await (await spool.response({}, "text/plain", whole=False))({"type": "http"}, receive, send)
        received.set()
        await asyncio.wait([written := asyncio.wrap_future(spool._writing)])
        written.exception()
        return messages[1:]

    messages = asyncio.run(fetch())
    if ending == "hang-up":
        assert outcome == ["stopped"]
    else:
        blocks = 2 if ending == "whole" else 1
        assert b"".join(message["body"] for message in messages) == b"start" + block * blocks
        assert messages[-1]["more_body"] == (ending == "failure")


def test_a_rounds_profiles_are_those_that_search(server):
    job = server.run("jackhmmer", HEMOGLOBIN, "globins", iterations=2, incE=1e-40)
    first, second = (each["id"] for each in server.get(f"/result/{job}"))
    for found, profile in [(first, (first, "hmm")), (second, (first, "next_hmm"))]:
        again = server.run("hmmsearch", server.download(*profile).decode(), "globins")
        ours, theirs = ([hit["score"] for hit in server.hits(each)] for each in (again, found))
        assert ours == pytest.approx(theirs, abs=0.01)  # text rounds the probabilities
    assert b"\nLENG  146\n" in server.download(second, "hmm")

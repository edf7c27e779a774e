"""Input as people paste it, and clear refusals of the rest."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.samples import EXAMPLES
from support.web import HEMOGLOBIN, names, refusal

HEADER, RESIDUES = HEMOGLOBIN.splitlines()
PROFILE = (EXAMPLES / "globins.hmm").read_text()
NUMBERED = "\n".join(
    f"{i + 1:>9} {RESIDUES[i : i + 10]} {RESIDUES[i + 10 : i + 20]}" for i in range(0, 146, 20)
)


def scores(server, job):
    return [(hit["seqidx"], hit["score"]) for hit in server.hits(job)]


@pytest.fixture(scope="module")
def clean(server):
    return scores(server, server.run("auto", HEMOGLOBIN, "globins"))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(f"\ufeff{HEADER}\r\n{RESIDUES}\r\n", id="Windows"),
        pytest.param(f"\n\n  {HEADER}\n\n{RESIDUES.lower()}", id="blank lines and lower case"),
        pytest.param(RESIDUES, id="no header"),
        pytest.param(NUMBERED.lower(), id="numbered, without a header"),
        pytest.param(f"{HEADER}\n{RESIDUES[:50]}--.{RESIDUES[50:]}", id="gaps"),
    ],
)
def test_pastes_equal_the_clean_one(server, clean, text):
    assert scores(server, server.run("auto", text, "globins")) == clean != []


@pytest.mark.parametrize(
    "body",
    [
        r'{"input": ">a\ud800\nMKV", "database": "globins"}',
        r'{"input": "MKV", "database": "globins", "mx": "\ud800"}',
        r'{"input": "MKV", "database": "globins", "E": NaN}',
        '{"input": "MKV", "database": "globins", "seed": 1%s}' % ("0" * 5000),
        "[" * 100_000,
        "input=MKV&database=globins",
    ],
    ids=["surrogate", "surrogate in an option", "NaN", "long number", "deep", "form"],
)
def test_bodies_that_are_barely_json(server, body):
    headers = {"Content-Type": "application/json"}
    response = server.http.post("/search/auto", content=body, headers=headers)
    assert response.status_code in (400, 422)
    assert refusal(response, response.status_code)


def test_a_bad_record_is_named_and_the_rest_is_searched(server):
    text = f"{HEMOGLOBIN}>bad\nMKV?LL\n>empty\n>last\n{RESIDUES}\n"
    job = server.finish(server.submit("phmmer", text, "globins"))
    assert "line 4" in job["warnings"][0]
    listed = server.get(f"/result/{job['id']}")
    assert [(each["query_name"], each["number_of_hits"] > 0) for each in listed] == [
        ("HBB_HUMAN", True),
        ("empty", False),
        ("last", True),
    ]
    assert server.get(f"/result/{listed[1]['id']}/overview")["depth"]["included"] == []
    assert server.http.get(f"/search/{listed[2]['id']}/query").text.startswith(">last\nVHLT")


@pytest.mark.parametrize(
    ("algo", "fields", "words"),
    [
        ("auto", {"input": ">x\nMKV?L"}, "line 2"),
        ("auto", {"input": " \n"}, "no query"),
        ("auto", {"input": PROFILE[:3000]}, "truncated"),
        ("auto", {"input": PROFILE, "database": "domains"}, "and domains holds profiles too"),
        ("auto", {"input": PROFILE, "threshold": "cut_ga"}, "globins4"),
        ("auto", {"database": "pdb"}, "This server has proteins, profiles"),
        ("auto", {"database": None}, "no database is named"),
        ("auto", {"E": 0}, "above 0"),
        ("auto", {"E": "small"}, "number"),
        ("auto", {"mx": "PAM250"}, "PAM240"),
        ("auto", {"max": True, "F1": 0.5}, "cannot be used with"),
        ("auto", {"format": "docx"}, "docx"),
        ("auto", {"min_profile_coverage": 80}, "from 0 to 1"),
        ("auto", {"include_taxonomy": [9606]}, "globins has none"),
        ("hmmsearch", {}, "for phmmer"),
        ("phmmer", {"input": PROFILE}, "for hmmsearch"),
        ("hmmscan", {}, "holds sequences"),
        ("jackhmmer", {"database": "domains"}, "holds profiles"),
        ("jackhmmer", {"input": HEMOGLOBIN * 2}, "one query"),
        ("jackhmmer", {"best": True}, "iterative"),
        ("jackhmmer", {"iterations": 21}, "20"),
        ("blastp", {}, "phmmer"),
    ],
)
def test_refusals_say_why(server, algo, fields, words):
    body = {"input": HEMOGLOBIN, "database": "globins", **fields}
    assert words in refusal(server.http.post(f"/search/{algo}", json=body), 422)


def test_fields_without_effect_are_pointed_out(server, clean):
    fields = {"ince": 5, "T": 500, "domT": 5, "email_address": "a@example.org", "mxfile": "x"}
    body = {"input": HEMOGLOBIN, "database": "globins", **fields}
    reply = server.http.post("/search/phmmer", json=body).json()
    assert [line.split()[0] for line in reply["warnings"]] == [
        "'ince'",
        "email_address",
        "'mxfile'",
        "T",
    ]
    assert scores(server, server.finish(reply["id"])["id"]) == clean


def test_aligned_fasta_can_be_read_either_way(server):
    text = f">a\n{RESIDUES[:60]}--{RESIDUES[62:]}\n>b\n{RESIDUES}\n"

    def inspect(**fields):
        body = {"input": text, "database": "globins", **fields}
        found = server.http.post("/inspect/auto", json=body).json()
        return found["algo"], found["input_type"], found["queries"]

    assert inspect() == ("hmmsearch", "msa", 1)
    assert inspect(format="fasta") == ("phmmer", "multi_sequence", 2)
    assert inspect(database="domains") == ("hmmscan", "multi_sequence", 2)


def test_hmmsearch_takes_an_alignment_without_gaps(server):
    job = server.run("hmmsearch", f">a\n{RESIDUES}\n>b\nM{RESIDUES[1:]}\n", "globins")
    assert server.get(f"/search/{job}")["input_type"] == "msa"


def test_names_stay_text(server):
    job = server.run("phmmer", f'>../é"\\;%0d蛋.exe\n{RESIDUES}', "odd")
    described = {
        name: hit["metadata"]["description"] for hit in server.hits(job) for name in names([hit])
    }
    assert described["01E2"] == "café 蛋白"
    assert described["007"] == "caf\\xe9 in Latin-1"
    response = server.http.get(f"/download/{job}/tsv")
    assert response.headers["Content-Disposition"] == 'attachment; filename="0d_exe.tsv"'
    rows = [line.split("\t") for line in response.text.splitlines()]
    assert len({len(row) for row in rows}) == 1
    assert len(rows) == 5
    assert not any(cell.startswith(("=", "+", "@")) for row in rows for cell in row)
    for offer in server.get(f"/download/{job}"):
        assert server.download(job, offer["format"])


def test_e_mail_is_out_of_scope(server):
    job = server.run("phmmer", HEMOGLOBIN, "globins")
    response = server.http.patch(f"/search/{job}", json={"email_address": "a@example.org"})
    assert "out of hmmhive's scope" in refusal(response, 404)


def test_accessions_are_looked_up_in_the_chosen_database_and_then_in_others(server):
    job = server.run("auto", "HBB_CALAR\nMYG_HORSE", "domains")
    assert [each["query_length"] for each in server.get(f"/result/{job}")] == [146, 153]
    assert server.finish(server.submit("auto", " PF00041 ", "globins"))["algo"] == "hmmsearch"
    found = server.finish(server.submit("phmmer", "Q8P4S7", "proteins"))
    assert found["query_name"] == names(server.hits(found["id"]))[0] == "sp|Q8P4S7|METN_XANCP"


SAMPLES = [HEMOGLOBIN, PROFILE, (EXAMPLES / "globins.sto").read_text()]


@settings(max_examples=120)
@given(st.sampled_from(SAMPLES), st.floats(0, 1), st.integers(0, 200), st.text(max_size=8))
def test_damaged_input_is_read_or_refused(server, text, place, cut, inserted):
    start = int(place**3 * len(text))
    body = {"input": text[:start] + inserted + text[start + cut :], "database": "globins"}
    assert server.http.post("/inspect/auto", json=body).status_code in (200, 422)

"""What comes through HTTP is what the command line and HMMER give."""

import gzip
import io
import json
import math

import pyarrow.parquet
import pytest
from Bio import AlignIO

from support.compare import assert_same, run_hmmer, table_rows
from support.programs import hmmer, hmmhive
from support.samples import EXAMPLES, read_fasta
from support.web import HEMOGLOBIN, HMMER_THRESHOLDS, SEVENLESS, names, refusal

EBI_FLAGS = ["-E", 1, "--domE", 1, "--incdomE", 0.03]
EBI_FIELDS = {
    "stats": "id algo database elapsed user sys Z domZ Z_setby domZ_setby nmodels nseqs n_past_msv "
    "n_past_bias n_past_vit n_past_fwd nhits nreported nincluded ngained nlost ndropped "
    "first_gained_index",
    "hit": "index name acc seqidx evalue score bias pre_score sum_score lnP pre_lnP sum_lnP "
    "sortkey nexpected nregions nclustered noverlaps nenvelopes ndom nreported nincluded "
    "best_domain is_reported is_included is_new is_dropped window_length subseq_start metadata "
    "domains",
    "domain": "ienv jenv iali jali iorf jorf bitscore ievalue cevalue lnP envsc domcorrection "
    "dombias oasc is_reported is_included scores_per_pos scores_per_pos_length alignment_display "
    "display outcompeted significant uniq segments predicted_active_sites",
    "alignment": "n hmmfrom hmmto m sqfrom sqto l model mline aseq ppline rfline mmline csline "
    "ntseq hmmname hmmacc hmmdesc sqname sqacc sqdesc identity similarity",
}


def sides(samples, program):
    return (samples.queries, samples.profiles) if program == "hmmscan" else samples.sides(program)


@pytest.fixture(scope="module")
def globin_job(server):
    return server.run("phmmer", HEMOGLOBIN, "globins")


@pytest.mark.parametrize("program", ["phmmer", "hmmsearch", "hmmscan"])
def test_downloads_and_json_equal_hmmer(server, samples, program, tmp_path):
    queries, targets = sides(samples, program)
    theirs = run_hmmer(program, queries, targets, EBI_FLAGS, tmp_path)
    job = server.run(program, queries.read_text(), targets.stem)
    for format in ("tblout", "domtblout"):
        assert_same(server.download(job, format), theirs[f"--{format}"], format)
    report = [
        text.partition(b"\nQuery:")[2]
        for text in (server.download(job, "text"), theirs["-o"].read_bytes())
    ]
    assert report[0]
    assert_same(
        report[0],
        b"".join(
            line
            for line in report[1].splitlines(True)
            if not line.startswith((b"# Alignment of", b"# No hits satisfy"))
        ),
    )

    hit_rows, domain_rows = [], []
    for child in server.get(f"/result/{job}"):
        for hit in server.hits(child["id"], with_domains=True):
            start = [hit["metadata"]["identifier"], child["query_name"]]
            scores = [f"{hit['evalue']:.2g}", f"{hit['score']:.1f}", f"{hit['bias']:.1f}"]
            counts = (
                "nregions",
                "nclustered",
                "noverlaps",
                "nenvelopes",
                "ndom",
                "nreported",
                "nincluded",
            )
            hit_rows.append(
                [*start, *scores, f"{hit['nexpected']:.1f}", *(str(hit[n]) for n in counts)]
            )
            for domain in filter(lambda domain: domain["is_reported"], hit["domains"]):
                shown = domain["alignment_display"]
                ends = [
                    shown["hmmfrom"],
                    shown["hmmto"],
                    *(domain[n] for n in ("iali", "jali", "ienv", "jenv")),
                ]
                evalues = [f"{domain[name]:.2g}" for name in ("cevalue", "ievalue")]
                bits = [f"{domain['bitscore']:.1f}", f"{domain['dombias'] / math.log(2):.1f}"]
                domain_rows.append([*start, *evalues, *bits, *map(str, ends)])
    assert hit_rows
    assert hit_rows == [[r[0], r[2], *r[4:7], *r[10:18]] for r in table_rows(theirs["--tblout"])]
    assert domain_rows == [[r[0], r[3], *r[11:21]] for r in table_rows(theirs["--domtblout"])]


@pytest.mark.parametrize(
    ("program", "fields", "flags"),
    [
        (
            "phmmer",
            {"mx": "pam70", "popen": 0.1, **HMMER_THRESHOLDS},
            ["--mx", "PAM70", "--popen", 0.1],
        ),
        (
            "phmmer",
            {"threshold": "bitscore", "T": 40},
            ["-T", 40, "--domT", 5, "--incT", 25, "--incdomT", 22],
        ),
        ("hmmscan", {"threshold": "cut_ga", "E": 1e-90}, ["--cut_ga"]),
        ("hmmsearch", {"nobias": True, "Z": 1e6}, [*EBI_FLAGS, "--nobias", "-Z", 1e6]),
        ("hmmsearch", {"best": True, "max_hits": 9}, [*EBI_FLAGS, "--best", "--max-hits", 9]),
        (
            "hmmscan",
            {"resolve_overlaps": True, "min_profile_coverage": 0.5},
            [*EBI_FLAGS, "--resolve-overlaps", "--min-profile-coverage", 0.5],
        ),
    ],
)
def test_options_and_filters_equal_the_command_line(server, samples, program, fields, flags):
    queries, targets = sides(samples, program)
    job = server.run("auto", queries.read_text(), targets.stem, **fields)
    expected = hmmhive("search", queries, targets, *flags, text=False).stdout
    assert expected.count(b"\n") > 2
    pasted = expected.replace(f"\t{queries.name}\t".encode(), b"\t\t")  # it has no source
    assert server.download(job, "tsv") == pasted


def test_typed_tables_hold_the_same_hits(server, globin_job, web_files):
    command = ["search", "-", web_files["globins"], *EBI_FLAGS, "--format", "gff3"]
    assert (
        server.download(globin_job, "gff3").decode() == hmmhive(*command, input=HEMOGLOBIN).stdout
    )
    expected = names(server.hits(globin_job))
    table = pyarrow.parquet.read_table(io.BytesIO(server.download(globin_job, "parquet")))
    assert list(dict.fromkeys(table["target"].to_pylist())) == expected
    (whole,) = json.loads(server.download(globin_job, "json"))
    assert whole == json.loads(server.download(globin_job, "jsonl"))
    assert [hit["name"] for hit in whole["hits"]] == expected


def test_a_script_written_for_ebi(server, web_files):
    listed = server.get("/search/databases")
    assert [(each["id"], each["type"], each["status"]) for each in listed[:2]] == [
        ("proteins", "seq", "enabled"),
        ("profiles", "hmm", "enabled"),
    ]
    residues = HEMOGLOBIN.split()[-1]
    job = server.submit("phmmer", residues, "globins", with_taxonomy=False, include_taxonomy=[])
    page = server.get(f"/result/{job}", wait=60, page_size=10)
    stats, hits = page["result"]["stats"], page["result"]["hits"]
    assert (page["status"], page["page_count"]) == ("SUCCESS", math.ceil(stats["nhits"] / 10))
    assert (stats["id"], stats["Z"], stats["nseqs"], hits[0]["domains"]) == (job, 94, 94, None)
    headers = [header for header, _ in read_fasta(web_files["globins"])]
    for hit in hits:
        assert headers[int(hit["name"]) - 1].split()[0] == hit["metadata"]["identifier"]
    domain = server.get(f"/result/{job}/domains", index=3)["domains"][0]
    shown = domain["alignment_display"]
    found = {"stats": stats, "hit": hits[0], "domain": domain, "alignment": shown}
    for kind, fields in EBI_FIELDS.items():
        assert set(fields.split()) <= found[kind].keys()
    same = sum(a.upper() == b for a, b in zip(shown["model"], shown["aseq"], strict=True))
    assert shown["sqname"] == names(hits)[3]
    assert shown["identity"] == [same / (shown["hmmto"] - shown["hmmfrom"] + 1), same]
    in_files = json.loads(server.download(job, "jsonl"))["hits"][3]["domains"][0]["identity"]
    assert shown["column_identity"] == in_files == same / shown["n"]
    assert server.http.get(f"/search/{job}/query").text == residues
    assert job in [each["id"] for each in server.get("/search")]
    assert server.http.post(f"/download/{job}/fullfasta").status_code == 204
    offer = {each["format"]: each for each in server.get(f"/download/{job}")}["fullfasta"]
    assert offer["status"] == "AVAILABLE"
    assert gzip.decompress(server.http.get(offer["url"]).content).count(b">") == stats["nincluded"]


def test_sequence_and_alignment_downloads(server, globin_job, web_files, tmp_path):
    query = tmp_path / "query.fa"
    query.write_text(HEMOGLOBIN)
    theirs = run_hmmer("phmmer", query, web_files["globins"], EBI_FLAGS, tmp_path)
    assert_same(server.download(globin_job, "stockholm"), theirs["-A"])
    rows = {row.id: str(row.seq).upper() for row in AlignIO.read(theirs["-A"], "stockholm")}
    for format, reader in [("afa", "fasta"), ("clustal", "clustal"), ("phylip", "phylip")]:
        ours = AlignIO.read(io.StringIO(server.download(globin_job, format).decode()), reader)
        assert [str(row.seq).upper().replace(".", "-") for row in ours] == list(rows.values())
    assert server.download(globin_job, "psiblast").split()[0].decode() == next(iter(rows))

    def fasta(format):
        (tmp_path / format).write_bytes(server.download(globin_job, format))
        return {header.split()[0]: residues for header, residues in read_fasta(tmp_path / format)}

    a3m = fasta("a3m")
    assert list(a3m) == ["HBB_HUMAN", *rows]
    assert {sum(not letter.islower() for letter in row) for row in a3m.values()} == {146}
    proteins = {
        header.split()[0]: residues for header, residues in read_fasta(web_files["globins"])
    }
    included = names(server.hits(globin_job, only="included"))
    assert fasta("fullfasta") == {name: proteins[name] for name in included}
    envelopes = {}
    for name, *row in table_rows(theirs["--domtblout"]):
        start, end = map(int, row[18:20])
        if name in included and float(row[10]) <= 0.03:
            envelopes[f"{name}/{start}-{end}"] = proteins[name][start - 1 : end]
    assert fasta("fasta") == envelopes


def test_an_alignment_is_searched_as_its_profile(server, web_files, tmp_path):
    hmmer("hmmbuild", tmp_path / "built.hmm", EXAMPLES / "globins.sto")
    theirs = run_hmmer(
        "hmmsearch", tmp_path / "built.hmm", web_files["globins"], EBI_FLAGS, tmp_path
    )
    job = server.run("hmmsearch", (EXAMPLES / "globins.sto").read_text(), "globins")
    assert server.get(f"/search/{job}")["input_type"] == "msa"
    ours, expected = table_rows(server.download(job, "tblout")), table_rows(theirs["--tblout"])
    assert [[row[0], *row[4:]] for row in ours] == [[row[0], *row[4:]] for row in expected] != []


def test_sorting_filtering_and_paging_50000_hits(server):
    job = server.run("phmmer", HEMOGLOBIN, "many")
    last = server.get(f"/result/{job}", page=1000)
    assert (last["hit_count"], last["page_count"]) == (50_000, 1000)
    assert [hit["index"] for hit in last["result"]["hits"]] == list(range(49_950, 50_000))
    assert server.hits(job, page=1001, page_size=50) == []
    assert names(server.hits(job, sort="name", order="desc", page_size=2)) == [
        "copy9999",
        "copy9998",
    ]
    scores = [hit["score"] for hit in server.hits(job, sort="score", page_size=3000)]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]
    matching = names(server.hits(job, filter="COPY4999 group", sort="name"))
    assert matching == ["copy4999", *(f"copy4999{digit}" for digit in range(10))]
    overview = server.get(f"/result/{job}/overview")
    assert sum(bar["included"] + bar["others"] for bar in overview["histogram"]) == 50_000


@pytest.mark.parametrize("sort", ["description", "domains"])
def test_equal_keys_stay_in_the_order_of_rank(server, samples, sort):
    def key(hit):
        return (
            hit["metadata"]["description"].casefold() if sort == "description" else hit["nreported"]
        )

    job = server.run(
        "hmmsearch", samples.profiles.read_text().partition("\n//")[0] + "\n//\n", "proteins"
    )
    hits = server.hits(job)
    assert names(server.hits(job, sort=sort)) == names(sorted(hits, key=key)) != names(hits)


def test_figures_agree_with_the_hits(server, samples):
    header, residues = read_fasta(samples.queries)[2]
    job = server.run("phmmer", f">{header}\n{residues}", "proteins", E=50, domE=50)
    hits, overview = server.hits(job), server.get(f"/result/{job}/overview")
    spans = [span for hit in hits for span in hit["query_spans"]]
    depth = [sum(both) for both in zip(*overview["depth"].values(), strict=True)]
    assert depth == [sum(a <= at <= b for a, b in spans) for at in range(1, len(residues) + 1)]
    for bar in overview["histogram"]:
        low = -1 if bar["low"] is None else 10.0 ** bar["low"]
        high = math.inf if bar["high"] is None else 10.0 ** bar["high"]
        inside = [hit["is_included"] for hit in hits if low < hit["evalue"] <= high]
        assert (bar["included"], bar["others"]) == (sum(inside), len(inside) - sum(inside))


def test_a_scan_gives_the_architecture(server):
    job = server.run("hmmscan", SEVENLESS, "domains", threshold="cut_ga")
    architecture = server.get(f"/result/{job}/overview")["architecture"]
    assert {domain["name"] for domain in architecture[:-1]} == {"fn3"}
    assert architecture[-1]["name"] == "Pkinase"
    assert all(hit["domains"] for hit in server.hits(job))
    assert "tsv" in refusal(server.http.get(f"/download/{job}/stockholm"), 404)


def test_the_weaker_of_overlapping_domains_is_outcompeted(server, samples):
    job = server.run("hmmscan", samples.proteins.read_text(), "profiles")
    crowded = [each for each in server.get(f"/result/{job}") if each["number_of_hits"] > 1]
    beaten = 0
    for query in crowded:
        domains = [
            d for hit in server.hits(query["id"]) for d in hit["domains"] if d["is_reported"]
        ]
        for domain in domains:
            rivals = [
                other
                for other in domains
                if other is not domain
                and not other["outcompeted"]
                and other["iali"] <= domain["jali"]
                and domain["iali"] <= other["jali"]
            ]
            assert domain["outcompeted"] == bool(rivals)
            beaten += domain["outcompeted"]
    assert beaten


def test_a_table_of_cutoffs_decides_instead_of_e_values(server):
    fields = {"cutoffs": "name\tthreshold\nfn3\t100\nPkinase\t999\n", "Z": 1e60}
    assert names(server.hits(server.run("hmmscan", SEVENLESS, "domains", **fields))) == ["fn3"]
    assert server.hits(server.run("hmmscan", SEVENLESS, "domains", E=1, **fields)) == []


def test_every_download_copes_without_hits_or_domains(server):
    for fields in ({"E": 1e-200}, {"domE": 1e-200, "incdomE": 1e-200}):
        job = server.run("phmmer", HEMOGLOBIN, "globins", **fields)
        assert all(hit["query_spans"] == [] for hit in server.hits(job))
        assert not any(server.get(f"/result/{job}/overview")["depth"]["included"])
        files = {
            e["format"]: server.download(job, e["format"]) for e in server.get(f"/download/{job}")
        }
        assert files["stockholm"] == files["fasta"] == b""
        assert files["text"].endswith(b"[ok]\n")

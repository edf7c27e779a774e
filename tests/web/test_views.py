"""Taxonomy and domain architectures, through EBI's routes."""

import re
from collections import Counter, defaultdict

import pytest

from support.compare import assert_same, run_hmmer, table_rows
from support.samples import EXAMPLES, read_fasta, write_fasta
from support.taxonomy import MERGED, TAXA, ancestry
from support.web import HEMOGLOBIN, HMMER_THRESHOLDS, SEVENLESS, names, refusal


def lineage(header):
    taxon = int(re.search(r"OX=(\d+)", header)[1])
    taxon = MERGED.get(taxon, taxon)
    return ancestry(taxon) if taxon in TAXA else [0, 1]


def nodes(tree):
    return [tree, *(node for child in tree["children"] or () for node in nodes(child))]


@pytest.fixture(scope="module")
def query(samples):
    return ">{}\n{}\n".format(*read_fasta(samples.queries)[0])


@pytest.fixture(scope="module")
def job(server, query):
    fields = {"with_taxonomy": True, "with_architecture": True, "incE": 1e-30}
    return server.run("phmmer", query, "species", **fields)


def test_the_tree_counts_and_filters_the_hits(server, job):
    hits = server.hits(job)
    lineages = [lineage(hit["metadata"]["description"]) for hit in hits]
    included = [line for hit, line in zip(hits, lineages, strict=True) if hit["is_included"]]
    assert 0 < len(included) < len(hits)
    for route, counted in ((f"/taxonomy/{job}/tree", included), (f"/result/{job}/taxa", lineages)):
        found = {node["id"]: node["hitcount"] for node in nodes(server.get(route)["tree"])}
        assert found == Counter(taxon for line in counted for taxon in line)
    for node in nodes(server.get(f"/taxonomy/{job}/tree")["tree"]):
        assert (len(node["hitdist"]), sum(node["hitdist"])) == (30, node["hitcount"])
    graph = server.get(f"/taxonomy/{job}/distribution")["graph"]
    totals = dict(zip(graph["categories"], map(sum, zip(*graph["data"], strict=True)), strict=True))
    assert totals["Bacteria"] == sum(2 in line for line in included) > 0
    assert (sum(totals.values()), len(graph["labels"])) == (len(included), 30)

    wanted = [hit for hit, line in zip(hits, lineages, strict=True) if {562, 40674} & set(line)]
    assert server.hits(job, taxonomy_ids=[562, 40674]) == wanted != []
    assert server.hits(job, taxon=["Escherichia coli", "mammalia"]) == wanted
    for hit, line in zip(hits, lineages, strict=True):
        assert not line[0] or hit["metadata"]["species"] == TAXA[line[0]][2]
    rows = table_rows(server.download(job, "tblout", taxonomy_ids=[562, 40674]))
    assert [row[0] for row in rows] == names(wanted)
    assert "Check its id" in refusal(server.http.get(f"/download/{job}/tsv?taxonomy_ids=77"), 422)


def test_headers_give_a_flat_tree_without_a_taxonomy(server, query):
    job = server.run("phmmer", query, "proteins")
    species = Counter(hit["metadata"]["species"] for hit in server.hits(job))
    children = server.get(f"/result/{job}/taxa")["tree"]["children"]
    assert {node["name"]: node["hitcount"] for node in children} == species
    assert len(server.hits(job, taxon=children[0]["name"])) == children[0]["hitcount"]


def test_taxa_are_found_by_name_and_id(server):
    genera = server.get("/taxonomy/search", q="bacil", database="species")
    assert {each["name"] for each in genera} == {"Bacillus", "Bacillus subtilis"}
    assert server.get("/taxonomy/search", q="bacil", database="globins") == []
    outer, inner, other = (server.get(f"/taxonomy/{taxon}") for taxon in (2, 469598, 2759))
    assert (inner["id"], inner["rank"], inner["depth"]) == (562, "species", 4)
    assert outer["lft"] < inner["lft"] < inner["rgt"] < outer["rgt"] == other["lft"] - 1
    assert "77" in refusal(server.http.get("/taxonomy/77"), 404)


def test_a_search_of_clades_equals_hmmer_on_their_sequences(server, query, web_files, tmp_path):
    clades = {"include_taxonomy": [2, 40674], "exclude_taxonomy": [83333]}
    job = server.run("phmmer", query, "species", **clades, **HMMER_THRESHOLDS)
    records = read_fasta(web_files["species"].with_suffix(".fa"))
    inside = [r for r in records if {2, 40674} & set(lineage(r[0])) and 83333 not in lineage(r[0])]
    (tmp_path / "query.fa").write_text(query)
    subset = write_fasta(tmp_path / "subset.fa", inside)
    theirs = run_hmmer("phmmer", tmp_path / "query.fa", subset, [], tmp_path)
    assert_same(server.download(job, "domtblout"), theirs["--domtblout"], "domtblout")
    assert server.get(f"/search/{job}").items() >= clades.items()


def test_architectures_equal_those_from_hmmscan(server, samples, tmp_path):
    fused = "".join(residues for _, residues in read_fasta(samples.queries))
    job = server.run("phmmer", f">fused\n{fused}", "species", E=1000)
    theirs = run_hmmer("hmmscan", samples.proteins, samples.profiles, ["--cut_ga"], tmp_path)
    kept, overlaps = defaultdict(list), 0
    for row in sorted(table_rows(theirs["--domtblout"]), key=lambda row: -float(row[13])):
        start, end = int(row[17]), int(row[18])
        if any(start <= b and a <= end for a, b, _ in kept[row[3]]):
            overlaps += 1
        else:
            kept[row[3]].append((start, end, row[1].partition(".")[0]))
    expected = defaultdict(list)
    for name in names(server.hits(job)):
        expected[" ".join(family for *_, family in sorted(kept[name])) or "-"].append(name)
    assert overlaps and len(expected) > 4

    reply = server.get(f"/architecture/{job}", wait=60, all_hits=True)
    groups = {g["architecture"]["accessions"]: g["count"] for g in reply["architectures"]}
    assert groups == {key: len(members) for key, members in expected.items()}
    assert list(groups.values()) == sorted(groups.values(), reverse=True)
    for key, members in expected.items():
        assert names(server.hits(job, architecture=key)) == members
        assert [
            r[0] for r in table_rows(server.download(job, "tblout", architecture=key))
        ] == members
        drawn = server.get(f"/architecture/{job}/{key}", all_hits=True, page_size=999)
        for name, each in zip(members, drawn["architectures"], strict=True):
            spans = [(r["ali_start"], r["ali_end"]) for r in each["graphics"]["regions"]]
            assert spans == [(start, end) for start, end, _ in sorted(kept[name])]
    by_default = server.get(f"/architecture/{job}")["architectures"]
    assert sum(group["count"] for group in by_default) == len(server.hits(job, only="included"))

    again = server.run("phmmer", f">fused\n{fused}", "proteins", E=1000)
    scans = server.get("/status")["queue"]["completed"]
    assert server.get(f"/architecture/{again}", wait=60, all_hits=True) == reply
    assert server.get("/status")["queue"]["completed"] == scans


def test_the_querys_own_domains(server):
    def regions(job, **query):
        found = server.get(f"/architecture/{job}/annotations", wait=60, **query)["annotations"]
        return [[(r["text"], r["start"]) for r in each["regions"]] for each in found]

    scan = server.run("hmmscan", SEVENLESS, "domains", threshold="cut_ga")
    (own,) = regions(server.run("phmmer", SEVENLESS, "globins"), profiles="domains")
    assert [own] == regions(scan)
    assert [name for name, _ in own[-2:]] == ["fn3", "Pkinase"]
    profile = (EXAMPLES / "globins.hmm").read_text()
    assert regions(server.run("hmmsearch", profile, "globins")) == []
    named = server.get("/architecture/name/PF00041 PF00069", profiles="domains")
    assert named["names"] == "fn3 Pkinase"
    for route in (f"/architecture/{scan}", f"/taxonomy/{scan}/tree"):
        assert "hits are profiles" in refusal(server.http.get(route), 409)
    job = server.run("phmmer", HEMOGLOBIN, "globins")
    assert "no database" in refusal(server.http.get(f"/architecture/{job}?profiles=odd"), 404)

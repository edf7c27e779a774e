"""Reading a taxdump, finding taxa in it, and giving sequences theirs."""

import random
import tarfile
from array import array
from collections import Counter

import pytest

from hmmhive import InputError, OptionError
from hmmhive.database.classifier import Classifier
from hmmhive.database.taxonomy import Taxonomy, taxonomy_sections
from hmmhive.formats.labels import make_label
from hmmhive.formats.taxdump import read_taxdump
from hmmhive.native import core
from hmmhive.notices import Notices
from support.taxonomy import TAXA, ancestry, write_taxdump


def taxonomy_of(path, taxa=()):
    sections = taxonomy_sections(read_taxdump(path))
    for added in (taxa[::2], taxa[1::2]):
        sections |= Taxonomy(sections.get).totals_with(Counter(added))
    return Taxonomy(sections.get)


@pytest.fixture
def dump(tmp_path):
    return write_taxdump(tmp_path / "taxdump")


@pytest.mark.parametrize("seed", range(20))
def test_clades_are_those_of_a_walk_up_the_tree(tmp_path, seed):
    rng = random.Random(seed)
    ids = rng.sample(range(1, 2**32), rng.randint(1, 60))
    taxa = {i: (rng.choice(ids[:n] or [i]), "clade", f"T{i}") for n, i in enumerate(ids)}
    shuffled = dict(rng.sample(list(taxa.items()), len(taxa)))
    held = rng.choices([0, *ids], k=200)
    taxonomy = taxonomy_of(write_taxdump(tmp_path, shuffled, {}, {}), held)
    lines = {0: [0]} | {i: ancestry(i, taxa) for i in ids}
    for i in ids:
        assert [taxon.id for taxon in taxonomy.lineage(i)] == lines[i][::-1]
        assert taxonomy.get(i).sequences == sum(i in lines[h] for h in held)
    for _ in range(20):
        wanted, excluded = (set(rng.choices([0, *ids], k=rng.randint(0, 3))) for _ in range(2))
        clades = taxonomy.clades(
            [str(i) for i in wanted], [f"t{i}" if i else "0" for i in excluded]
        )
        inside = set(taxonomy.ids_in(clades))
        assert inside == {
            i for i, line in lines.items() if (wanted or {i}) & {*line} and not excluded & {*line}
        }
        assert taxonomy.sequences_in(clades) == sum(h in inside for h in held)


def test_a_taxdump_reads_the_same_however_it_is_saved(dump, tmp_path):
    clean = taxonomy_sections(read_taxdump(dump))
    with tarfile.open(tmp_path / "taxdump.tar.gz", "w:gz") as archive:
        archive.add(dump, "new_taxdump")
    assert taxonomy_sections(read_taxdump(tmp_path / "taxdump.tar.gz")) == clean
    assert taxonomy_sections(read_taxdump(dump / "nodes.dmp")) == clean
    for file in dump.iterdir():
        file.write_text(file.read_text() + "\n", "utf-8-sig", newline="\r\n")
    assert taxonomy_sections(read_taxdump(dump)) == clean


@pytest.mark.parametrize(
    ("taxa", "cause"),
    [
        ({7: (8, "genus", "A")}, "lacks taxon 8, the parent of 7"),
        ({7: (8, "genus", "A"), 8: (7, "genus", "B")}, "ancestors of taxon 7 form a circle"),
        ({"07227": (2, "genus", "A")}, "has taxon 7227 twice"),
        ({"x": (2, "genus", "A")}, "nodes.dmp, line 16: 'x"),
        ({n: (n - 1 if n > 200 else 1, "clade", "A") for n in range(200, 500)}, "over 200 ances"),
    ],
)
def test_a_bad_taxdump_is_refused_with_its_cause(tmp_path, taxa, cause):
    with pytest.raises(InputError, match=cause):
        taxonomy_of(write_taxdump(tmp_path, TAXA | taxa))


def test_what_is_no_taxdump_is_refused(dump, tmp_path):
    whole = tmp_path / "taxdump.tar.gz"
    with tarfile.open(whole, "w:gz") as archive:
        archive.add(dump, ".")
    whole.write_bytes(whole.read_bytes()[:200])
    (dump / "names.dmp").unlink()
    for path, cause in ((whole, "truncated"), (dump, "names.dmp is missing"), ("no", "No such")):
        with pytest.raises(InputError, match=f"{cause}.* Give NCBI's"):
            read_taxdump(path)


def test_no_cut_of_an_archive_passes_for_a_whole_one(dump, tmp_path):
    path = tmp_path / "taxdump.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(dump, ".")
    whole = path.read_bytes()
    assert read_taxdump(path).names == read_taxdump(dump).names
    wrong_checksum = whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:]
    for damaged in (wrong_checksum, *(whole[:size] for size in range(len(whole)))):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="truncated or damaged"):
            read_taxdump(path)


def test_an_archive_is_known_by_its_content(dump, tmp_path):
    with tarfile.open(path := tmp_path / "taxdump.tar.gz", "w:bz2") as archive:
        archive.add(dump, ".")
    assert read_taxdump(path).names == read_taxdump(dump).names


def test_taxa_are_found_as_people_name_them(dump):
    taxonomy = taxonomy_of(dump, [9606, 562, 83333, 83333, 1423])
    for spelling in ("9606", "Homo sapiens", "homo_sapiens", "Human"):
        assert taxonomy.clades([spelling]) == taxonomy.clades(["9606"])
    assert taxonomy.get(469598) == (562, "Escherichia coli", "species", 2, 3)
    assert taxonomy.get(12345) is None
    assert [taxon.id for taxon in taxonomy.search("COLI")] == [562, 83333]
    assert [taxon.id for taxon in taxonomy.search("bac")] == [2, 1386, 1423]
    assert taxonomy.search("Mus") == taxonomy.search("(") == []
    assert taxonomy.clades(["Bacillus"]) == taxonomy.clades(["1386"])
    with pytest.raises(OptionError, match=r"Did you mean Homo sapiens \(9606\)"):
        taxonomy.clades(["Homo sapeins"])
    with pytest.raises(OptionError, match=r"1386 \(genus in Bacteria\) or 55087 \(genus in Insec"):
        taxonomy_of(dump, [1423, 55087]).clades(["bacillus"])


def test_a_sequence_gets_its_taxon_from_the_map_or_its_header(dump, tmp_path):
    headers = {
        "sp|P1|A Globin OS=Homo sapiens OX=9606 GN=A": 9606,
        "UniRef90_P2 Globin n=3 Tax=Mammalia TaxID=40674 RepID=B": 40674,
        "merged OS=Escherichia sp. OX=469598": 562,
        "WP_1.1 globin [Bacillus subtilis]": 1423,
        "17 7150 10090": 10090,
        "unknown OS=Homo sapiens OX=999": 0,
        "homonym OS=Bacillus": 0,
        "silent": 0,
        "older OS=Bacillus subtilis (strain 168) GN=x": 1423,
        "sp|P9|B OX=9606": 7227,
        "WP_9.2": 10239,
    }
    labels = b"".join(make_label(h.split()[0], "", h.partition(" ")[2]) for h in headers)
    (tmp_path / "map").write_text("P9\t7227\nWP_9\t10239\nGCF_1.2\t83333\n")
    classifier = Classifier(dump, tmp_path / "map", None)
    found = array("I", (core.taxon_in(header.encode()) for header in headers)).tobytes()
    assert list(array("I", classifier.taxa(labels, found, ""))) == [*headers.values()]
    of_file = classifier.taxa(make_label("k141_1"), bytes(4), "bins/GCF_1.2.faa.gz")
    assert list(array("I", of_file)) == [83333]
    told = []
    classifier.report(Notices(warn=told.append))
    assert [line.split(".")[0] for line in told] == [
        "1 of 12 sequences have a taxon that the taxonomy lacks, such as 999",
        "2 of 12 sequences name no known taxon",
    ]

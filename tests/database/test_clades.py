"""A database with a taxonomy: what it stores, and searches within clades through each door."""

import csv
import json
import re
from itertools import cycle

import pytest

import hmmhive as api
from hmmhive import InputError, OptionError, append_database, build_database
from hmmhive.engine.request import Request
from hmmhive.formats.taxon_map import read_taxon_map
from hmmhive.notices import Notices
from hmmhive.views.taxonomy import HitTaxa
from support.compare import assert_same, table_rows
from support.daemon import Client, fasta, request
from support.processes import free_port
from support.programs import hmmer, hmmhive
from support.samples import read_fasta, write_fasta
from support.taxonomy import MERGED, TAXA, ancestry, write_taxdump

GIVEN = [9606, 10090, 7227, 562, 83333, 1423, 10239, *MERGED, 999, None]
QUIET = {"notices": Notices(warn=lambda _: None)}


class Zoo:
    """The sample proteins, with the taxa of GIVEN in turn. One sequence is in every taxon."""

    def __init__(self, folder, samples):
        plain = [(re.sub(r" OS=.*", "", h), r) for h, r in read_fasta(samples.proteins)]
        plain += [(f"copy{n} the same", read_fasta(samples.queries)[0][1]) for n in range(10)]
        given = [taxon for taxon, _ in zip(cycle(GIVEN), plain)]
        pairs = zip(plain, given, strict=True)
        self.records = [(f"{h} OX={taxon}" if taxon else h, r) for (h, r), taxon in pairs]
        self.taxa = [MERGED.get(taxon, taxon if taxon in TAXA else 0) for taxon in given]
        self.of_name = {h.split()[0]: t for (h, _), t in zip(plain, self.taxa, strict=True)}
        self.fasta = write_fasta(folder / "zoo.fa", self.records)
        self.dump, self.hive = write_taxdump(folder / "taxdump"), folder / "zoo.hive"
        self.built = hmmhive("db", "build", self.fasta, "-o", self.hive, "--taxonomy", self.dump)

    def within(self, wanted, excluded=()):
        lines = [set(ancestry(taxon)) if taxon else {0} for taxon in self.taxa]
        chosen = [(not wanted or line & wanted) and not line & set(excluded) for line in lines]
        return [record for record, keep in zip(self.records, chosen, strict=True) if keep]


@pytest.fixture(scope="module")
def zoo(tmp_path_factory, samples):
    return Zoo(tmp_path_factory.mktemp("zoo"), samples)


def counts(database):
    return {taxon: database.taxonomy.get(taxon).sequences for taxon in (0, *TAXA)}


def test_merged_ids_follow_and_unknown_ones_are_counted(zoo):
    database = api.open_database(zoo.hive)
    assert counts(database) == {taxon: len(zoo.within({taxon})) for taxon in (0, *TAXA)}
    unknown = sum("OX=999" in header for header, _ in zoo.records)
    assert f"{unknown} of {len(database)} sequences have a taxon that" in zoo.built.stderr
    assert re.search(rf"^taxa: +{len(TAXA)}$", hmmhive("db", "info", zoo.hive).stdout, re.M)
    assert api.open_database(zoo.fasta).taxonomy is None


@pytest.mark.parametrize(
    ("program", "flags", "wanted", "excluded"),
    [
        ("hmmsearch", ["--taxa", "2"], {2}, []),
        ("phmmer", ["--taxa", "human, escherichia_coli"], {9606, 562}, []),
        ("hmmsearch", ["--exclude-taxa", "Mammalia; txid10239"], set(), [40674, 10239]),
        (
            "phmmer",
            ["--taxa", "Eukaryota", "--taxa", "0", "--exclude-taxa", "10090"],
            {2759, 0},
            [10090],
        ),
        ("jackhmmer", ["--taxa", "Bacteria", "--iterations", "2"], {2}, []),
    ],
)
def test_the_report_is_hmmers_on_just_those_sequences(
    zoo, samples, tmp_path, program, flags, wanted, excluded
):
    queries = samples.sides(program)[0]
    subset = write_fasta(tmp_path / "subset.fa", zoo.within(wanted, excluded))
    theirs = hmmer(program, *["-N", 2] * (program == "jackhmmer"), queries, subset).stdout
    ours = hmmhive("search", queries, zoo.hive, *flags, "--format", "hmmer").stdout
    assert "Domain annotation" in theirs and theirs.count(">> ") > 10
    assert_same(ours[ours.index("Query:") :], theirs[theirs.index("Query:") :])


def test_python_a_batch_and_a_server_on_shards_agree_with_hmmer(zoo, samples, tmp_path, processes):
    subset, table = write_fasta(tmp_path / "subset.fa", zoo.within({2759})), tmp_path / "table"
    hmmer("phmmer", "--tblout", table, samples.queries, subset)
    theirs = table_rows(table)
    sides, clade = (samples.queries, zoo.hive), ("--taxa", "Eukaryota")
    port, client_port, worker_port = free_port(), free_port(), free_port()
    server = processes.hmmhive(
        *("serve", zoo.hive, "--port", port, "--cport", client_port, "--wport", worker_port),
        *("--shards", 2, "--jobs-file", tmp_path / "jobs"),
    )
    server.wait_for_port(worker_port)
    workers = [processes.worker(worker_port, "--cpu", 1) for _ in range(2)]

    hits = [hit for result in api.search(*sides, taxa="Eukaryota") for hit in result]
    assert [(hit.name, f"{hit.evalue:.2g}") for hit in hits] == [(r[0], r[4]) for r in theirs]

    hmmhive("batch", "run", *sides, "--store", tmp_path / "store", "--cpu", 1, *clade)
    stored = hmmhive("batch", "export", tmp_path / "store", "--format", "tblout").stdout
    assert table_rows(stored) == theirs

    for worker in workers:
        worker.wait_for("ready: working")
    remote = ("search", samples.queries, f"http://127.0.0.1:{port}/zoo", *clade)
    hmmhive(*remote, "--tblout", tmp_path / "remote")
    assert table_rows(tmp_path / "remote") == theirs
    first = read_fasta(samples.queries)[0]
    with Client(client_port) as client:
        reply = client.ask(request("--seqdb 1 --taxa 2759", fasta(first)))
    assert reply.stats["Z"] == len(zoo.within({2759}))
    assert reply.stats["nreported"] == sum(row[2] == first[0].split()[0] for row in theirs)

    columns = ("--format", "tsv", "--columns", "target,taxon,species")
    expected = hmmhive("search", *sides, *clade, *columns).stdout
    assert "Homo sapiens" in expected
    assert hmmhive(*remote, *columns).stdout == expected
    assert hmmhive("batch", "export", tmp_path / "store", *columns).stdout == expected


def test_a_member_of_a_set_is_restricted_too(zoo, samples, tmp_path):
    halves = [write_fasta(tmp_path / f"{n}.fa", zoo.records[n::3]) for n in range(2)]
    database = build_database(halves, tmp_path / "set.hive", taxonomy=zoo.dump, **QUIET)
    for member in (1, 2):
        asked = Request(api.SearchOptions(taxa="2"), member=member)
        both = set(zoo.records[member - 1 :: 3]) & set(zoo.within({2}))
        assert asked.resolved(database).target_count(database) == len(both)


@pytest.mark.parametrize("more", [[], ["--best"]])
def test_tables_name_the_taxon_of_the_taxonomy(zoo, samples, more):
    def expected(name):
        if taxon := zoo.of_name[name]:
            return taxon, TAXA[taxon][2]
        return (999 if any(h.startswith(name) and "OX=999" in h for h, _ in zoo.records) else 0), ""

    command = ("search", samples.profiles, zoo.hive, *more)
    table = hmmhive(*command, "--format", "csv", "--columns", "target,taxon,species").stdout
    rows = [(name, int(t or 0), s) for name, t, s in list(csv.reader(table.splitlines()))[1:]]
    lines = map(json.loads, hmmhive(*command, "--format", "jsonl").stdout.splitlines())
    rows += [(h["name"], h["taxon"] or 0, h["species"]) for line in lines for h in line["hits"]]
    assert len({taxon for _, taxon, _ in rows}) == 9
    assert rows == [(name, *expected(name)) for name, _, _ in rows]


def test_the_tree_counts_every_hit_once_in_each_of_its_clades(zoo, samples):
    database = api.open_database(zoo.hive)
    result = next(iter(api.search(samples.queries, database)))
    lines = [ancestry(t) if (t := zoo.of_name[hit.name]) else [0, 1] for hit in result]
    taxa, seen = HitTaxa(result, database), set()
    clades = [taxa.tree()]
    for clade in clades:
        assert clade.ranks == [rank for rank, line in enumerate(lines) if clade.id in line]
        assert clade.id == 1 or taxa.within([clade.id]) == clade.ranks
        clades += clade.children
        seen.add(clade.id)
    assert seen == {taxon for line in lines for taxon in line}


def test_without_a_taxonomy_headers_give_a_flat_count(samples):
    result = next(iter(api.search(samples.queries, samples.proteins)))
    named = [re.search(r"OS=(.*?)(?: [A-Z]{2}=|$)", hit.description)[1] for hit in result]
    flat = HitTaxa(result, None).tree().children
    assert {clade.name: clade.hits for clade in flat} == {name: named.count(name) for name in named}


def test_appending_and_merging_keep_the_taxonomy_and_its_counts(zoo, tmp_path):
    expected = counts(api.open_database(zoo.hive))
    start = write_fasta(tmp_path / "start.fa", zoo.records[:100])
    rest = write_fasta(tmp_path / "rest.fa", zoo.records[100:])
    first = tmp_path / "first.hive"
    build_database(start, first, taxonomy=zoo.dump, **QUIET)
    assert counts(build_database([rest, first], tmp_path / "merged.hive", **QUIET)) == expected
    assert counts(append_database(first, rest, **QUIET)) == expected
    assert counts(build_database(first, first, **QUIET)) == expected


def test_a_newer_taxonomy_classifies_what_the_older_lacked(zoo, tmp_path):
    newer = write_taxdump(tmp_path / "newer", TAXA | {999: (10239, "species", "Novel virus")})
    database = build_database(zoo.hive, tmp_path / "new.hive", taxonomy=newer, **QUIET)
    assert database.taxonomy.get(999).sequences == sum("OX=999" in h for h, _ in zoo.records)


def test_a_map_names_sequences_or_files_and_overrides_headers(zoo, tmp_path):
    (tmp_path / "genomes").mkdir()
    write_fasta(tmp_path / "genomes/fly.faa", [("a", "MKV"), ("sp|P1|B OX=9606", "MKL")])
    write_fasta(tmp_path / "genomes/other.faa", [("WP_1.2", "MKV"), ("d OX=562", "MKL")])
    (table := tmp_path / "map.csv").write_text(
        "name,note,taxid\nfly,,7227\nP1,,10090\nWP_1,,1423\n"
    )
    arguments = ("-o", tmp_path / "g.hive", "--taxonomy", zoo.dump, "--taxon-map", table)
    assert not hmmhive("db", "build", tmp_path / "genomes", *arguments).stderr
    found = counts(api.open_database(tmp_path / "g.hive"))
    assert [found[taxon] for taxon in (7227, 10090, 1423, 562, 9606)] == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    "saved",
    [
        b"a\t9606\nb.1\t562\n",
        b"a 9606\r\nb.1 562\r\n\r\n",
        b'\xef\xbb\xbfprotein;taxon\n"a";9606\nb.1;562\nc;\n',
        b"name,tax_id\na,9606.0\nb.1,562.0\nc,NaN\n",
        "# a comment\na\t9606\nb.1\t562\n".encode("utf-16"),
        b"accession\taccession.version\ttaxid\tgi\na\ta.1\t9606\t7\nb.1\tb.1\t562\t8\n",
    ],
)
def test_a_map_as_people_save_it(tmp_path, saved):
    (tmp_path / "map").write_bytes(saved)
    assert read_taxon_map(tmp_path / "map") == {b"a": 9606, b"b.1": 562}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t9606\nb\thuman\n", "line 2: 'human' is not a taxon id"),
        ("a\t9606\na\t562\n", "line 2: 'a' has taxon 9606 on an earlier line"),
        ("a\nb\n", "gives no taxon"),
    ],
)
def test_a_bad_map_names_its_line(tmp_path, text, message):
    (tmp_path / "map").write_text(text)
    with pytest.raises(InputError, match=message):
        read_taxon_map(tmp_path / "map")


def test_what_cannot_be_restricted_says_why(zoo, samples, tmp_path):
    for database, taxa, message in [
        (zoo.fasta, "2", "has none. Build it with 'hmmhive db build --taxonomy'"),
        (samples.profiles, "2", "holds profiles"),
        (zoo.hive, "Mamalia", r"Did you mean|scientific name"),
        (zoo.hive, "55087", "has no sequence in the chosen clades"),
    ]:
        with pytest.raises(OptionError, match=message):
            list(api.search(samples.queries, database, taxa=taxa))
    with pytest.raises(InputError, match="a taxonomy is for sequences"):
        build_database(samples.profiles, tmp_path / "p.hive", taxonomy=zoo.dump)
    (table := tmp_path / "map").write_text("a\t2\n")
    with pytest.raises(OptionError, match="--taxon-map needs a taxonomy"):
        build_database(zoo.fasta, tmp_path / "s.hive", taxon_map=table)
    assert [path.name for path in tmp_path.iterdir()] == ["map"]

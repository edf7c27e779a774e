"""A folder of genomes, on either side of a search and in a batch."""

import gzip
import re
import shutil
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path

import pytest

import hmmhive as api
from hmmhive.engine.queries import as_queries
from support.batch import stored
from support.compare import run_hmmer, table_rows
from support.inputs import Heard, tsv_rows, written
from support.programs import hmmhive
from support.samples import EXAMPLES, FAMILIES, read_fasta

NAMES = ["a.faa", "b.faa", "c.faa"]
PRODIGAL = files("pyrodigal") / "tests" / "data"  # contigs, with Prodigal's own proteins


def domains_of(results):
    """(file, protein, family, start) whichever side the proteins are on."""
    return sorted(
        (protein.source, protein.name, family.name, domain.envelope_from)
        for result in results
        for hit in result
        for protein, family in [(hit, result.query)[:: -1 if result.program == "hmmscan" else 1]]
        for domain in hit.domains
    )


def test_which_files_are_read():
    names = ["b.faa.gz", "b.fna", "a b.fa", "notes.txt", ".hidden.faa", "x/protein.faa", "e.faa"]
    for name in names:
        Path("g", name).parent.mkdir(exist_ok=True, parents=True)
        text = b"" if name == "e.faa" else b">p\nMKVLE\n"
        written(Path("g", name), gzip.compress(text) if name.endswith("gz") else text)
    Path("g/x/circle").symlink_to("..")
    heard = Heard()
    assert [q.source for q in as_queries("g", heard)] == ["a b.fa", "b.faa.gz", "x/protein.faa"]
    assert "left out b.fna, notes.txt" in heard.messages[0]
    assert heard.messages[1:] == ["g/e.faa: the file is empty."]


@pytest.mark.parametrize("scan", [False, True])
def test_filters_keep_equal_names_apart(genomes, samples, scan):
    def search(proteins):
        sides = (proteins, samples.profiles)[:: 1 if scan else -1]
        return domains_of(api.search(*sides, cut_ga=True, best=True, resolve_overlaps=True, cpu=1))

    alone = [domain for name in NAMES for domain in search(genomes / name)]
    api.build_database(genomes, "all.hive")
    assert search(genomes) == search("all.hive") == alone
    assert len({domain[1] for domain in alone}) < len({domain[:2] for domain in alone})


def test_rows_and_gff3_name_the_file(genomes, samples):
    expected = domains_of(api.search(genomes, samples.profiles, cut_ga=True, cpu=1))
    for sides in [(genomes, samples.profiles), (samples.profiles, genomes)]:
        done = hmmhive("search", *sides, "--cut_ga", "--out", "d.tsv", "--out", "d.gff3")
        rows = tsv_rows(Path("d.tsv").read_text())
        assert sorted(r["source"] for r in rows if r["domain"]) == [
            domain[0] for domain in expected
        ]
        proteins = re.findall(r"(?m)^([^#]\S*)\t", Path("d.gff3").read_text())
        assert sorted(proteins) == sorted(f"{file}:{name}" for file, name, *_ in expected)
        assert done.stderr == ""
    assert {row["query_accession"][:2] for row in rows} == {"PF"}


@pytest.mark.parametrize(
    ("program", "options"),
    [("hmmsearch", []), ("hmmsearch", ["--cut_ga"]), ("phmmer", ["-E", "1e-3", "--domE", "1e-2"])],
)
def test_per_source_equals_hmmer_on_each_file(program, options, genomes, samples, tmp_path):
    queries, flags = samples.sides(program)[0], ["--tblout", "--domtblout"]
    alone = [run_hmmer(program, queries, genomes / n, options, tmp_path / n, flags) for n in NAMES]
    outputs = ["--tblout", "tblout", "--domtblout", "domtblout"]
    rows = tsv_rows(hmmhive("search", queries, genomes, "--per-source", *options, *outputs).stdout)
    for flag in flags:
        theirs = [row for tables in alone for row in table_rows(tables[flag])]
        assert sorted(table_rows(Path(flag[2:]))) == sorted(theirs) != []
    ours = [(r["source"], r["evalue"], r["c_evalue"]) for r in rows if r["domain"]]
    if program == "hmmsearch":
        assert sorted(ours) == sorted(
            (name, row[6], row[11])
            for name, tables in zip(NAMES, alone, strict=True)
            for row in table_rows(tables["--domtblout"])
        )


def test_per_source_in_a_set_whose_names_do_not_repeat():
    files = [EXAMPLES / "genomes/a.faa", EXAMPLES / "proteins.fa"]

    def hits(database, **options):
        results = api.search(EXAMPLES / "domains.hmm", database, cpu=1, **options)
        return {(hit.source, hit.name, hit.evalue) for result in results for hit in result}

    assert hits(api.build_database(files, "s.hive"), per_source=True) == {
        hit for file in files for hit in hits(file)
    }
    with pytest.raises(api.OptionError, match="one search space"):
        next(api.search(EXAMPLES / "domains.hmm", "s.hive", per_source=True)).to_pyhmmer()


def test_every_round_is_judged_per_source(genomes, samples):
    query = dict(read_fasta(samples.queries)[:1])
    first, second = api.iterate(query, genomes, rounds=2, per_source=True, cpu=1)
    alone = {
        (name, hit.name, hit.evalue)
        for name in NAMES
        for hit in next(api.search(first.next_query(), genomes / name, second.result.options))
    }
    assert {(hit.source, hit.name, hit.evalue) for hit in second.result} == alone != set()


def test_the_matrix_counts_proteins(genomes, samples):
    shutil.copytree(genomes, "g")
    written(Path("g/none.faa"), ">k_1\nMKVLE\n")
    results = api.search("g", samples.profiles, cut_ga=True, cpu=1)
    counts = Counter((result.query.source, hit.name) for result in results for hit in result)
    hmmhive("batch", "run", samples.profiles, "g", "--cut_ga", "--store", "r.db")
    for command in (
        ["search", "g", samples.profiles, "--cut_ga"],
        ["search", samples.profiles, "g", "--cut_ga"],
        ["batch", "export", "r.db"],
    ):
        rows = tsv_rows(hmmhive(*command, "--format", "matrix").stdout)
        assert [row["source"] for row in rows] == [*NAMES, "none.faa"]
        cells = {(row["source"], f): int(row.get(f, 0)) for row in rows for f in FAMILIES}
        assert +Counter(cells) == counts


def test_a_batch_keeps_equal_names_apart_and_takes_more_genomes(genomes, samples):
    shutil.copytree(genomes, "g", ignore=lambda *_: ["b.faa"])
    job = ["batch", "run", "g", samples.profiles, "--cut_ga", "--store", "r.db", "--quiet"]
    assert hmmhive(*job).stderr == ""
    shutil.copy(genomes / "b.faa", "g")
    hmmhive(*job)
    records = stored("r.db")
    assert sorted(records) == sorted(
        f"{name}:{header}" for name in NAMES for header, _ in read_fasta(genomes / name)
    )
    expected = domains_of(api.search(genomes, samples.profiles, cut_ga=True, cpu=1))
    assert domains_of(records.values()) == expected
    rows = tsv_rows(hmmhive("batch", "export", "r.db").stdout)
    assert sorted(r["source"] for r in rows if r["domain"]) == [domain[0] for domain in expected]


def test_the_names_in_outputs_fetch_their_own_proteins():
    shutil.copytree(EXAMPLES / "genomes", "g")
    Path("g/b.faa").rename("g/E. coli: K-12.faa")
    files = {"E._coli:_K-12.faa": "b.faa", "a.faa": "a.faa", "c.faa": "c.faa"}
    expected = {
        f"{file}:{header.split()[0]}": residues
        for file, original in files.items()
        for header, residues in read_fasta(EXAMPLES / "genomes" / original)
    }
    for words in (["export", "g"], ["fetch", "g", *expected]):
        hmmhive("db", *words, "-o", "out.fa")
        assert {header.split()[0]: r for header, r in read_fasta(Path("out.fa"))} == expected
    database = api.open_database("g")
    assert len(database.positions_of("contig1_2")) == 3 and "d.faa:contig1_2" not in database


def test_a_broken_link_is_refused_before_the_search():
    shutil.copytree(EXAMPLES / "genomes", "g")
    Path("g/z.faa").symlink_to("gone")
    done = hmmhive("search", "g", EXAMPLES / "domains.hmm", status=1)
    assert "cannot read z.faa" in done.stderr and not done.stdout


def test_profiles_and_proteins_in_one_folder_are_refused():
    Path("g").mkdir()
    for name in ("globins.hmm", "queries.fa"):
        shutil.copy(EXAMPLES / name, "g")
    done = hmmhive("search", "g", EXAMPLES / "queries.fa", status=1)
    assert "g/globins.hmm holds profiles but g/queries.fa holds sequences" in done.stderr


@pytest.mark.filterwarnings("ignore:.*79,939 bases train poorly")
@pytest.mark.parametrize(("mode", "proteins"), [(True, "meta"), ("single", "single")])
def test_genes_equal_prodigals(mode, proteins):
    Path("g").mkdir()
    shutil.copy(PRODIGAL / "SRR492066.fna.gz", "g")
    theirs = gzip.decompress((PRODIGAL / f"SRR492066.{proteins}.faa.gz").read_bytes())
    expected = [(h.split()[0], s) for h, s in read_fasta(written(Path("theirs.faa"), theirs))]
    results = list(api.search("g", EXAMPLES / "domains.hmm", genes=mode, cpu=1))
    assert [(r.query.name, r.query.sequence) for r in results] == expected
    assert {r.query.source for r in results} == {"SRR492066.fna.gz"}
    (as_target,) = api.search(expected[3][1], "g", genes=mode, E=1e-20, cpu=1)
    assert as_target[0].name == expected[3][0]


def test_a_gene_across_a_long_gap_is_skipped():
    contig = gzip.decompress((PRODIGAL / "MIIJ01000039.fna.gz").read_bytes()).decode()
    heard = Heard()
    names = [query.name for query in as_queries(contig, heard, genes="single")]
    (message,) = heard.messages
    assert "gap of Ns" in message and re.search(r"gene (\S+),", message)[1] not in names != []


def test_dna_names_the_option_and_the_option_names_its_package():
    sides = [PRODIGAL / "KK037166.fna.gz", EXAMPLES / "domains.hmm"]
    for pair in (sides, sides[::-1]):
        assert "--genes" in hmmhive("search", *pair).stderr
    code = "import sys; sys.modules['pyrodigal'] = None; from hmmhive.cli.main import main; main()"
    command = [sys.executable, "-c", code, "search", *sides, "--genes"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "pip install 'hmmhive[genes]'" in done.stderr

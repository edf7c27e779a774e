"""DNA and RNA profiles give HMMER's answers too."""

import random

import pytest

from support.compare import table_rows
from support.dropin import assert_drops_in, run_ours, run_theirs
from support.programs import hmmer
from support.samples import EXAMPLES, read_fasta, write_fasta

PROGRAMS = ["hmmsearch", "hmmscan"]


@pytest.fixture(scope="module")
def genes(tmp_path_factory):
    """Pressed profiles of three made-up genes, and sequences that hold diverged copies."""
    folder, chance = tmp_path_factory.mktemp("genes"), random.Random(5)

    def noise(length):
        return "".join(chance.choices("ACGT", k=length))

    def diverged(gene, rate):
        return "".join(chance.choice("ACGTN") if chance.random() < rate else b for b in gene)

    families = {f"gene{length}": noise(length) for length in (60, 130, 300)}
    (folder / "genes.sto").write_text(
        "".join(
            f"# STOCKHOLM 1.0\n#=GF ID {name}\n#=GF AC X{len(gene)}\n#=GF GA 25 20\n"
            + "".join(f"row{row} {diverged(gene, 0.2)}\n" for row in range(6))
            + "//\n"
            for name, gene in families.items()
        )
    )
    hmmer("hmmbuild", "--dna", folder / "genes.hmm", folder / "genes.sto")
    hmmer("hmmpress", folder / "genes.hmm")
    parts = [
        [noise(40), *(diverged(g, rate / 50) for g in chance.choices([*families.values()], k=2))]
        for rate in range(40)
    ]
    records = [(f"contig{n} number {n}", noise(25).join(part)) for n, part in enumerate(parts)]
    return folder / "genes.hmm", write_fasta(folder / "contigs.fa", records)


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize(
    "line", ["", "--cut_ga --acc", "--max -T 5 --incdomT 30 --nonull2", "-E 1e-9 -Z 99 --domZ 7"]
)
def test_outputs_are_hmmers(program, line, genes, tmp_path):
    ours = assert_drops_in(tmp_path, program, *line.split(), *genes)
    assert len(table_rows(ours.folder / "dom")) > 20


def test_search_points_to_these_commands(genes, tmp_path):
    assert "hmmhive hmmsearch" in run_ours(tmp_path, "search", *genes, status=1).stderr


def test_binary_profiles(genes, tmp_path):
    assert_drops_in(tmp_path, "hmmsearch", f"{genes[0]}.h3m", genes[1])


def test_rna_profiles(genes, tmp_path):
    hmmer("hmmbuild", "--rna", tmp_path / "rna.hmm", genes[0].with_suffix(".sto"))
    assert_drops_in(tmp_path, "hmmsearch", tmp_path / "rna.hmm", genes[1])


@pytest.mark.parametrize("program", PROGRAMS)
def test_bad_records_cost_only_themselves(program, genes, tmp_path):
    records = [(header, bases.lower()) for header, bases in read_fasta(genes[1])]
    bad = [("protein", "MKELQPIF"), ("genome", "ACGT" * 25_001)]
    dirty = write_fasta(tmp_path / "dirty.fa", [records[0], *bad, *records[1:]])
    dirty.write_bytes(dirty.read_bytes().replace(b"\n", b"\r\n") + b"; a comment\r\n")
    ours = run_ours(tmp_path, program, "--cpu", 2, "--domtblout", "dom", genes[0], dirty, status=3)
    theirs = run_theirs(tmp_path, program, "--domtblout", "dom", *genes)
    assert table_rows(ours.folder / "dom") == table_rows(theirs.folder / "dom")
    assert "line 4: 'E' is not a nucleotide (record protein)" in ours.stderr
    assert "line 5: record genome has over 100,000" in ours.stderr


def test_mixed_alphabets_are_refused(genes, tmp_path):
    mixed = tmp_path / "mixed.hmm"
    mixed.write_bytes(genes[0].read_bytes() + (EXAMPLES / "globins.hmm").read_bytes())
    ours = run_ours(tmp_path, "hmmsearch", mixed, genes[1], status=1)
    assert "globins4" in ours.stderr
    assert ours.text().count("\n//\n") == 3


@pytest.mark.parametrize("program", PROGRAMS)
def test_missing_cutoffs_are_named(program, genes, tmp_path):
    assert "gene60" in run_ours(tmp_path, program, "--cut_tc", *genes, status=1).stderr

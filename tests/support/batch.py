"""Inputs for batches, and direct runs of BLAST+ that judge them."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from Bio.Data.CodonTable import standard_dna_table

import hmmhive
from support.programs import hmmer, run
from support.samples import EXAMPLES, read_fasta, write_fasta

ZOUNDS = EXAMPLES / "zounds"
NO_REPORTS = {"BLAST_USAGE_REPORT": "false"}

_CODONS = {}
for _codon, _residue in standard_dna_table.forward_table.items():
    _CODONS.setdefault(_residue, []).append(_codon)


def reverse_complement(dna):
    return dna[::-1].translate(str.maketrans("ACGT", "TGCA"))


def gene(protein, number):
    """DNA for a protein. Six numbers in a row give the six frames, and relatives stay similar."""
    chance = random.Random(number)
    codons = (_CODONS.get(residue, ["NNN"]) for residue in protein)
    dna = "".join(chance.choice(c) if chance.random() < 0.2 else c[0] for c in codons)
    flanked = "ACG"[: number % 3] + dna + "TAA"
    return reverse_complement(flanked) if number % 6 >= 3 else flanked


@dataclass(frozen=True)
class BlastSamples:
    """Relatives, repeats and strangers, as protein and as DNA, with formatted databases."""

    folder: Path

    @classmethod
    def write(cls, folder):
        proteins = [(h, s) for h, s in read_fasta(EXAMPLES / "proteins.fa") if len(s) < 500]
        targets = proteins[::2]
        first = targets[0][1]
        targets.append(("twice a tandem repeat", first + "Q" * 20 + first))
        queries = [*proteins[::9], ("lonely no relatives", "CWCHWCPWCHCWMCW")]
        for name, records in (("queries", queries), ("targets", targets)):
            write_fasta(folder / f"{name}.prot", records)
            genes = [(header, gene(s, n)) for n, (header, s) in enumerate(records)]
            write_fasta(folder / f"{name}.nucl", genes)
        for kind in ("prot", "nucl"):
            make_blast_database(folder / f"targets.{kind}", kind, folder / kind)
        return cls(folder)

    def queries(self, program):
        return self.folder / f"queries.{'prot' if program in ('blastp', 'tblastn') else 'nucl'}"

    def database(self, program):
        return self.folder / ("prot" if program in ("blastp", "blastx") else "nucl")

    def fasta(self, program):
        return self.folder / f"targets.{self.database(program).name}"


def make_blast_database(fasta, kind, name, *options):
    run(["makeblastdb", "-in", fasta, "-dbtype", kind, "-out", name, *options], env=NO_REPORTS)
    return name


def blast(program, queries, database, *options, singly=False):
    """The output of each direct run: one for all queries, or one for each."""
    records = [f">{header}\n{letters}\n" for header, letters in read_fasta(Path(queries))]
    inputs = records if singly else ["".join(records)]
    return [run([program, "-db", database, *options], input=i, env=NO_REPORTS) for i in inputs]


def blast_table(*arguments, **options):
    return "".join(done.stdout for done in blast(*arguments, "-outfmt", 6, **options))


def blast_json(*arguments, **options):
    """BLAST's own account of each query, in a format that the product does not read."""
    outputs = (json.loads(done.stdout) for done in blast(*arguments, "-outfmt", 15, **options))
    return [each["report"]["results"]["search"] for o in outputs for each in o["BlastOutput2"]]


def hmmer_report(program, queries, targets, options=()):
    sides = (targets, queries) if program == "hmmscan" else (queries, targets)
    return hmmer(program, "--cpu", 0, *options, *sides).stdout


def stored(path, **options):
    with hmmhive.open_results(path, **options) as results:
        return dict(results.items())


def count_stored(path):
    """0 until the store exists."""
    if not Path(path).exists():
        return 0
    with hmmhive.open_results(path) as results:
        return len(results)


def write_names(path, count):
    """Queries for the fake program, or for a search that is to be quick."""
    return write_fasta(path, [(f"q{n}", "MKVLAAGIVG"[: 4 + n % 7]) for n in range(count)])

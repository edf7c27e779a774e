"""Small real data sets, rich in hits. Tests get them through the `samples` fixture."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from support.programs import DATA, ROOT, hmmer

EXAMPLES = ROOT / "examples"

# Long and short, single-domain, repeated and biased. All have GA, TC and NC cutoffs.
FAMILIES = ["ABC_tran", "AAA", "Collagen", "GTP_EFTU", "PK_Tyr_Ser-Thr", "RRM_1", "TPR_2"]
# Words in the descriptions of those families' members, and how many proteins to take for each.
TOPICS = {
    "import ATP-binding": 24,
    "protein kinase": 20,
    "longation factor": 20,
    "RNA-binding": 8,
    "ollagen": 4,
    "etratricopeptide": 4,
    "protease": 10,
}


def read_fasta(path):
    """(header without '>', residues) pairs."""
    records = (record.partition("\n") for record in ("\n" + path.read_text()).split("\n>")[1:])
    return [(header.strip(), "".join(lines.split())) for header, _, lines in records]


def write_fasta(path, records):
    path.write_text("".join(f">{header}\n{residues}\n" for header, residues in records))
    return path


def write_pfam(path, names):
    """The named Pfam profiles, pressed so that the real hmmscan can read them too."""
    keys = "\n".join(names) + "\n"
    hmmer("hmmfetch", "-o", path, "-f", DATA / "pfam.hmm", "-", input=keys)
    hmmer("hmmpress", path)
    return path


@cache
def uniprot():
    """20,000 real proteins."""
    return read_fasta(DATA / "db20k.fa")


@dataclass(frozen=True)
class Samples:
    """Plain files that every test shares: read them, never write beside them."""

    profiles: Path  # the 7 FAMILIES, pressed
    proteins: Path  # about 290 UniProt proteins
    queries: Path  # 4 of them, each with many homologues in `proteins` and a domain in `profiles`

    @classmethod
    def write(cls, folder):
        short = [record for record in uniprot() if len(record[1]) <= 1200]
        members = [[r for r in short if word in r[0]][:count] for word, count in TOPICS.items()]
        proteins = dict([*(record for group in members for record in group), *short[::95]])
        queries = [
            min((r for r in group if len(r[1]) >= length), key=lambda r: len(r[1]))
            for group, length in zip(members, (200, 290, 390, 150), strict=False)
        ]
        return cls(
            write_pfam(folder / "profiles.hmm", FAMILIES),
            write_fasta(folder / "proteins.fa", sorted(proteins.items())),
            write_fasta(folder / "queries.fa", queries),
        )

    def sides(self, program):
        """The query file and the target file for one of HMMER's programs."""
        return {
            "hmmsearch": (self.profiles, self.proteins),
            "phmmer": (self.queries, self.proteins),
            "jackhmmer": (self.queries, self.proteins),
            "hmmscan": (self.proteins, self.profiles),
        }[program]

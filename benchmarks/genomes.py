"""Time and memory of a folder of genomes, against one file of the same proteins.

The genomes are made of Swiss-Prot's proteins, under names that repeat as Prodigal's do.
"""

import argparse
import sys
from itertools import count, islice
from pathlib import Path

from common import DATA, HMMHIVE, RatioTable, fetch_reference, hardware, measure, scratch

from support.samples import read_fasta, write_fasta

PROFILES = DATA / "pf20.hmm"


def write_genomes(folder: Path, genomes: int, size: int) -> Path:
    """Each time round Swiss-Prot the proteins are rotated, since copies would be searched once."""
    proteins = [residues for _, residues in read_fasta(DATA / "sprot.fa")]
    coming = (residues[turn:] + residues[:turn] for turn in count() for residues in proteins)
    folder.mkdir()
    for number in range(genomes):
        records = [(f"contig_{i}", residues) for i, residues in enumerate(islice(coming, size))]
        write_fasta(folder / f"genome{number:04}.faa", records)
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genomes", type=int, default=100)
    parser.add_argument("--proteins", type=int, default=2000, help="in each genome")
    parser.add_argument("--cpu", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3, help="the least time counts")
    given = parser.parse_args()
    fetch_reference()
    print(hardware())
    table, options = RatioTable(), ["--cut_ga", "--resolve-overlaps", "--cpu", given.cpu]
    with scratch() as folder:
        few = write_genomes(folder / "few", given.genomes, given.proteins)
        many = write_genomes(folder / "many", 10 * given.genomes, given.proteins)
        joined = folder / "joined.faa"
        joined.write_bytes(b"".join(path.read_bytes() for path in sorted(few.iterdir())))
        for side, order in (("queries", 1), ("the database", -1)):
            commands = {
                genomes: [*HMMHIVE, "search", *[genomes, PROFILES][::order], *options, "--no-cache"]
                for genomes in (joined, few, many)
            }
            runs = [[measure(commands[g]) for g in (joined, few)] for _ in range(given.repeats)]
            one, apart = (min(each, key=lambda use: use.cpu) for each in zip(*runs, strict=True))
            work = f"{given.genomes:,} genomes as {side}"
            table.add(f"{work}, CPU", "one file", one.cpu, apart.cpu, 1 / 1.1)
            more = measure(commands[many]).private_mb
            work, peer = f"{10 * given.genomes:,} genomes as {side}", f"{given.genomes:,} genomes"
            table.add(f"{work}, memory", peer, apart.private_mb, more, 1 / 1.1, "MB")
    return not all(row.met for row in table.rows)


if __name__ == "__main__":
    sys.exit(main())

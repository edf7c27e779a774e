"""Three rounds of iterative search on sprot.fa, against jackhmmer with the same threads.

    python benchmarks/iteration.py [--queries N] [--cpu N]

The queries are the first of q20.fa that have 100 to 500 residues.
The reports, tables and alignments must be identical.
"""

import argparse

import common
from common import DATA, HMMHIVE, measure, reference_program

from support.compare import assert_same
from support.samples import read_fasta, write_fasta

TARGET = 3
OUTPUTS = ("-o", "--tblout", "--domtblout", "-A")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=2, help="how many")
    parser.add_argument("--cpu", type=int, default=0, help="threads for both; 0 is one")
    given = parser.parse_args()
    common.fetch_reference()
    print(common.hardware())
    with common.scratch() as folder:
        typical = [record for record in read_fasta(DATA / "q20.fa") if 100 <= len(record[1]) <= 500]
        queries = write_fasta(folder / "queries.fa", typical[: given.queries])
        built = folder / "sprot.hive"
        measure([*HMMHIVE, "db", "build", DATA / "sprot.fa", "-o", built])

        def outputs(side: str) -> list[object]:
            return [word for flag in OUTPUTS for word in (flag, folder / f"{side}{flag}")]

        shared = ["--cpu", given.cpu, queries]
        jackhmmer = [reference_program("jackhmmer"), "-N", 3]
        theirs = measure([*jackhmmer, *outputs("theirs"), *shared, DATA / "sprot.fa"])
        ours = measure([*HMMHIVE, "search", "--iterations", 3, *outputs("ours"), *shared, built])
        for flag in OUTPUTS:
            assert_same(folder / f"ours{flag}", folder / f"theirs{flag}", flag)
        report = (folder / "ours-o").read_text()
        rounds, rows = report.count("@@ New targets"), (folder / "ours--tblout").read_text()
        hits = sum(not row.startswith("#") for row in rows.splitlines())
        print(f"Identical: {given.queries} queries, {rounds} rounds, {hits:,} final hits.")
        table, peer = common.RatioTable(), f"jackhmmer --cpu {given.cpu}"
        table.add("3 rounds on sprot.fa, wall time", peer, theirs.wall, ours.wall, TARGET)
        table.add("3 rounds on sprot.fa, CPU time", peer, theirs.cpu, ours.cpu)


if __name__ == "__main__":
    main()

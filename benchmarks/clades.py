"""A search within a clade that is a tenth of the database, scattered through it.

python benchmarks/clades.py
"""

import sys

import common

from support.compare import table_rows
from support.taxonomy import write_taxdump

HUMAN, OTHER = 9606, 562
LEAST_RATIO = 5


def main() -> int:
    common.fetch_reference()
    records, profiles = common.split_records(common.DATA / "sprot.fa"), common.DATA / "pf20.hmm"
    with common.scratch() as folder:
        database, whole, tenth = folder / "all.hive", folder / "all.fa", folder / "tenth.fa"
        marked = [
            r.replace("\n", f" OX={OTHER if i % 10 else HUMAN}\n", 1) for i, r in enumerate(records)
        ]
        whole.write_text("".join(marked))
        tenth.write_text("".join(marked[::10]))
        dump = write_taxdump(folder / "taxdump")
        common.measure([*common.HMMHIVE, "db", "build", whole, "-o", database, "--taxonomy", dump])

        search = [*common.HMMHIVE, "search", profiles, database, "--cpu", 1, "--format", "hmmer"]
        everything = common.measure(search)
        clade = common.measure([*search, "--taxa", HUMAN, "--domtblout", folder / "ours"])
        hmmsearch = [common.reference_program("hmmsearch"), "--cpu", 0]
        theirs = common.measure([*hmmsearch, "--domtblout", folder / "theirs", profiles, tenth])
        same = table_rows(folder / "ours") == table_rows(folder / "theirs")
    table, work = common.RatioTable(), "20 profiles, a tenth of Swiss-Prot, CPU time"
    table.add(work, "hmmhive on all of it", everything.cpu, clade.cpu, LEAST_RATIO)
    table.add(work, "hmmsearch on that tenth", theirs.cpu, clade.cpu)
    print("The domains are HMMER's." if same else "The domains DIFFER from HMMER's.")
    return 0 if same and all(row.met for row in table.rows) else 1


if __name__ == "__main__":
    sys.exit(main())

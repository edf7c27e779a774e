"""Check identity with HMMER 3.4 on a wide sweep of real and synthetic searches.

The report, with every alignment and filter count, and both tables must be equal.

    python benchmarks/sweep.py                        everything
    python benchmarks/sweep.py --size 0.2             a fifth of the queries and of the targets
    python benchmarks/sweep.py --keep FOLDER repeats  one sweep; HMMER's outputs are reused
"""

import argparse
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from common import DATA, fetch_reference, scratch, split_records, spread

from support.compare import assert_same_files, output_files, run_hmmer, run_search, table_rows
from support.programs import hmmer
from support.synthetic import awkward_families

FLAGS = ("-o", "--tblout", "--domtblout")
QUERIES_PER_RUN = 100
SYNTHETIC_FAMILIES = 200

# The program, its queries and its targets, as the text of each record.
Sweep = tuple[str, list[str], list[str]]


def real(name: str, size: float) -> list[str]:
    return spread(split_records(DATA / name), size)


def synthetic(size: float) -> list[list[str]]:
    sides = awkward_families(Random(2024), max(3, round(SYNTHETIC_FAMILIES * size)))
    return [[f">{name}\n{residues}\n" for name, residues in side] for side in sides]


SWEEPS: dict[str, Callable[[float], Sweep]] = {
    "sequences": lambda size: ("phmmer", real("q500.fa", size), real("db20k.fa", size)),
    "profiles": lambda size: ("hmmsearch", real("pfam.hmm", size), real("db20k.fa", size)),
    "repeats": lambda size: ("phmmer", *synthetic(size)),
    "scan": lambda size: (
        "hmmscan",
        real("q500.fa", size) + synthetic(size)[1],
        real("pfam.hmm", size),
    ),
}


def hmmer_outputs(program: str, queries: Path, targets: Path, keep: Path) -> dict[str, Path]:
    """Run the real program, unless `keep` holds its outputs for the same input."""
    digest = hashlib.sha256(queries.read_bytes() + b"\0" + targets.read_bytes()).hexdigest()
    folder = keep / f"{program}-{digest[:16]}"
    if not (folder / "complete").exists():
        run_hmmer(program, queries, targets, [], folder, FLAGS)
        (folder / "complete").touch()
    return output_files(folder, program, FLAGS)


def differences(name: str, size: float, folder: Path, keep: Path) -> Iterator[str]:
    """Run one sweep, print its outcome, and yield the first difference of each run."""
    program, queries, targets = SWEEPS[name](size)
    database = folder / name
    database.write_text("".join(targets))
    if program == "hmmscan":
        hmmer("hmmpress", database)
    runs = []
    for start in range(0, len(queries), QUERIES_PER_RUN):
        runs.append(folder / f"{name}-from-query-{start + 1}")
        runs[-1].write_text("".join(queries[start : start + QUERIES_PER_RUN]))

    def judge(run: Path) -> dict[str, Path]:
        return hmmer_outputs(program, run, database, keep)

    domains = failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for run, theirs in zip(runs, pool.map(judge, runs), strict=True):
            domains += len(table_rows(theirs["--domtblout"]))
            try:
                ours = run_search(program, run, database, [], folder / "hmmhive", FLAGS)
                assert_same_files(ours, theirs)
            except AssertionError as error:
                failed += 1
                yield f"{run.name}: {error}"
    outcome = f"{failed} of {len(runs)} runs DIFFER" if failed else "identical"
    work = f"{len(queries):,} queries x {len(targets):,} targets, {domains:,} domains"
    print(f"{name}: {outcome} ({program}, {work})", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sweeps", nargs="*", help=f"any of {', '.join(SWEEPS)} (default: all)")
    parser.add_argument("--size", type=float, default=1.0, help="fraction of each side")
    parser.add_argument("--keep", type=Path, help="a folder that keeps HMMER's outputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.sweeps) - set(SWEEPS):
        parser.error(f"no sweep is called {' or '.join(unknown)}")
    if not 0 < arguments.size <= 1:
        parser.error("--size must be above 0 and at most 1")
    fetch_reference()
    status = 0
    with scratch() as folder:
        for name in arguments.sweeps or SWEEPS:
            for difference in differences(name, arguments.size, folder, arguments.keep or folder):
                print(difference, flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())

"""Check identity with HMMER 3.4 on a wide sweep of real and synthetic searches.

Every output must be equal, with each alignment and filter count, on each instruction set.

    python benchmarks/sweep.py                        everything
    python benchmarks/sweep.py --simd avx2            one instruction set
    python benchmarks/sweep.py --size 0.2             a fifth of the queries and of the targets
    python benchmarks/sweep.py --keep FOLDER repeats  one sweep; HMMER's outputs are reused
"""

import argparse
import hashlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from common import (
    ALPHAFOLD,
    ALPHAFOLD_TEMPLATES,
    DATA,
    fetch_reference,
    scratch,
    split_records,
    spread,
)

import hmmhive
from hmmhive.native import core
from support import programs
from support.compare import as_arguments, assert_same_files, output_files, run_hmmer
from support.synthetic import awkward_families

SYNTHETIC_FAMILIES, COMMON_FAMILIES = 200, 40


@dataclass(frozen=True)
class Sweep:
    program: str
    queries: list[str]  # the text of each record
    targets: list[str]
    options: str = ""
    flags: tuple[str, ...] = ("-o", "--tblout", "--domtblout")
    queries_per_run: int = 100


def real(name: str, size: float) -> list[str]:
    return spread(split_records(DATA / name), size)


def synthetic(size: float) -> list[list[str]]:
    sides = awkward_families(Random(2024), max(3, round(SYNTHETIC_FAMILIES * size)))
    return [[f">{name}\n{residues}\n" for name, residues in side] for side in sides]


def common_families(size: float) -> list[str]:
    """The profiles with most domains for their length in a sample of Swiss-Prot."""
    profiles = split_records(DATA / "pfam.hmm")
    with scratch() as folder:
        (folder / "sample.fa").write_text("".join(real("sprot.fa", 0.005)))
        results = hmmhive.search(DATA / "pfam.hmm", folder / "sample.fa", E=0.1)
        density = [sum(len(hit.all_domains) for hit in r) / (r.query.length + 100) for r in results]
    order = sorted(range(len(profiles)), key=lambda index: -density[index])
    return spread([profiles[index] for index in order[:COMMON_FAMILIES]], size)


def short_kin(size: float) -> Sweep:
    """Distinct short proteins of large families, which give most domains for HMMER's time."""
    by_residues = {r.partition("\n")[2].replace("\n", ""): r for r in real("sprot.fa", size)}
    words = {s: {s[i : i + 6] for i in range(len(s))} for s in by_residues if 40 <= len(s) <= 110}
    counts = Counter(word for own in words.values() for word in own if len(word) == 6)
    order = sorted(words, key=lambda residues: -sum(counts[word] for word in words[residues]))
    targets = [by_residues[residues] for residues in order[: len(order) // 6]]
    queries = list(dict.fromkeys(spread(targets, 0.35) + targets[: len(targets) // 3]))
    return Sweep("phmmer", queries, targets, queries_per_run=200)


def on_db20k(program: str, queries: str, share: float, *rest: Any) -> Callable[[float], Sweep]:
    return lambda size: Sweep(program, real(queries, share * size), real("db20k.fa", size), *rest)


WITH_ALIGNMENT = ("-o", "--tblout", "--domtblout", "-A")
SWEEPS: dict[str, Callable[[float], Sweep]] = {
    "sequences": on_db20k("phmmer", "q500.fa", 1),
    "profiles": on_db20k("hmmsearch", "pfam.hmm", 1),
    "repeats": lambda size: Sweep("phmmer", *synthetic(size)),
    "scan": lambda size: Sweep(
        "hmmscan", real("q500.fa", size) + synthetic(size)[1], real("pfam.hmm", size)
    ),
    "cutoffs": lambda size: Sweep(
        "hmmscan", real("proteome.fa", size / 2), real("pfam.hmm", size), "--cut_ga"
    ),
    "trusted": on_db20k("hmmsearch", "pfam.hmm", 0.2, "--cut_tc"),
    "scores": on_db20k("hmmsearch", "pfam.hmm", 0.15, "-T 22 --domT 12", ("--tblout",)),
    "evalues": on_db20k("phmmer", "proteome.fa", 0.05, "-E 1e-8 --domE 1e-3"),
    "alphafold": on_db20k("jackhmmer", "proteome.fa", 0.08, ALPHAFOLD, WITH_ALIGNMENT),
    "templates": on_db20k("hmmsearch", "pfam.hmm", 0.02, ALPHAFOLD_TEMPLATES, WITH_ALIGNMENT),
    "kin": short_kin,
    "families": lambda size: Sweep(
        "hmmsearch", common_families(size), real("sprot.fa", size), queries_per_run=10
    ),
}


def hmmer_outputs(sweep: Sweep, queries: Path, targets: Path, keep: Path) -> dict[str, Path]:
    """Run the real program, unless `keep` holds its outputs for the same input."""
    digest = hashlib.sha256(f"{sweep.options}{sweep.flags}".encode())
    digest.update(queries.read_bytes() + b"\0" + targets.read_bytes())
    folder = keep / f"{sweep.program}-{digest.hexdigest()[:16]}"
    if not (folder / "complete").exists():
        run_hmmer(sweep.program, queries, targets, sweep.options.split(), folder, sweep.flags)
        (folder / "complete").touch()
    return output_files(folder, sweep.program, sweep.flags)


def our_outputs(sweep: Sweep, queries: Path, targets: Path, simd: str) -> dict[str, Path]:
    files = output_files(queries.parent / "hmmhive", sweep.program, sweep.flags)
    words = [*as_arguments({"-o": os.devnull, **files}), *sweep.options.split()]
    sides = (targets, queries) if sweep.program == "hmmscan" else (queries, targets)
    environment = {"HMMHIVE_SIMD": simd, "HMMHIVE_CACHE": str(queries.parent / "cache")}
    programs.hmmhive(sweep.program, "--cpu", 2, *words, *sides, env=environment)
    return files


def count_domains(files: dict[str, Path]) -> int:
    """The rows of the table of domains or, without one, the sum of the hits' "rep" column."""
    with open(files.get("--domtblout") or files["--tblout"]) as table:
        rows = (line for line in table if not line.startswith("#"))
        return sum(1 if "--domtblout" in files else int(row.split()[16]) for row in rows)


def differences(
    name: str, given: argparse.Namespace, folder: Path, domains: Counter[str]
) -> Iterator[str]:
    """Run one sweep, print its outcome, and yield the first difference of each run."""
    sweep = SWEEPS[name](given.size)
    database = folder / name
    database.write_text("".join(sweep.targets))
    if sweep.program == "hmmscan":
        programs.hmmer("hmmpress", database)
    runs = []
    for start in range(0, len(sweep.queries), sweep.queries_per_run):
        runs.append(folder / f"{name}-from-query-{start + 1}")
        runs[-1].write_text("".join(sweep.queries[start : start + sweep.queries_per_run]))

    def judge(run: Path) -> dict[str, Path]:
        return hmmer_outputs(sweep, run, database, given.keep or folder)

    failed = 0
    with ThreadPoolExecutor(given.jobs) as pool:
        for run, theirs in zip(runs, pool.map(judge, runs), strict=True):
            domains[name] += count_domains(theirs)
            for simd in given.simd:
                try:
                    assert_same_files(our_outputs(sweep, run, database, simd), theirs)
                except AssertionError as error:
                    failed += 1
                    yield f"{run.name}, {simd}: {error}"
    outcome = f"{failed} of {len(runs) * len(given.simd)} runs DIFFER" if failed else "identical"
    work = f"{len(sweep.queries):,} queries x {len(sweep.targets):,} targets"
    command = f"{sweep.program} {sweep.options}".strip()
    print(f"{name}: {outcome} ({command}, {work}, {domains[name]:,} domains)", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sweeps", nargs="*", help=f"any of {', '.join(SWEEPS)} (default: all)")
    parser.add_argument("--size", type=float, default=1.0, help="fraction of each side")
    parser.add_argument("--keep", type=Path, help="a folder that keeps HMMER's outputs")
    parser.add_argument("--simd", action="append", help="may be repeated (default: all)")
    parser.add_argument(
        "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="HMMER's runs at once"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sweeps) - set(SWEEPS):
        parser.error(f"no sweep is called {' or '.join(unknown)}")
    if not 0 < arguments.size <= 1:
        parser.error("--size must be above 0 and at most 1")
    arguments.simd = arguments.simd or core.simd_available()
    fetch_reference()
    status, domains = 0, Counter[str]()
    with scratch() as folder:
        for name in arguments.sweeps or SWEEPS:
            for difference in differences(name, arguments, folder, domains):
                print(difference, flush=True)
                status = 1
    print(f"{domains.total():,} domains on each of {', '.join(arguments.simd)}.")
    return status


if __name__ == "__main__":
    sys.exit(main())

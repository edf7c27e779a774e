"""What a search spends beside searching: its serial share, a big alignment, and Arrow.

    python benchmarks/results.py [serial] [alignment] [arrow] [--before HMMHIVE] [--keep FOLDER]

serial     The share of the CPU time that more cores cannot divide
alignment  hmmsearch -A with 200,000 hits: CPU time and private memory
arrow      to_arrow() of a million rows against writing their Parquet file

The serial share needs no big machine. The search gets 16 threads on whatever cores there are,
and Linux says 200 times a second which threads are ready to run. Serial is all the time of the
main thread, and that of another while no third is ready. "On 16" is the speed-up if each ready
thread had a core; it knows nothing of shared caches and memory. Where there are 16 cores, the
speed-up is also measured. Start-up is the main thread's time in the smallest search.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import common
from common import DATA, HMMHIVE, ROOT, reference_program

THREADS, HITS, UNRELATED = 16, 200_000, 10_000


@dataclass
class Threads:
    """Seconds of CPU time."""

    total: float = 0
    main: float = 0
    alone: float = 0  # of the other threads
    spread: float = 0  # the wall time if every ready thread had a core


def states(pid: int) -> Iterator[tuple[int, bool, float]]:
    """Each thread's id, whether it is ready to run, and its CPU time."""
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(OSError):
            folder = Path(f"/proc/{pid}/task/{thread}")
            ready = (folder / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
            yield int(thread), ready, int((folder / "schedstat").read_bytes().split()[0]) / 1e9


def watch(*command: object) -> Threads:
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL)
    pid, found, seen, running = process.pid, Threads(), {}, True
    while running:
        time.sleep(0.005)
        running = not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        now = list(states(pid))
        used = {thread: seconds - seen.get(thread, 0) for thread, _, seconds in now}
        seen |= {thread: seconds for thread, _, seconds in now}
        busy = {thread for thread, ready, _ in now if ready or used[thread]}
        found.spread += sum(used.values()) / min(max(len(busy), 1), THREADS)
        if len(busy - {pid}) == 1:
            found.alone += sum(used.values()) - used[pid]
    _, status, resources = os.wait4(pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"{command} failed.")
    found.total, found.main = resources.ru_utime + resources.ru_stime, seen[pid]
    return found


def built(hmmhive: list[str], plain: Path) -> str:
    """Each release gets its own. It is verified, as after its first search."""
    path = f"{plain.stem}{'' if hmmhive is HMMHIVE else '-before'}.hive"
    if not os.path.exists(path):
        subprocess.run(
            [*hmmhive, "db", "build", plain, "-o", path], check=True, capture_output=True
        )
    time.sleep(0.1)  # a file that has only just changed is verified at every call
    subprocess.run([*hmmhive, "db", "verify", path], check=True, capture_output=True)
    return path


def family() -> tuple[Path, Path]:
    """A profile, and sequences drawn from it."""
    profile, sequences = ROOT / "examples" / "globins.hmm", Path("family.fa")
    if not sequences.exists():
        emit = [reference_program("hmmemit"), "--seed", "1", "-N", str(HITS), "-o", sequences]
        subprocess.run([*emit, profile], check=True)
    return profile, sequences


def unrelated() -> Path:
    """Random proteins, of which next to none has a significant hit."""
    chance, path = Random(1), Path("random.fa")
    proteins = ("".join(chance.choices("ACDEFGHIKLMNPQRSTVWY", k=150)) for _ in range(UNRELATED))
    path.write_text("".join(f">r{n}\n{residues}\n" for n, residues in enumerate(proteins)))
    return path


def serial(releases: dict[str, list[str]], only: str) -> None:
    pairs = ["pf20.hmm sprot.fa", "q20.fa sprot.fa", "pfam.hmm proteome.fa"]
    pairs += ["proteome.fa pfam.hmm", "sprot.fa pf20.hmm", "pfam.hmm proteome.fa --best"]
    pairs += ["proteome.fa proteome.fa --reciprocal", "q500.fa db20k.fa --per-source"]
    pairs += ["q500.fa db20k.fa --iterations 3 --quiet", "q20.fa sprot.fa --iterations 3 --quiet"]
    searches = [(DATA / one, DATA / other, flags) for one, other, *flags in map(str.split, pairs)]
    searches.append((*family(), ["-A", "family.sto"]))
    iterated = ["--iterations", "3", "--quiet", "-o", "random.txt"]
    searches.append((unrelated(), ROOT / "examples" / "proteins.fa", iterated))
    tiny = (ROOT / "examples" / "globins.hmm", ROOT / "examples" / "queries.fa")
    print("| Search | Release | CPU | Main | Alone | Serial | Beyond start-up | On 16 |")
    print("|-|-|-|-|-|-|-|-|")
    for release, hmmhive in releases.items():
        start = [*hmmhive, "search", tiny[0], built(hmmhive, tiny[1]), "--cpu", THREADS]
        start_up = min(watch(*start).main for _ in range(3))
        for queries, targets, flags in searches:
            name = " ".join([queries.name, "x", targets.name, *flags[:1]])
            if only not in name:
                continue
            command = [*hmmhive, "search", queries, built(hmmhive, targets), *flags, "--cpu"]
            t = watch(*command, THREADS)
            beyond = (t.main + t.alone - start_up) / (t.total - start_up)
            speed_up = f"{t.total / t.spread:.1f}x"
            if len(os.sched_getaffinity(0)) >= THREADS:
                one, many = (common.measure([*command, n]).wall for n in (1, THREADS))
                speed_up += f", measured {one / many:.1f}x"
            print(
                f"| {name} | {release} | {t.total:.1f} s | {t.main:.2f} s | {t.alone:.2f} s "
                f"| {(t.main + t.alone) / t.total:.1%} | {beyond:.1%} | {speed_up} |",
                flush=True,
            )


def alignment(releases: dict[str, list[str]], _: str) -> None:
    profile, sequences = family()
    for release, hmmhive in releases.items():
        flags = ["--cpu", 2, "-o", f"{release}.txt", "-A", f"{release}.sto"]
        used = common.measure([*hmmhive, "hmmsearch", *flags, profile, built(hmmhive, sequences)])
        size = os.path.getsize(f"{release}.sto") / 1e6
        print(
            f"{release}: {used.cpu:.1f} s of CPU, {used.private_mb:,.0f} MB; wrote {size:,.0f} MB"
        )
    if len(releases) > 1:
        subprocess.run(["cmp", *(f"{release}.sto" for release in releases)], check=True)


def arrow(*_: object) -> None:
    import pyarrow  # noqa: F401  (so that neither side is charged for it)

    import hmmhive

    profile, sequences = family()
    [result] = hmmhive.search(profile, built(HMMHIVE, sequences))
    results = hmmhive.Results([result] * 5)
    start = time.process_time()
    rows = results.to_arrow().num_rows
    middle = time.process_time()
    results.write("family.parquet")
    writing = time.process_time() - middle
    print(f"{rows:,} rows: to_arrow() {middle - start:.2f} s of CPU, Parquet {writing:.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (serial, alignment, arrow)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--before", help="another release's hmmhive, to measure beside this one")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the generated inputs")
    parser.add_argument("--only", default="", help="the searches whose names hold this text")
    arguments = parser.parse_args()
    common.fetch_reference()
    releases = {"now": HMMHIVE} | ({"before": [arguments.before]} if arguments.before else {})
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    print(common.hardware())
    with nullcontext(arguments.keep) if arguments.keep else common.scratch() as folder:
        os.chdir(folder)
        for name in arguments.parts or parts:
            parts[name](releases, arguments.only)


if __name__ == "__main__":
    main()

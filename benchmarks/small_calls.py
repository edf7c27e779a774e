"""Whole linked commands against HMMER's on one thread, in wall time, with identical output.

    python benchmarks/small_calls.py [loops] [grid] [--most N] [--before HMMHIVE]

loops  KofamScan's calls, one protein against Pfam, the smallest calls
grid   1 to 100 queries against plain files of 10 to 100,000 entries, first and later calls

A first call has an empty cache, and for hmmscan HMMER's includes hmmpress. The two sides take
turns, for up to 21 times or about two seconds, and medians are compared.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import common
from common import DATA, HMMHIVE, REFERENCE, ROOT, split_records

from support.compare import assert_same

OURS, THEIRS = Path("linked"), REFERENCE / "bin"
Work = Callable[[], float]


def seconds(*command: object, output: str = os.devnull) -> float:
    words = [str(word) for word in command]
    stdout = (os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    start = time.perf_counter()
    if os.waitpid(os.posix_spawn(words[0], words, os.environ, file_actions=[stdout]), 0)[1]:
        sys.exit(f"{' '.join(words)} failed.")
    return time.perf_counter() - start


def in_turns(*works: Work, at_least: int = 1) -> list[float]:
    """The median of each, in milliseconds."""
    rounds: list[list[float]] = []
    while len(rounds) < at_least or (len(rounds) < 21 and sum(map(sum, rounds)) < 2):
        rounds.append([work() for work in works])
    return [1000 * median(times) for times in zip(*rounds, strict=True)]


def cold(work: Work) -> Work:
    def first() -> float:
        shutil.rmtree("cache", ignore_errors=True)
        return work()

    return first


def call(side: Path, program: str, *files: object) -> Work:
    return lambda: seconds(side / program, "--cpu", 0, *files, output=f"{side.name}.out")


def require_same(name: str) -> None:
    assert_same(Path(f"{OURS.name}.{name}"), Path(f"{THEIRS.name}.{name}"), name)


def sample(records: list[str], count: int, name: str) -> Path:
    Path(name).write_text("".join(common.spread(records, count / len(records))))
    time.sleep(0.05)  # a file that may still be changing is never cached
    return Path(name)


def kofam_loop(side: Path, profiles: Iterable[Path], at_once: int) -> Work:
    def one(profile: Path) -> float:
        flags = ["--cpu", 1, "-o", os.devnull, "-T", 0, "--tblout", f"{side.name}.{profile}"]
        return seconds(side / "hmmsearch", *flags, profile, DATA / "proteome.fa")

    def loop() -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(one, profiles))
        return time.perf_counter() - start

    return loop


def loops(pfam: list[str], proteome: list[str], before: Path | None) -> None:
    table, peer = common.RatioTable(), "HMMER 3.4"
    chosen = common.spread(pfam, 200 / len(pfam))
    profiles = [Path(f"K{number}.hmm") for number in range(len(chosen))]
    for path, text in zip(profiles, chosen, strict=True):
        path.write_text(text)
    for name, at_once, target in (("", 1, 1.5), (", two at a time, cold", 2, 1.3)):
        theirs, ours = (kofam_loop(side, profiles, at_once) for side in (THEIRS, OURS))
        times = in_turns(theirs, cold(ours), at_least=3)
        for profile in profiles:
            require_same(profile.name)
        table.add(f"200 KofamScan calls{name}", peer, *times, target, "ms")

    protein = sample(proteome[len(proteome) // 2 :], 1, "one.fa")
    for name, target, words in (
        ("One protein x pfam.hmm", 1.5, ("hmmscan", DATA / "pfam.hmm", protein)),
        ("One profile x 10 proteins", None, ("hmmsearch", "K100.hmm", sample(proteome, 10, "10"))),
        ("hmmsearch -h", None, ("hmmsearch", "-h")),
    ):
        works = [call(side, *words) for side in (THEIRS, OURS)]
        works[1]()
        table.add(name, peer, *in_turns(*works, at_least=21), target, "ms")
        if "-h" not in words:
            require_same("out")
    if before:
        words = ("search", ROOT / "examples" / "globins.hmm", ROOT / "examples" / "proteins.fa")
        times = in_turns(
            lambda: seconds(before, *words), lambda: seconds(*HMMHIVE, *words), at_least=21
        )
        table.add("hmmhive search, the README's example", "--before", *times, 2, "ms")


def cell(program: str, queries: Path, targets: Path, press_ms: float) -> str:
    """HMMER's time over ours, for a first and a later call. A star marks a miss."""
    files = (targets, queries) if program == "hmmscan" else (queries, targets)
    work = call(OURS, program, *files)

    def first() -> float:
        elapsed = cold(work)()
        require_same("out")
        return elapsed

    theirs, *ours = in_turns(call(THEIRS, program, *files), first, work)
    require_same("out")
    pairs = zip((theirs + press_ms, theirs), ours, strict=True)
    return " / ".join(f"{a / b:.1f}{'*' * (b > max(1.1 * a, a + 2))}" for a, b in pairs)


def grid(pfam: list[str], proteome: list[str], most: int) -> None:
    counts, sprot = (1, 10, 100), split_records(DATA / "sprot.fa")
    print("\n| First / later call | Targets | 1 query | 10 | 100 |\n|-|-|-|-|-|")
    for program in ("hmmsearch", "phmmer", "hmmscan"):
        scan, pool = program == "hmmscan", pfam if program == "hmmsearch" else proteome
        for size in (10, 100, 1000, len(pfam)) if scan else (10, 100, 1000, 10_000, 100_000):
            if size > most:
                continue
            targets = sample(pfam if scan else sprot, size, f"{program}-{size}")
            press = [lambda path=targets: seconds(THEIRS / "hmmpress", "-f", path)]
            press_ms = in_turns(*press)[0] if scan else 0
            time.sleep(0.05)
            queries = [sample(pool[len(pool) // 2 :], n, f"queries-{n}") for n in counts]
            cells = [cell(program, path, targets, press_ms) for path in queries]
            print(f"| `{program}` | {size:,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["loops", "grid"])
    parser.add_argument("--most", type=int, default=100_000, help="the grid's most targets")
    parser.add_argument("--before", type=Path, help="the hmmhive command of an earlier version")
    given = parser.parse_args()
    common.fetch_reference()
    print(common.hardware())
    pfam, proteome = split_records(DATA / "pfam.hmm"), split_records(DATA / "proteome.fa")
    before = given.before and given.before.absolute()
    with common.scratch() as folder:
        os.chdir(folder)
        os.environ["HMMHIVE_CACHE"] = str(folder / "cache")
        subprocess.run([*HMMHIVE, "link", OURS], check=True, capture_output=True)
        if "loops" in given.parts:
            loops(pfam, proteome, before)
        if "grid" in given.parts:
            grid(pfam, proteome, given.most)


if __name__ == "__main__":
    main()

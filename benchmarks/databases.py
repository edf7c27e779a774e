"""Big databases: the build, an append, opening, and a plain file that the cache does not take.

    python benchmarks/databases.py [build] [append] [open] [plain] [median] [--millions N ...]
                                   [--before HMMHIVE] [--keep FOLDER]

The inputs are sprot.fa again and again, each copy mutated, under UniRef-like headers. A million
sequences take 0.45 GB as text and 0.4 GB built, in TMPDIR or in --keep, where a later run finds the
text. The sizes after the first are only built, from a pipe, for their memory. --before names
another release's command, to measure beside this one. `plain` searches with the shortest profile of
pf20.hmm, so that reading weighs most, and `median` with one of median length.
"""

import argparse
import os
import random
import resource
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import count, islice
from pathlib import Path
from statistics import median

import common
from common import DATA, HMMHIVE, RatioTable, Usage, measure, reference_program, split_records

from support.compare import assert_same

LETTERS = b"ACDEFGHIKLMNPQRSTVWY"
OPENING = """
import sys, time
from hmmhive import open_database
start = time.process_time()
open_database(sys.argv[1])[0]
print(time.process_time() - start)
"""


def mutants(first_copy: int = 0) -> Iterator[bytes]:
    """Each copy has one letter in 10 to 30 replaced, and its number spelled at the end of each."""
    records = [text[1:].encode().split(b"\n", 1) for text in split_records(DATA / "sprot.fa")]
    original = b" ".join(residues.replace(b"\n", b"") for _, residues in records)
    for copy in count(first_copy):
        chance, text = random.Random(copy), bytearray(original)
        step = chance.randrange(10, 30)
        swap = bytes.maketrans(LETTERS, bytes(chance.sample(LETTERS, len(LETTERS))))
        text[copy % step :: step] = text[copy % step :: step].translate(swap)
        for number, residues in enumerate(text.split(b" "), copy * len(records)):
            name, taxon = b"A%09X" % number, number % 30_011
            ending = name.translate(bytes.maketrans(b"0123456789B", b"GHIKLMNPQRS"))[-7:]
            yield (
                b">UniRef90_%s Uncharacterized protein n=%d Tax=Species %d TaxID=%d RepID=%s_X\n"
                b"%s%s\n" % (name, number % 7 + 1, taxon, taxon + 1, name, residues[:-7], ending)
            )


def generated(folder: Path, sequences: int, first_copy: int = 0) -> Path:
    if not (path := folder / f"{sequences}-{first_copy}.fa").exists():
        with open(unfinished := path.with_suffix(".partial"), "wb") as file:
            file.writelines(islice(mutants(first_copy), sequences))
        unfinished.rename(path)
    return path


@contextmanager
def piped(folder: Path, sequences: int) -> Iterator[Path]:
    def feed() -> None:
        with open(pipe, "wb", buffering=1 << 20) as file:
            file.writelines(islice(mutants(), sequences))

    os.mkfifo(pipe := folder / "pipe.fa")
    threading.Thread(target=feed, daemon=True).start()
    try:
        yield pipe
    finally:
        pipe.unlink()


def nodes(profile: str) -> int:
    return int(profile.partition("\nLENG")[2].split()[0])


def describe(work: str, usage: Usage) -> None:
    print(f"{work:<58}{usage.wall:8.2f} s{usage.cpu:8.2f} s of CPU{usage.private_mb:7,.0f} MB")


def build(plain: Path, output: Path, what: str, *command: object) -> Usage:
    output.unlink(missing_ok=True)
    os.sync()
    describe(what, usage := measure([*command, plain, "-o", output]))
    return usage


def opening(python: Path, database: Path) -> float:
    command = [python, "-c", OPENING, database]
    return median(float(subprocess.check_output(command)) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("parts", nargs="*", default=["build", "append", "open", "plain", "median"])
    parser.add_argument("--millions", type=float, nargs="+", default=[12, 1, 40])
    parser.add_argument("--before", type=Path, metavar="HMMHIVE")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    common.fetch_reference()
    sys.stdout.reconfigure(line_buffering=True)
    print(common.hardware())
    ratios: list[tuple[str, str, float, float, float | None, str]] = []
    with nullcontext(given.keep) if given.keep else common.scratch() as folder:
        os.environ["HMMHIVE_CACHE"] = str(folder / "cache")
        size, *others = (int(millions * 1e6) for millions in given.millions)
        plain, ours, theirs = generated(folder, size), folder / "ours.hive", folder / "theirs.hive"
        building = [*HMMHIVE, "db", "build", "--cpu"]
        by_length = sorted(split_records(DATA / "pf20.hmm"), key=nodes)
        chosen = {"plain": by_length[0], "median": by_length[len(by_length) // 2]}
        (profile := folder / "one.hmm").write_text(chosen["plain"])

        if {"build", "open", "append"} & set(given.parts):
            if "build" in given.parts:
                build(plain, ours, f"Build {size:,}, one thread", *building, 1)
            rebuild = build(plain, ours, f"Build {size:,}, two threads", *building, 2)
            print(f"{plain.stat().st_size:,} bytes as text, {ours.stat().st_size:,} built")
        if given.before and {"build", "open"} & set(given.parts):
            old = build(plain, theirs, f"Build {size:,}, --before", given.before, "db", "build")
            ratios.append(("Build on two threads", "--before", old.wall, rebuild.wall, 1.6, "s"))
        if "open" in given.parts:
            time.sleep(2)  # a file that has only just changed is verified at every call
            for call in ("first", "second"):
                search = [*HMMHIVE, "search", "--cpu", 2, profile, ours]
                describe(f"One profile, two threads, {call} call", measure(search))
            seconds = opening(Path(sys.executable), ours)
            print(f"Opening takes {1000 * seconds:.1f} ms of CPU")
            if given.before:
                slow = 1000 * opening(given.before.with_name("python"), theirs)
                ratios.append(("Open again, CPU time", "--before", slow, 1000 * seconds, 20, "ms"))
        if "append" in given.parts:
            more = generated(folder, size // 100, first_copy=10_000)
            describe("Append 1%", added := measure([*HMMHIVE, "db", "append", ours, more]))
            ratios.append(("Append 1%, CPU time", "The rebuild", rebuild.cpu, added.cpu, 20, "s"))
        theirs.unlink(missing_ok=True)
        for other in others if "build" in given.parts else ():
            with piped(folder, other) as pipe:
                build(pipe, ours, f"Build {other:,} from a pipe, two threads", *building, 2)
        ours.unlink(missing_ok=True)

        for text in (chosen[part] for part in given.parts if part in chosen):
            profile.write_text(text)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000_000, 100_000_000))
            os.environ["HMMHIVE_CACHE_SIZE"], usages = "100M", []
            for name, command in [
                ("HMMER", [reference_program("hmmsearch"), "--cpu", 0]),
                ("hmmhive", [*HMMHIVE, "hmmsearch", "--cpu", 1]),
            ]:
                usages.append(measure([*command, profile, plain], stdout=folder / f"{name}.out"))
                describe(
                    f"{nodes(text)} nodes, plain file, no file over 100 MB, {name}", usages[-1]
                )
            assert_same(folder / "hmmhive.out", folder / "HMMER.out")
            work = f"Plain file, {nodes(text)} nodes, CPU time"
            ratios.append((work, "hmmsearch", *(u.cpu for u in usages), 2, "s"))
        shutil.rmtree(folder / "cache", ignore_errors=True)
    table = RatioTable()
    for row in ratios:
        table.add(*row)


if __name__ == "__main__":
    main()

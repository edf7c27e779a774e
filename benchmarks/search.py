"""Time searches against HMMER 3.4, hmmpgmd and PyHMMER, and check that the answers are HMMER's.

One thread on one core unless a row says otherwise. Our time is the whole command on a built
database, writing the same report and tables as HMMER. A missed target makes the exit status 1.

    python benchmarks/search.py                      every row
    python benchmarks/search.py hmmsearch threads    some rows
    python benchmarks/search.py --size 0.05          a twentieth of the targets
    python benchmarks/search.py --record rows.json --chart docs/images/speed.svg
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import search_peers
from chart import bar_chart
from common import (
    DATA,
    HMMHIVE,
    Ratio,
    RatioTable,
    Usage,
    fetch_reference,
    hardware,
    measure,
    reference_program,
    scratch,
    split_records,
    spread,
)

import hmmhive
from hmmhive.engine import machine
from hmmhive.engine.compare import Engine
from hmmhive.engine.passes import passes
from hmmhive.engine.queries import as_queries
from hmmhive.engine.request import Request
from hmmhive.native import core
from hmmhive.notices import Notices
from support.compare import as_arguments, assert_same_files, output_files, table_rows

FLAGS = ("-o", "--tblout", "--domtblout")
PRIVATE_MB = 300
PF20, Q20, PFAM = DATA / "pf20.hmm", DATA / "q20.fa", DATA / "pfam.hmm"
# The columns of the table of stages, and which of our stages each holds. The last has the rest.
STAGES = {
    "Calibration, ungapped": ("calibration", "ungapped"),
    "Bias, Viterbi": ("bias", "viterbi"),
    "Forward": ("forward",),
    "Domains, alignments": (),
}


@dataclass(frozen=True)
class Run:
    usage: Usage
    files: dict[str, Path]

    def hits_by_query(self) -> Counter[str]:
        return Counter(row[2] for row in table_rows(self.files["--tblout"]))


class Bench:
    """The data and the rows. A run that several rows need is made once."""

    def __init__(self, folder: Path, size: float, repeats: int) -> None:
        self.folder, self.size, self.repeats = folder, size, repeats
        self.table = RatioTable()
        self.charted: list[Ratio] = []
        self.notes: list[str] = []
        for name in ("subset", "built", "ours", "theirs"):
            setattr(self, name, cache(getattr(self, name)))

    def write(self, name: str, records: list[str]) -> Path:
        (self.folder / name).write_text("".join(records))
        return self.folder / name

    def subset(self, name: str, fraction: float = 1.0) -> Path:
        if self.size * fraction == 1:
            return DATA / name
        records = spread(split_records(DATA / name), self.size * fraction)
        return self.write(f"{fraction}-{name}", records)

    @property
    def sprot(self) -> Path:
        return self.subset("sprot.fa")

    def built(self, plain: Path) -> tuple[Path, Usage]:
        database = self.folder / f"{plain.name}.hive"
        return database, measure([*HMMHIVE, "db", "build", plain, "-o", database])

    def timed(self, command: list[object], **environment: str) -> Run:
        """The run of median length."""
        files = output_files(self.folder / f"run-{time.monotonic_ns()}", "", FLAGS)
        words = [*command[:-2], *as_arguments(files), *command[-2:]]
        usages = [measure(words, env=environment) for _ in range(self.repeats)]
        usages.sort(key=lambda usage: usage.wall)
        return Run(usages[len(usages) // 2], files)

    def ours(self, queries: Path, plain: Path, cpu: int = 1, simd: str = "") -> Run:
        command = [*search_command(cpu), queries, self.built(plain)[0]]
        return self.timed(command, HMMHIVE_SIMD=simd or machine.instruction_set())

    def theirs(self, program: str, queries: Path, targets: Path) -> Run:
        sides = [targets, queries] if program == "hmmscan" else [queries, targets]
        return self.timed([reference_program(program), "--cpu", 0, *sides])

    def add(self, work: str, peer: str, theirs: float, ours: float, target: float | None) -> None:
        """A row that the chart shows too."""
        self.table.add(work, peer, theirs, ours, target)
        self.charted.append(self.table.rows[-1])

    def against_tool(self, work: str, program: str, *sides: Path, target: float) -> None:
        ours, theirs = self.ours(*sides), self.theirs(program, *sides)
        assert_same_files(ours.files, theirs.files)
        if program == "hmmscan":
            self.add(work, "hmmscan, CPU time", theirs.usage.cpu, ours.usage.cpu, target)
        else:
            self.add(work, program, theirs.usage.wall, ours.usage.wall, target)
        private = ours.usage.private_mb
        self.table.add(f"{work}, private memory", "the bound", PRIVATE_MB, private, 1, "MB")

    def against_preloaded(
        self, work: str, peer: str, answers: list[search_peers.Answer], ours: Run, target: float
    ) -> None:
        hits = sum(answer.hits for answer in answers)
        assert hits == ours.hits_by_query().total(), f"{peer} reports {hits} hits for {work}"
        self.add(work, peer, sum(a.seconds for a in answers), ours.usage.wall, target)

    def stage_seconds(self, queries: Path, plain: Path) -> Counter[str]:
        database = hmmhive.open_database(self.built(plain)[0])
        seconds: Counter[str] = Counter()
        with Engine(1) as engine:
            for batch in passes(as_queries(queries, Notices()), database):
                comparison = engine.start(batch, database, Request())
                comparison.wait()
                seconds.update(comparison.stage_seconds())
        return seconds

    def typical_profile(self) -> Path:
        """The one of pf20.hmm with the median length."""
        profiles = split_records(PF20)
        profiles.sort(key=lambda text: int(text.partition("\nLENG")[2].split()[0]))
        return self.write("typical.hmm", [profiles[len(profiles) // 2]])


def search_command(cpu: int) -> list[object]:
    """Held to `cpu` cores, so that reading and writing get no core of their own."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cpu:]))
    return ["taskset", "-c", cores, *HMMHIVE, "search", "--cpu", cpu]


def hmmsearch(bench: Bench) -> None:
    bench.against_tool("pf20.hmm x sprot.fa", "hmmsearch", PF20, bench.sprot, target=3)


def phmmer(bench: Bench) -> None:
    bench.against_tool("q20.fa x sprot.fa", "phmmer", Q20, bench.sprot, target=1.7)


def hmmscan(bench: Bench) -> None:
    proteome = bench.subset("proteome.fa")
    bench.against_tool("proteome.fa x pfam.hmm", "hmmscan", proteome, PFAM, target=7)


def pyhmmer(bench: Bench) -> None:
    answer, ours = search_peers.ask_pyhmmer(PF20, bench.sprot), bench.ours(PF20, bench.sprot)
    bench.against_preloaded("pf20.hmm x sprot.fa", "PyHMMER, preloaded", [answer], ours, 3.5)
    # As a search its Z differs from a scan's, and so do its hits.
    proteome = bench.subset("proteome.fa")
    seconds = search_peers.ask_pyhmmer(PFAM, proteome).seconds
    wall = bench.ours(proteome, PFAM).usage.wall
    bench.add("proteome.fa x pfam.hmm", "PyHMMER's hmmsearch", seconds, wall, 3.5)


def hmmpgmd_profiles(bench: Bench) -> None:
    answers = search_peers.ask_hmmpgmd(PF20, bench.sprot, bench.folder)
    ours = bench.ours(PF20, bench.sprot)
    bench.against_preloaded("pf20.hmm x sprot.fa", "hmmpgmd", answers, ours, 3.5)


def hmmpgmd_sequences(bench: Bench) -> None:
    answers = search_peers.ask_hmmpgmd(Q20, bench.sprot, bench.folder)
    ours = bench.ours(Q20, bench.sprot)
    bench.against_preloaded("q20.fa x sprot.fa", "hmmpgmd", answers, ours, 3.5)
    richest = sorted(zip(answers, split_records(Q20), strict=True), key=lambda a: a[0].hits)[-2:]
    ours = bench.ours(bench.write("richest.fa", [query for _, query in richest]), bench.sprot)
    answers = [answer for answer, _ in richest]
    bench.against_preloaded("The two of q20.fa with most hits", "hmmpgmd", answers, ours, 3)


def plain(bench: Bench) -> None:
    profile = bench.typical_profile()
    theirs = bench.theirs("hmmsearch", profile, bench.sprot)
    command = [*search_command(1), profile, bench.sprot]
    ours = bench.timed(command, HMMHIVE_CACHE="off")
    assert_same_files(ours.files, theirs.files)
    work = "One profile x plain sprot.fa, no cache"
    bench.add(work, "hmmsearch", theirs.usage.wall, ours.usage.wall, 1.5)


def build(bench: Bench) -> None:
    three = bench.write("three.hmm", split_records(PF20)[:3])
    theirs, ours = bench.theirs("hmmsearch", three, bench.sprot).usage, bench.built(bench.sprot)[1]
    bench.table.add("Building sprot.fa", "hmmsearch, 3 profiles", theirs.wall, ours.wall, 1)
    bench.table.add("Building, private memory", "the bound", PRIVATE_MB, ours.private_mb, 1, "MB")


def narrowest(bench: Bench) -> None:
    simd, tenth = core.simd_available()[0], bench.subset("sprot.fa", 0.1)
    for program, queries in (("hmmsearch", PF20), ("phmmer", Q20)):
        ours, theirs = bench.ours(queries, tenth, simd=simd), bench.theirs(program, queries, tenth)
        assert_same_files(ours.files, theirs.files)
        work = f"{queries.name} x a tenth of sprot.fa, {simd}"
        bench.table.add(work, program, theirs.usage.wall, ours.usage.wall, 1)


def threads(bench: Bench) -> None:
    one, two = (bench.ours(PF20, bench.sprot, *cpu) for cpu in ((), (2,)))
    assert_same_files(two.files, one.files)
    work = "pf20.hmm x sprot.fa, 2 threads"
    bench.table.add(work, "1 thread", one.usage.wall, two.usage.wall, 1.8)
    database = hmmhive.open_database(bench.built(bench.sprot)[0])

    def seconds(queries: object, cpu: int) -> float:
        start = time.perf_counter()
        list(hmmhive.search(queries, database, cpu=cpu))
        return time.perf_counter() - start

    sequences = sorted(as_queries(Q20, Notices()), key=lambda query: query.length)
    for work, queries in (("One sequence", sequences[len(sequences) // 2]), ("pf20.hmm", PF20)):
        times = [(seconds(queries, 1), seconds(queries, 2)) for _ in range(bench.repeats)]
        medians = map(statistics.median, zip(*times, strict=True))
        bench.table.add(f"{work} x open sprot.fa, 2 threads", "1 thread", *medians, 1.9)


def scaling(bench: Bench) -> None:
    tenth = bench.subset("sprot.fa", 0.1)
    allowed = 11 * bench.ours(PF20, tenth).usage.wall
    many = bench.write("pf200.hmm", split_records(PF20) * 10)
    for work, sides in (("database", (PF20, bench.sprot)), ("queries", (many, tenth))):
        wall = bench.ours(*sides).usage.wall
        bench.table.add(f"Ten times the {work}", "11 times the small search", allowed, wall, 1)


def ceiling(bench: Bench) -> None:
    distinct = {protein.sequence for protein in hmmhive.open_database(bench.built(bench.sprot)[0])}
    cells = sum(map(len, distinct)) * sum(query.length for query in as_queries(PF20, Notices()))
    times = [
        (
            bench.stage_seconds(PF20, bench.sprot)["ungapped"],
            cells / core.ungapped_ceiling(machine.instruction_set(), 3.0),
        )
        for _ in range(bench.repeats)
    ]
    ours, bare = map(statistics.median, zip(*times, strict=True))
    bench.table.add("Ungapped filter, pf20.hmm x sprot.fa", "a bare loop", bare, ours, 0.7)
    bench.notes.append(f"The ungapped filter does {cells / ours / 1e9:.0f} billion cells a second.")


def stages(bench: Bench) -> None:
    tenth = bench.subset("sprot.fa", 0.1)
    lines = ["| Seconds, on a tenth of sprot.fa | " + " | ".join(STAGES) + " |", "|-" * 5 + "|"]
    details = []
    for queries in (PF20, Q20):
        seconds = bench.stage_seconds(queries, tenth)
        ours = [sum(seconds[name] for name in names) for names in STAGES.values()]
        ours[-1] = seconds.total() - sum(ours)
        theirs = search_peers.libhmmer_stage_seconds(queries, tenth)
        for who, row in (("libhmmer", theirs), ("hmmhive", ours)):
            lines.append(f"| {queries.name}, {who} | {' | '.join(f'{s:.2f}' for s in row)} |")
        details.append(f"{queries.name}: " + ", ".join(f"{n} {s:.2f}" for n, s in seconds.items()))
    bench.notes += ["\n".join(lines), *details]


ROWS: dict[str, Callable[[Bench], None]] = {
    row.__name__.replace("_", "-"): row
    for row in (
        *(hmmsearch, hmmpgmd_profiles, phmmer, hmmpgmd_sequences, hmmscan, pyhmmer, plain),
        *(build, narrowest, threads, scaling, ceiling, stages),
    )
}


def record(path: Path, rows: list[Ratio]) -> list[Ratio]:
    """Add the rows to those in the file, replacing older measurements of the same thing."""
    earlier = [Ratio(**row) for row in json.loads(path.read_text())] if path.exists() else []
    rows = list({(row.work, row.peer): row for row in earlier + rows}.values())
    path.write_text(json.dumps([asdict(row) for row in rows], indent=1))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--size", type=float, default=1.0, help="fraction of the proteins")
    parser.add_argument("--repeats", type=int, default=1, help="take the median of so many runs")
    parser.add_argument("--record", type=Path, help="collect the chart's rows over several runs")
    parser.add_argument("--chart", type=Path, help="write an SVG chart of the ratios")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row is called {' or '.join(unknown)}")
    if not 0 < arguments.size <= 1 or arguments.repeats < 1:
        parser.error("--size must be above 0 and at most 1, and --repeats at least 1")
    fetch_reference()
    setting = f"{hardware()}, {machine.instruction_set()}"
    print(setting + (f", {arguments.size:g} of the proteins\n" if arguments.size < 1 else "\n"))
    with scratch() as folder:
        bench = Bench(folder, arguments.size, arguments.repeats)
        for name in arguments.rows or ROWS:
            ROWS[name](bench)
    print("".join(f"\n{note}\n" for note in bench.notes), end="")
    charted = record(arguments.record, bench.charted) if arguments.record else bench.charted
    if arguments.chart and charted:
        charted.sort(key=lambda row: row.work.lower())
        arguments.chart.write_text(bar_chart(charted, f"Times faster, one thread ({setting})"))
    return int(not all(row.met for row in bench.table.rows))


if __name__ == "__main__":
    sys.exit(main())

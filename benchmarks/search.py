"""Time searches against HMMER 3.4, hmmpgmd and PyHMMER, and check that the answers are HMMER's.

Rows compare CPU time on one thread unless they say otherwise. Our time is the whole linked
command on a built database, with HMMER's command line. Against an earlier build, the time that
each takes to start is left out. A missed target makes the exit status 1.

    python benchmarks/search.py                      every row
    python benchmarks/search.py profiles threads     some rows
    python benchmarks/search.py --size 0.05          a twentieth of the targets
    python benchmarks/search.py --earlier HMMHIVE    also against another build's command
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
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

import search_peers
from chart import bar_chart
from common import (
    ALPHAFOLD,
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

PRIVATE_MB = 300
# The kernels were tuned on the first two, so the headline rows draw other queries.
PF20, Q20, PFAM = DATA / "pf20.hmm", DATA / "q20.fa", DATA / "pfam.hmm"
DRAWN = 20
# The columns of the table of stages, and which of our stages each holds. The last has the rest.
STAGES = {
    "Calibration, ungapped": ("calibration", "ungapped"),
    "Bias, Viterbi": ("bias", "viterbi"),
    "Forward": ("forward",),
    "Domains, alignments": (),
}


@dataclass(frozen=True)
class Work:
    title: str
    program: str
    queries: Path
    targets: Path
    options: str = ""
    flags: tuple[str, ...] = ("-o", "--tblout", "--domtblout")
    simd: str = ""
    threads: int = 1
    built: bool = True


@dataclass(frozen=True)
class Run:
    usage: Usage
    files: dict[str, Path]

    def hits(self) -> int:
        return len(table_rows(self.files["--tblout"]))


Command = tuple[object, ...]
OURS: Command = tuple(HMMHIVE)


def median_run(runs: list[Run], seconds: str = "cpu") -> Run:
    return sorted(runs, key=lambda run: getattr(run.usage, seconds))[len(runs) // 2]


def nodes(profile: str) -> int:
    return int(profile.partition("\nLENG")[2].split()[0])


class Bench:
    """The data and the rows. A run that several rows need is made once."""

    def __init__(self, folder: Path, given: argparse.Namespace) -> None:
        self.folder, self.size, self.repeats = folder, given.size, given.repeats
        self.peer_repeats: int = given.peer_repeats or given.repeats
        self.earlier: Command | None = given.earlier and (given.earlier,)
        self.table = RatioTable()
        self.charted: list[Ratio] = []
        self.notes: list[str] = []
        for name in ("subset", "drawn", "built", "linked", "race", "start_seconds"):
            setattr(self, name, cache(getattr(self, name)))

    def write(self, name: str, records: list[str]) -> Path:
        (self.folder / name).write_text("".join(records))
        return self.folder / name

    def subset(self, name: str, fraction: float = 1.0) -> Path:
        if self.size * fraction == 1:
            return DATA / name
        records = spread(split_records(DATA / name), self.size * fraction)
        return self.write(f"{fraction}-{name}", records)

    def drawn(self, name: str, most_nodes: int | None = None) -> Path:
        """A seeded draw of queries, none of which the kernels were tuned on."""
        tuned = {*split_records(PF20), *split_records(Q20)}
        records = [record for record in split_records(DATA / name) if record not in tuned]
        if most_nodes:
            records = [record for record in records if nodes(record) <= most_nodes]
        return self.write(f"drawn-{most_nodes}-{name}", Random(1).sample(records, DRAWN))

    @property
    def sprot(self) -> Path:
        return self.subset("sprot.fa")

    def built(self, plain: Path, by: Command = OURS) -> tuple[Path, Usage]:
        database = self.folder / f"{time.monotonic_ns()}.hive"
        return database, measure([*by, "db", "build", plain, "-o", database])

    def linked(self, by: Command) -> Path:
        folder = self.folder / str(time.monotonic_ns())
        measure([*by, "link", folder])
        return folder

    def once(self, work: Work, by: Command | None) -> Run:
        """`by` is a command of hmmhive, or None for HMMER's."""
        targets = self.built(work.targets, by)[0] if by and work.built else work.targets
        sides = [targets, work.queries] if work.program == "hmmscan" else [work.queries, targets]
        files = output_files(self.folder / f"{abs(hash((work, by)))}", work.program, work.flags)
        program = self.linked(by) / work.program if by else reference_program(work.program)
        command: list[object] = [program]
        command += ["--cpu", work.threads if by else 0, *as_arguments({"-o": os.devnull, **files})]
        # The cache remembers that a built database is whole, and would keep a plain file's build.
        environment = {"HMMHIVE_CACHE": str(self.folder / "cache") if work.built else "off"}
        environment |= {"HMMHIVE_SIMD": work.simd} if work.simd else {}
        return Run(measure([*command, *work.options.split(), *sides], env=environment), files)

    def race(self, work: Work) -> dict[Command | None, Run]:
        """The median run of each command. They take turns, so that they meet the same load."""
        runs: dict[Command | None, list[Run]] = {by: [] for by in (OURS, None, self.earlier)}
        for turn in range(self.repeats):
            for by, own in runs.items():
                if by or turn < self.peer_repeats:
                    own.append(self.once(work, by))
        for by in filter(None, runs):
            assert_same_files(runs[by][0].files, runs[None][0].files)
        return {by: median_run(own) for by, own in runs.items()}

    def start_seconds(self, program: str, by: Command) -> float:
        """Of a search with next to nothing to do."""
        protein = self.write("tiny.fa", [">tiny\nMKVLAAGIW\n"])
        profile = self.write("tiny.hmm", split_records(PF20)[:1])
        queries = profile if program == "hmmsearch" else protein
        work = Work("", program, queries, profile if program == "hmmscan" else protein)
        work = replace(work, flags=("--tblout",))
        return median_run([self.once(work, by) for _ in range(self.repeats)]).usage.cpu

    def add(self, work: str, peer: str, theirs: float, ours: float, target: float | None) -> None:
        """A row that the chart shows too."""
        self.table.add(work, peer, theirs, ours, target)
        self.charted.append(self.table.rows[-1])

    def compare(self, work: Work, target: float, over_earlier: float | None = None) -> None:
        runs = self.race(work)
        ours, theirs = runs[OURS].usage, runs[None].usage
        add = self.table.add if work.simd else self.add
        if work.program == "hmmscan":  # its system time goes on rereading its files for each query
            add(work.title, "hmmscan, user time", theirs.user, ours.cpu, target)
            self.table.add(work.title, "hmmscan, with system time", theirs.cpu, ours.cpu)
        else:
            add(work.title, work.program, theirs.cpu, ours.cpu, target)
        if self.earlier and work.built:
            before, now = (
                runs[by].usage.cpu - self.start_seconds(work.program, by)
                for by in (self.earlier, OURS)
            )
            self.table.add(work.title, "the earlier build", before, now, over_earlier)

    def bound_memory(self, work: Work) -> None:
        private = self.race(work)[OURS].usage.private_mb
        self.table.add(f"{work.title}, private memory", "the bound", PRIVATE_MB, private, 1, "MB")

    def against_preloaded(
        self, work: Work, peer: str, ask: Callable[[], list[search_peers.Answer]], target: float
    ) -> None:
        ours, asked = self.race(work)[OURS], [ask() for _ in range(self.peer_repeats)]
        hits = sum(answer.hits for answer in asked[0])
        assert hits == ours.hits(), f"{peer} reports {hits} hits for {work.title}"
        seconds = statistics.median(sum(answer.seconds for answer in run) for run in asked)
        self.add(work.title, peer, seconds, ours.usage.cpu, target)

    def against_hmmpgmd(self, work: Work, target: float) -> None:
        def ask() -> list[search_peers.Answer]:
            return search_peers.ask_hmmpgmd(work.queries, work.targets, self.folder)

        self.against_preloaded(work, "hmmpgmd", ask, target)

    def stage_seconds(self, queries: Path, plain: Path) -> Counter[str]:
        """The core's timers go by the clock, so they are scaled to the CPU time."""
        database = hmmhive.open_database(self.built(plain, OURS)[0])
        seconds: Counter[str] = Counter()
        cpu = 0.0
        with Engine(1) as engine:
            for batch in passes(as_queries(queries, Notices()), database):
                cpu -= time.process_time()
                comparison = engine.start(batch, database, Request())
                comparison.wait()
                cpu += time.process_time()
                seconds.update(comparison.stage_seconds())
        return Counter({stage: own * cpu / seconds.total() for stage, own in seconds.items()})

    def profile_search(self) -> Work:
        return Work("20 profiles x sprot.fa", "hmmsearch", self.drawn("pfam.hmm"), self.sprot)

    def protein_search(self) -> Work:
        return Work("20 proteins x sprot.fa", "phmmer", self.drawn("q500.fa"), self.sprot)

    def scan(self) -> Work:
        return Work("proteome.fa x pfam.hmm", "hmmscan", self.subset("proteome.fa"), PFAM)


def profiles(bench: Bench) -> None:
    bench.compare(bench.profile_search(), 5.5, 1.35)
    bench.against_hmmpgmd(bench.profile_search(), 5.5)
    bench.bound_memory(bench.profile_search())


def proteins(bench: Bench) -> None:
    bench.compare(bench.protein_search(), 6, 1.35)
    bench.against_hmmpgmd(bench.protein_search(), 6)
    bench.bound_memory(bench.protein_search())


def scan(bench: Bench) -> None:
    bench.compare(bench.scan(), 7, 1.45)
    bench.bound_memory(bench.scan())


def cutoffs(bench: Bench) -> None:
    title = "proteome.fa x pfam.hmm, --cut_ga"
    work = replace(bench.scan(), title=title, options="--cut_ga", flags=("--domtblout",))
    bench.compare(work, 7, 1.7)


def alphafold(bench: Bench) -> None:
    title, queries = "20 proteins, AlphaFold 3's options", bench.drawn("q500.fa")
    bench.compare(Work(title, "jackhmmer", queries, bench.sprot, ALPHAFOLD, ("-A",)), 4, 1.35)


def short(bench: Bench) -> None:
    queries = bench.drawn("pfam.hmm", 99)
    bench.compare(Work("20 profiles under 100 nodes", "hmmsearch", queries, bench.sprot), 4, 1.5)


def self_hit(bench: Bench) -> None:
    records = split_records(DATA / "db20k.fa")
    protein = min(records, key=lambda record: abs(len(record.partition("\n")[2]) - 6000))
    path = bench.write("long.fa", [protein])
    bench.compare(Work("A self-hit of 6,000 residues", "phmmer", path, path), 2)


def pyhmmer(bench: Bench) -> None:
    work = bench.profile_search()

    def ask() -> list[search_peers.Answer]:
        return [search_peers.ask_pyhmmer(work.queries, work.targets)]

    bench.against_preloaded(work, "PyHMMER, preloaded", ask, 4.5)
    # As a search its Z differs from a scan's, and so do its hits.
    work = bench.scan()
    seconds = search_peers.ask_pyhmmer(work.targets, work.queries).seconds
    bench.add(work.title, "PyHMMER's hmmsearch", seconds, bench.race(work)[OURS].usage.cpu, 4.5)


def plain(bench: Bench) -> None:
    profile = bench.write("typical.hmm", [sorted(split_records(PF20), key=nodes)[10]])
    title = "One profile x plain sprot.fa, first call"
    bench.compare(Work(title, "hmmsearch", profile, bench.sprot, built=False), 1.5)


def build(bench: Bench) -> None:
    three = Work("", "hmmsearch", bench.write("three.hmm", split_records(PF20)[:3]), bench.sprot)
    theirs, ours = bench.once(three, None).usage, bench.built(bench.sprot, OURS)[1]
    bench.table.add("Building sprot.fa", "hmmsearch, 3 profiles", theirs.cpu, ours.cpu, 1)
    bench.table.add("Building, private memory", "the bound", PRIVATE_MB, ours.private_mb, 1, "MB")


def narrower(bench: Bench) -> None:
    fifth = bench.subset("sprot.fa", 0.2)
    for simd in core.simd_available()[:-1]:
        for work in (bench.profile_search(), bench.protein_search()):
            title = f"{work.title.replace('sprot.fa', 'a fifth of sprot.fa')}, {simd}"
            bench.compare(replace(work, title=title, targets=fifth, simd=simd), 1, 1)


def threads(bench: Bench) -> None:
    """By the clock, so the machine must be idle."""
    work = bench.profile_search()
    runs = [
        [bench.once(replace(work, threads=count), OURS) for count in (1, 2)]
        for _ in range(bench.repeats)
    ]
    one, two = (median_run(list(own), "wall") for own in zip(*runs, strict=True))
    assert_same_files(two.files, one.files)
    bench.table.add(f"{work.title}, 2 threads", "1 thread", one.usage.wall, two.usage.wall, 1.8)
    database = hmmhive.open_database(bench.built(bench.sprot, OURS)[0])

    def seconds(queries: object, cpu: int) -> float:
        start = time.perf_counter()
        list(hmmhive.search(queries, database, cpu=cpu))
        return time.perf_counter() - start

    sequences = sorted(as_queries(Q20, Notices()), key=lambda query: query.length)
    for title, queries in (("One sequence", sequences[len(sequences) // 2]), ("pf20.hmm", PF20)):
        times = [(seconds(queries, 1), seconds(queries, 2)) for _ in range(bench.repeats)]
        medians = map(statistics.median, zip(*times, strict=True))
        bench.table.add(f"{title} x open sprot.fa, 2 threads", "1 thread", *medians, 1.9)


def scaling(bench: Bench) -> None:
    def seconds(queries: Path, targets: Path) -> float:
        work = Work("", "hmmsearch", queries, targets)
        return median_run([bench.once(work, OURS) for _ in range(bench.repeats)]).usage.cpu

    tenth = bench.subset("sprot.fa", 0.1)
    allowed = 11 * seconds(PF20, tenth)
    many = bench.write("pf200.hmm", split_records(PF20) * 10)
    for what, sides in (("database", (PF20, bench.sprot)), ("queries", (many, tenth))):
        peer = "11 times the small search"
        bench.table.add(f"Ten times the {what}", peer, allowed, seconds(*sides), 1)


def ceiling(bench: Bench) -> None:
    database = hmmhive.open_database(bench.built(bench.sprot, OURS)[0])
    distinct = {protein.sequence for protein in database}
    cells = sum(map(len, distinct)) * sum(query.length for query in as_queries(PF20, Notices()))
    times = [
        (
            bench.stage_seconds(PF20, bench.sprot)["ungapped"],
            cells / core.ungapped_ceiling(machine.instruction_set(), 1.0),
        )
        for _ in range(bench.repeats)
    ]
    ours, bare = map(statistics.median, zip(*times, strict=True))
    bench.table.add("Ungapped filter, pf20.hmm x sprot.fa", "a bare loop", bare, ours, 0.9)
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
        *(profiles, proteins, scan, cutoffs, alphafold, short, self_hit, pyhmmer, plain),
        *(build, narrower, threads, scaling, ceiling, stages),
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
    parser.add_argument("--peer-repeats", type=int, help="fewer runs of HMMER's programs")
    parser.add_argument("--earlier", type=Path, help="the hmmhive command of another build")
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
        bench = Bench(folder, arguments)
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

"""The command takes whole passes through filters and writers, and keeps waiting hits in files."""

import os
import resource
import sys
from pathlib import Path
from random import Random

import pytest

import hmmhive as api
from support.compare import assert_same, run_hmmer, table_rows
from support.inputs import tsv_rows, written
from support.programs import hmmer, hmmhive, run
from support.samples import EXAMPLES, read_fasta, write_fasta

pytestmark = pytest.mark.filterwarnings("ignore:.*positions tell them apart")
GLOBINS = EXAMPLES / "globins.hmm"
LETTERS = "ACDEFGHIKLMNPQRSTVWY"
# Runs the command. Then tells the calls of Python functions, and the scratch files at its output.
WATCHED = """
import sys
from hmmhive.cli.main import main
from hmmhive.engine import search
search.POLL_SECONDS = 1000  # so that the calls do not depend on the time
calls = files = 0
def watch(frame, event, _):
    global calls, files
    calls += event == "call"
    if event == "call" and frame.f_code.co_name == "write_findings":
        files = max(files, open("/proc/self/maps").read().count("/room/hmmhive-"))
sys.setprofile(watch)
try:
    sys.exit(main())
finally:
    sys.setprofile(None)
    print(calls, files, file=sys.stderr)
"""


def watched(*words, **how):
    Path("room").mkdir(exist_ok=True)
    command = [sys.executable, "-c", WATCHED, "search", "--no-cache", "--cpu", 2, *words]
    done = run(command, env={"TMPDIR": os.path.abspath("room")}, **how)
    assert os.listdir("room") == []
    return done.stdout, *map(int, done.stderr.split()[-2:])


def drawn(folder, count):
    """Globins in three files, under names that repeat from file to file."""
    text = hmmer("hmmemit", "--seed", 3, "-N", count, GLOBINS).stdout
    records = read_fasta(written(Path("drawn.fa"), text))
    Path(folder).mkdir()
    for file in range(3):
        own = [(f"k_{i}", residues) for i, (_, residues) in enumerate(records[file::3])]
        write_fasta(Path(folder, f"{file}.faa"), own)
    return Path(folder)


def related(chance, count, ancestors):
    """With names that repeat, and sequences too."""

    def descendant():
        rate = chance.choice([0, 0, 0.1, 0.3])
        ancestor = chance.choice(ancestors)
        return "".join(chance.choice(LETTERS) if chance.random() < rate else c for c in ancestor)

    return [(f"p{chance.randrange(count)}", descendant()) for _ in range(count)]


def random_proteins(chance, count, length=40):
    return ["".join(chance.choices(LETTERS, k=length)) for _ in range(count)]


@pytest.mark.parametrize("options", [[], ["--per-source"], ["--per-source", "--resolve-overlaps"]])
def test_many_hits_wait_in_files_or_without_room_in_memory(options, tmp_path):
    folder, words = drawn("g", 1500), [*options, "--domtblout", "-"]
    table, _, files = watched(GLOBINS, folder, *words)
    assert files
    no_room = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))}
    cramped, _, files = watched(GLOBINS, folder, *words, **no_room)
    assert not files and table_rows(cramped) == table_rows(table)
    if "--resolve-overlaps" in options:
        results = api.search(GLOBINS, folder, per_source=True, resolve_overlaps=True)
        results.write("api.domtbl")
        expected = table_rows(Path("api.domtbl"))
    else:
        parts = sorted(folder.iterdir())
        if not options:
            parts = [written(Path("all.fa"), "".join(path.read_text() for path in parts))]
        tables = (run_hmmer("hmmsearch", GLOBINS, p, [], tmp_path, ["--domtblout"]) for p in parts)
        expected = [row for each in tables for row in table_rows(each["--domtblout"])]
    assert table_rows(table) == expected and len(expected) > 1400


@pytest.mark.parametrize("seed", range(3))
def test_reciprocal_hits_of_passes_are_those_of_a_plain_twin(seed):
    chance = Random(seed)
    ancestors = random_proteins(chance, 12)
    for name in ("g/a.faa", "g/b.faa", "g/c.faa", "h/a.faa", "h/z.faa"):
        Path(name).parent.mkdir(exist_ok=True)
        write_fasta(Path(name), related(chance, 15, ancestors))
    Path("h/b.faa").write_bytes(Path("g/b.faa").read_bytes())

    def best(one, other):
        results = api.search(one, other, T=30, cpu=1)
        return [result[0].position if len(result) else None for result in results]

    expected, before = set(), 0
    for one in sorted(Path("h").iterdir()):
        for start, other in zip((0, 15, 30), sorted(Path("g").iterdir()), strict=True):
            if one.read_bytes() != other.read_bytes():
                forth, back = best(one, other), best(other, one)
                expected |= {
                    (before + query + 1, start + hit + 1)
                    for query, hit in enumerate(forth)
                    if hit is not None and back[hit] == query
                }
        before += 15
    text = hmmhive("search", "h", "g", "--reciprocal", "-T", 30).stdout
    pairs = {(int(row["query_position"]), int(row["target_position"])) for row in tsv_rows(text)}
    assert pairs == expected and len(pairs) > 20
    api.search("h", "g", reciprocal=True, T=30).write("api.tsv")
    assert_same(text.encode(), Path("api.tsv").read_bytes())


def test_a_failed_query_is_still_the_best_hit_of_the_way_back():
    """Its own search wants too much memory, for a long target. The weaker query must not win."""
    long, short = random_proteins(Random(1), 1, 1500)[0], random_proteins(Random(2), 1, 90)[0]
    write_fasta(Path("q.fa"), [("weaker", short[:50]), ("failing", long + short)])
    write_fasta(Path("t.fa"), [("long", long), ("short", short)])
    flags = ["q.fa", "t.fa", "--reciprocal", "--max-memory", "8M", "-T", 30]
    done = hmmhive("search", *flags, status=1)
    assert "query failing" in done.stderr and tsv_rows(done.stdout) == []
    weaker, failing = api.search("q.fa", "t.fa", reciprocal=True, max_memory="8M", T=30)
    assert failing.error and len(weaker) == 0
    assert len(next(api.search("q.fa", "t.fa", max_memory="8M", T=30))) == 1


@pytest.mark.parametrize(
    "line",
    ["{}.fa {}.fa --reciprocal", "{}.fa g --reciprocal", "{}.fa g --per-source", "{}.hive g"],
)
def test_python_is_not_called_for_each_query(line):
    proteins = random_proteins(Random(4), 1200, 30)
    Path("g").mkdir()
    for name in "ab":
        write_fasta(Path("g", f"{name}.faa"), enumerate(proteins[::2]))
    calls = {}
    for count in (200, 1200):
        plain = write_fasta(Path(f"{count}.fa"), enumerate(proteins[:count]))
        api.build_database(plain, f"{count}.hive")
        text, calls[count], _ = watched(*line.format(count, count).split(), "--out", "a.tbl")
        assert text == "" and (table_rows(Path("a.tbl")) or "g" not in line)
    assert calls[1200] - calls[200] < 1000


def test_python_is_not_called_for_each_hit_of_a_round():
    calls = {}
    for count in (30, 1530):
        words = ["--iterations", 2, "--quiet", "--cpu", 1, "-A", "a.sto", "-o", "a.txt"]
        _, calls[count], _ = watched(GLOBINS, drawn(f"g{count}", count), *words)
        assert "@@ Round:                  2" in Path("a.txt").read_text()
    assert calls[1530] - calls[30] < 1500


@pytest.mark.parametrize("line", ["", "--max-hits 1 -A a.sto --chkali c", "--chkhmm c --seed 0"])
def test_python_is_not_called_for_each_query_that_a_first_round_ends(line):
    calls, targets = {}, EXAMPLES / "proteins.fa"
    real = [residues[:40] for _, residues in read_fasta(targets)[:20]]
    for count in (300, 2300):
        proteins = [*real, *random_proteins(Random(5), count - len(real), 20)]
        queries = write_fasta(Path("q.fa"), enumerate(proteins))
        words = ["--iterations", 3, "--incT", 9999, "-o", "a.txt", *line.split()]
        table, calls[count], _ = watched(queries, targets, "--format", "tsv", *words)
        assert Path("a.txt").read_text().count("CONVERGED (in 1 rounds)") == count
        assert len(tsv_rows(table)) > 10
    assert calls[2300] - calls[300] < 2000

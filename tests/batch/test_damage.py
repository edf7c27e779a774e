"""A damaged store gives the same answer or a clear refusal, and a rerun makes it whole."""

import random
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from hmmhive import StoreError, open_results
from hmmhive.batch.spec import BatchSpec, Item, Outcome
from hmmhive.batch.store import Store
from hmmhive.batch.store_writer import StoreWriter
from hmmhive.batch.values import Codec
from support.batch import stored
from support.damage import collecting, damaged_copies, flip_inside
from support.programs import hmmhive
from support.samples import EXAMPLES

SAMPLES = Path(__file__).with_name("version-1")
SPEC, ORIGIN = BatchSpec("fake", folder="."), {"version": "", "database": {}}
CODEC = Codec(SPEC, ORIGIN, Item(1, b"q\0\0\0", 1, b"M"))
QUERIES = [(b"q%d\0\0\0" % n, n, b"MKV" * n) for n in range(1, 49)]
VALUES = {f"q{n}": random.Random(n).randbytes(6000 if n == 20 else 5 * n) for n in range(1, 49)}
FAILED, PENDING = {"q7": "why", "q30": "why not"}, {"q8", "q16", "q31", "q48"}
DONE = {key: value for key, value in VALUES.items() if key not in {*FAILED, *PENDING}}


def run(path, leave=()):
    """The names of the queries that had to be searched."""
    with StoreWriter(path) as store:
        store.begin(SPEC, ORIGIN, QUERIES)
        items = [item for item in store.pending() if item.name not in leave]
        outcomes = [
            Outcome(item.position, None, FAILED[item.name])
            if item.name in FAILED
            else Outcome(item.position, CODEC.encode(VALUES[item.name]))
            for item in items
        ]
        store.commit(outcomes, {})
    return [item.name for item in items]


READINGS = [
    (lambda results: list(results.items()), list(DONE.items())),
    (list, list(DONE)),
    (lambda results: list(map(results.get, DONE)), list(DONE.values())),
    (lambda results: [key in results for key in (*FAILED, *PENDING)], [False] * 6),
    (lambda results: (len(results), results.pending), (len(DONE), len(PENDING))),
    (lambda results: results.failures, FAILED),
]


def test_a_thousand_flips_and_cuts(memory_folder):
    path, seen, redone = memory_folder / "r.db", Counter(), []
    run(path, PENDING)
    for number, (case, is_cut) in enumerate(damaged_copies(path, 1000)):
        refusals = []
        with collecting(refusals), open_results(path) as results:
            for read, expected in READINGS:
                with collecting(refusals):
                    assert read(results) == expected, case
        assert all(re.search("damaged|newer|empty", text) for text in refusals), case
        seen["refused" if refusals else "same"] += 1
        if number % 3:
            continue
        before = path.read_bytes()
        try:
            again = run(path, PENDING)
        except StoreError:
            seen["beyond repair"] += 1
            assert path.read_bytes() == before, case
            continue
        if again and not is_cut:
            redone.append(len(again))
        with open_results(path) as results:
            assert (list(results.items()), results.failures) == (list(DONE.items()), FAILED), case
    assert seen["refused"] > 600 and seen["same"] > 10 and seen["beyond repair"] < 50, seen
    assert redone.count(1) > 0.85 * len(redone) > 150


def test_a_damaged_index_never_gives_another_record():
    """Each of its cell pointers in turn is made a copy of the next."""
    run(path := Path("r.db"), PENDING)
    whole = path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        [(page,)] = database.execute(
            "SELECT rootpage FROM sqlite_master WHERE name LIKE '%queries_1'"
        )
    for start in range(4096 * page - 4088, 4096 * page - 4088 + 94, 2):
        path.write_bytes(whole[:start] + whole[start + 2 : start + 4] + whole[start + 2 :])
        with open_results(path) as results:
            for key, value in DONE.items():
                with collecting([]):
                    assert results[key] == value


def test_format_1_notices_every_cut():
    path = Path(shutil.copy(SAMPLES / "blastn.db", "r.db"))
    whole = path.read_bytes()
    for size in random.Random(1).sample(range(len(whole)), 100):
        path.write_bytes(whole[:size])
        with pytest.raises(StoreError):
            stored(path)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.db")), ids=lambda path: path.stem)
def test_format_1_is_only_read_by_readers_and_upgraded_whole_by_a_run(sample):
    def contents():
        with Store("r.db") as store:
            return store.facts, list(store.results()), list(store.failures())

    shutil.copy(sample, "r.db")
    before = contents()
    assert before[1] and Path("r.db").read_bytes() == sample.read_bytes()
    StoreWriter("r.db").close()
    assert contents() == before
    assert [path.name for path in Path().iterdir()] == ["r.db"]
    with closing(sqlite3.connect("r.db")) as database:
        assert database.execute("PRAGMA user_version").fetchall() == [(2,)]


def test_an_upgrade_does_not_vouch_for_a_damaged_value():
    path = Path(shutil.copy(SAMPLES / "hmmscan.db", "r.db"))
    with Store(path) as store:
        flip_inside(path, store.result("7LESS_DROME").content[100:130])
    with StoreWriter(path) as store:
        assert [item.name for item in store.pending()] == ["7LESS_DROME"]


def test_the_commands_refuse_a_damaged_store_and_a_rerun_repairs_it():
    sides = (EXAMPLES / "proteins.fa", EXAMPLES / "domains.hmm")
    command, path = ("batch", "run", *sides, "--store=r.db", "--cpu=1"), Path("r.db")
    hmmhive(*command)
    table = hmmhive("batch", "export", path).stdout
    with Store(path) as store:
        before = {entry.key: entry.content for entry in store.results()}
    path.write_bytes(path.read_bytes()[:-3400])
    for name in ("export", "status"):
        assert "the store is damaged" in hmmhive("batch", name, path, status=1).stderr
    assert "r.db.damaged" in hmmhive(*command).stderr
    assert hmmhive("batch", "export", path).stdout == table
    with Store(path) as store:  # a value holds the time that its search took
        kept = [e for e in store.results() if before[e.key] == e.content]
    assert 40 < len(kept) < len(before) == 94


def test_a_lost_query_must_be_given_again():
    run("r.db")
    flip_inside(Path("r.db"), b"q40\0\0\0")
    damaged = Path("r.db").read_bytes()
    with StoreWriter("r.db") as store:
        with pytest.raises(StoreError, match="1 of its queries were lost"):
            store.reopen_failures(SPEC, ORIGIN)
        with pytest.raises(StoreError, match="1 of its queries were lost"):
            store.begin(SPEC, ORIGIN, QUERIES[:3])
    with pytest.raises(StoreError, match="damaged"):
        list(open_results("r.db"))
    assert run("r.db") == ["q40"]
    assert Path("r.db.damaged").read_bytes() == damaged

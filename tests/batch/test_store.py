"""The store, its values, and the mapping that reads them."""

import datetime
import pickle
import shutil
import sqlite3
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmhive import StoreError, open_results
from hmmhive.batch.spec import BatchSpec, Item, Outcome
from hmmhive.batch.store_writer import StoreWriter
from hmmhive.batch.values import PICKLED, PLAIN, Codec
from support.batch import stored

JOB, ORIGIN = BatchSpec("fake"), {"version": "", "database": {}}
CODEC = Codec(JOB, ORIGIN, Item(1, b"q\0\0\0", 1, b"M"))
SAMPLES = Path(__file__).with_name("version-1")

KEYS = st.none() | st.booleans() | st.integers() | st.binary() | st.text(st.characters())
PLAIN_VALUES = st.recursive(
    KEYS | st.floats() | st.integers(min_value=2**64),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(KEYS | st.tuples(KEYS), inner)
    ),
    max_leaves=12,
)


def entries(*names, letters=b"MK"):
    return [(name.encode() + b"\0\0\0", len(letters), letters) for name in names]


def value(position, content):
    return Outcome(position, CODEC.encode(content))


@given(PLAIN_VALUES)
def test_plain_values_come_back_with_their_types_and_without_pickle(content):
    encoded = CODEC.encode(content)
    assert encoded[:1] == PLAIN
    assert repr(CODEC.decode(encoded)) == repr(content)


@pytest.mark.parametrize(("depth", "kind"), [(32, PLAIN), (33, PICKLED), (250, PICKLED)])
def test_deep_nesting(depth, kind):
    nested = None
    for _ in range(depth):
        nested = (nested,)
    encoded = CODEC.encode(nested)
    assert encoded[:1] == kind and CODEC.decode(encoded) == nested


def test_other_values_are_pickled_and_need_trust():
    looped = []
    looped.append(looped)
    assert CODEC.encode(looped)[:1] == PICKLED
    contents = [datetime.date(2008, 5, 1), Counter("aab"), {frozenset([1]), 2}]
    with StoreWriter("r.db") as store:
        store.begin(JOB, ORIGIN, entries("date", "counter", "set"))
        store.commit([value(n, content) for n, content in enumerate(contents, 1)], {})
    with open_results("r.db") as results:
        assert list(results) == ["date", "counter", "set"] and "date" in results
        assert results["set"] == contents[2]
        with pytest.raises(StoreError, match="trust=True"):
            results["counter"]
    assert list(stored("r.db", trust=True).values()) == contents


def test_a_reader_follows_a_running_job_and_the_first_value_stays():
    with StoreWriter("r.db") as store, open_results("r.db") as results:
        assert isinstance(results, Mapping) and dict(results) == {}
        store.begin(JOB, ORIGIN, entries("a", "b", "c", "d"))
        store.commit([value(3, "c"), Outcome(2, None, "why"), Outcome(1, None, "early")], {})
        assert (dict(results), results.pending) == ({"c": "c"}, 1)
        store.commit([value(1, ()), value(3, "again"), Outcome(3, None, "late")], {})
        assert list(results.items()) == [("a", ()), ("c", "c")] and len(results) == 2
        assert results.failures == {"b": "why"}
        assert results.get("b") is results.get("nobody") is results.get(7) is None
        assert [item.name for item in store.pending()] == ["d"]


def test_threads_that_share_a_reader_each_get_their_own_record():
    names = [f"q{n}" for n in range(400)]
    with StoreWriter("r.db") as store:
        store.begin(JOB, ORIGIN, entries(*names))
        store.commit([value(n, name) for n, name in enumerate(names, 1)], {})

    def read(_):
        return [results[name] for name in names], list(results), list(results.values())

    with open_results("r.db") as results, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, range(16))) == [(names, names, names)] * 16


def test_a_finished_store_is_one_file():
    with StoreWriter("r.db") as store:
        store.begin(JOB, ORIGIN, entries("a"))
        store.commit([value(1, 1)], {})
    assert stored("r.db") == {"a": 1}
    assert [path.name for path in Path().iterdir()] == ["r.db"]


def test_two_runs_cannot_write_one_store():
    with StoreWriter("r.db") as store:
        Path("alias.db").symlink_to("r.db")
        with pytest.raises(StoreError, match="another run is writing"):
            StoreWriter("alias.db")
        assert store.is_running()


def test_resuming_adds_new_queries_and_refuses_a_changed_one_whole():
    with StoreWriter("r.db") as store:
        store.begin(JOB, ORIGIN, entries("a", "b"))
        store.commit([value(1, 1)], {})
        with pytest.raises(StoreError, match="query b differs"):
            store.begin(JOB, ORIGIN, [*entries("new"), *entries("b", letters=b"MKV")])
        with pytest.raises(StoreError, match=r"the filter was not set and is now m\.f"):
            store.begin(BatchSpec("fake", filter="m.f"), ORIGIN, [])
        with pytest.raises(StoreError, match="the program's version"):
            store.admit({**ORIGIN, "version": "2"})
        assert store.counts == (2, 1, 0)
        store.begin(JOB, ORIGIN, entries("c", "b", "a"))
        assert [item.name for item in store.pending()] == ["b", "c"]


def test_a_store_without_results_takes_another_job():
    with StoreWriter("r.db") as store:
        store.begin(BatchSpec("fake", filter="m.typo"), ORIGIN, entries("a", "b"))
        store.commit([Outcome(1, None, "why")], {})
        store.begin(JOB, ORIGIN, entries("b", letters=b"W"))
        assert (store.spec, store.counts) == (JOB, (1, 0, 0))


def test_repeated_names_keep_their_keys_from_run_to_run():
    queries = [(b"a\0\0\0", n, b"M" * n) for n in range(9)] + entries("a#2")
    with StoreWriter("r.db") as store:
        assert store.begin(JOB, ORIGIN, queries[:7]) == (6, "a #2")
        store.commit([value(item.position, item.length) for item in store.pending()], {})
        assert store.begin(JOB, ORIGIN, queries) == (8, "a #2")
        store.commit([value(item.position, item.length) for item in store.pending()], {})
    assert stored("r.db") == {"a": 0, **{f"a #{n + 1}": n for n in range(1, 9)}, "a#2": 2}


def test_other_files_are_refused_and_left_alone():
    Path("text.db").write_text(">a\nMKV\n" * 100)
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE t (x)")
    shutil.copy(SAMPLES / "blastn.db", "newer.db")
    with closing(sqlite3.connect("newer.db")) as newer:
        newer.execute("PRAGMA user_version = 3")
    Path("cut.db").write_bytes((SAMPLES / "blastn.db").read_bytes()[:4096])
    messages = {"text": "not a store", "other": "not a store", "newer": "newer", "cut": "damaged"}
    for name, message in messages.items():
        before = Path(f"{name}.db").read_bytes()
        for opener in (open_results, StoreWriter):
            with pytest.raises(StoreError, match=message):
                opener(f"{name}.db")
        assert Path(f"{name}.db").read_bytes() == before
    with pytest.raises(StoreError, match="no such file"):
        open_results("absent.db")


def test_stores_of_version_1_are_read():
    record = stored(SAMPLES / "blastn.db")["seq1"]
    match = record[0][0]
    assert (record.query_length, record[0].subject_name) == (462, "seq1 MYG_HORSE back-translated")
    assert (match.bits, match.bits_max, match.subject_end, match.frame2) == (854, 462, 462, 1)

    results = stored(SAMPLES / "hmmscan.db")
    assert len(results["HBB_HUMAN"]) == 0 and results["7LESS_DROME"].options.cut_ga
    hits = [(hit.name, hit.subject_length) for hit in results["7LESS_DROME"]]
    assert hits == [("fn3", 86), ("Pkinase", 260)]

    values = stored(SAMPLES / "values.db", trust=True)
    kinds = values["seq2"]
    assert values["seq1"] == datetime.date(2008, 5, 1)
    assert (kinds["tuple"], kinds["set"], kinds["line"].total_score) == ((1, 2**70), {b"x"}, 856)
    assert kinds["hit"].matches == [kinds["match"]]
    assert pickle.loads(pickle.dumps([record, results])) == [record, results]


@pytest.mark.parametrize(
    ("program", "best"),
    [
        ("blastp", {"HBB_HUMAN": ["HBB_CALAR"], "7LESS_DROME": ["7LESS_DROME"]}),
        ("hmmscan", {"HBB_HUMAN": [], "7LESS_DROME": ["fn3"]}),
        ("hmmsearch", {"globins4": ["MYG_ESCGI"]}),
    ],
)
def test_pickled_results_of_version_1_are_read_whole(program, best):
    """Each value has a record, objects from inside it, and what their attributes were then."""
    values = stored(SAMPLES / f"pickled-{program}.db", trust=True)
    assert {key: [hit.name for hit in v.record[:1]] for key, v in values.items()} == best
    for value in values.values():
        for thing, attributes in zip(value.things, value.attributes, strict=True):
            assert attributes and {name: getattr(thing, name) for name in attributes} == attributes


def test_a_damaged_value_is_an_error_and_the_others_are_read():
    damaged = CODEC.encode("some text").replace(b"some", b"same")
    with StoreWriter("r.db") as store:
        store.begin(JOB, ORIGIN, entries("a", "b"))
        store.commit([Outcome(1, damaged), value(2, 2)], {})
    with open_results("r.db") as results:
        assert results["b"] == 2
        with pytest.raises(StoreError, match="cannot read the value of a"):
            results["a"]

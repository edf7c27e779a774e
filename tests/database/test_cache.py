"""The cache of plain files."""

import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hmmhive import InputError, OptionError, open_database
from hmmhive.database import build, cache
from support.databases import settled
from support.inputs import Heard, as_targets, random_fasta, written
from support.programs import hmmhive
from support.samples import EXAMPLES

TEXT = random_fasta(3600)
assert len(TEXT) > cache.MIN_BYTES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HMMHIVE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def parses(monkeypatch):
    """A list that grows each time a plain file is read."""
    calls, real = [], build._write
    monkeypatch.setattr(build, "_write", lambda *a, **k: (calls.append(1), real(*a, **k)))
    return calls


@pytest.fixture
def plain(tmp_path):
    return settled(written(tmp_path / "plain.fa", TEXT))


def entries(folder):
    return sorted(folder.glob("*.hive"))


def test_a_file_is_parsed_once(plain, folder, parses):
    first, second = open_database(plain), open_database(plain)
    assert len(parses) == 1
    assert [Path(first.path)] == [Path(second.path)] == entries(folder)
    assert second.name == str(plain)
    assert second.checksum == open_database(plain, cache=False).checksum
    assert folder.stat().st_mode & 0o777 == 0o700


def test_an_entry_of_the_earlier_readers_is_not_used(plain, folder, parses, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(cache, "_READERS", cache._READERS - 1)
        stale = open_database(plain).path
    assert open_database(plain).path != stale
    assert len(parses) == 2 and len(entries(folder)) == 1


def test_a_change_is_noticed_even_with_the_same_size_and_date(plain, folder):
    before = plain.stat()
    assert open_database(plain)[0].name == "p0"
    plain.write_text(TEXT.replace("p0", "q0", 1))
    os.utime(plain, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert open_database(settled(plain))[0].name == "q0"
    assert len(entries(folder)) == 1


def test_a_file_that_changes_while_it_is_read_is_not_kept(plain, folder):
    open_database(plain, notices=Heard(progress=lambda _: os.utime(plain)))
    assert os.listdir(folder) == []


def test_warnings_and_skips_are_told_again(tmp_path, parses):
    path = settled(written(tmp_path / "dirty.fa", TEXT + ">bad\n?\n>gap\nM-K\n"))
    first, second = Heard(), Heard()
    assert as_targets(path, first) == as_targets(path, second)
    assert len(parses) == first.skipped == second.skipped == 1
    assert len(first.messages) == 2
    assert second.messages == first.messages
    with pytest.raises(InputError, match="record bad"):
        open_database(path, notices=Heard(strict=True))


def test_a_failed_read_leaves_nothing(tmp_path, folder):
    path = settled(written(tmp_path / "dirty.fa", TEXT + ">bad\n?\n"))
    with pytest.raises(InputError):
        open_database(path, notices=Heard(strict=True))
    assert os.listdir(folder) == []


@pytest.mark.parametrize("suffix", [".hive", ".notes"])
@pytest.mark.parametrize("damage", ["flip", "truncate", "remove"])
def test_a_damaged_entry_is_built_again(plain, parses, suffix, damage):
    first = open_database(plain)
    path = Path(first.path).with_suffix(suffix)
    data = path.read_bytes()
    path.unlink()
    if damage != "remove":
        half = len(data) // 2
        written(path, data[:half] + (b"\x7f" + data[half + 1 :] if damage == "flip" else b""))
    assert list(open_database(plain)) == list(open_database(plain)) == list(first)
    assert len(parses) == 2


def test_the_least_recently_used_go_first(tmp_path, folder, monkeypatch):
    monkeypatch.setenv("HMMHIVE_CACHE_SIZE", "2M")
    a, b, c = (settled(written(tmp_path / f"{name}.fa", TEXT)) for name in "abc")
    for path, used in ((a, 1000), (b, 2000)):
        os.utime(Path(open_database(path).path).with_suffix(".notes"), (used, used))
    written(folder / "mine.hive", "not ours to remove")
    kept = [open_database(path).path for path in (a, c)]
    assert entries(folder) == sorted([*map(Path, kept), folder / "mine.hive"])
    assert len(list(folder.glob("*.*"))) == 5


def test_entries_of_deleted_files_go(plain, tmp_path, folder):
    open_database(plain)
    other = settled(plain.rename(tmp_path / "other.fa"))
    assert [Path(open_database(other).path)] == entries(folder)


@pytest.mark.parametrize(
    ("variable", "value"),
    [("HMMHIVE_CACHE", "off"), ("HMMHIVE_CACHE", "/dev/null/x"), ("HMMHIVE_CACHE_SIZE", "1K")],
    ids=["switched off", "unusable", "too small"],
)
def test_searches_work_without_it(plain, folder, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    database = open_database(plain)
    assert (len(database), database.path, entries(folder)) == (3600, None, [])


def test_a_bad_size_is_refused(plain, monkeypatch):
    monkeypatch.setenv("HMMHIVE_CACHE_SIZE", "lots")
    with pytest.raises(OptionError, match="HMMHIVE_CACHE_SIZE"):
        open_database(plain)


def test_concurrent_runs_share_one_build(plain, folder, parses):
    with ThreadPoolExecutor(8) as pool:
        databases = list(pool.map(open_database, [plain] * 8))
    assert len(parses) == len({database.checksum for database in databases}) == 1
    assert sorted(path.suffix or path.name for path in folder.iterdir()) == [
        ".hive",
        ".notes",
        "cards",
    ]


def test_a_stalled_or_killed_builder_holds_nobody_up(plain, monkeypatch):
    entry = Path(open_database(plain).path)
    partial = entry.rename(entry.with_suffix(".partial"))
    monkeypatch.setattr(cache, "PATIENCE_SECONDS", 0.1)
    with open(partial, "r+b") as stalled:
        fcntl.flock(stalled, fcntl.LOCK_EX)
        assert len(open_database(plain)) == 3600
        assert not entry.exists()
    assert open_database(plain).path == str(entry)
    assert not partial.exists()


def test_a_builder_whose_lock_cannot_be_seen_keeps_its_file(plain):
    entry = Path(open_database(plain).path)
    with open(entry.rename(entry.with_suffix(".partial")), "r+b") as elsewhere:
        elsewhere.truncate(1000)
        assert open_database(plain).path == str(entry)
        assert len(elsewhere.read()) == 1000


def test_the_command_line(plain, folder):
    search = ("search", EXAMPLES / "globins.hmm", plain, "-E", 1000)
    expected = hmmhive(*search, "--no-cache").stdout
    assert entries(folder) == []
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: hmmhive(*search).stdout, range(3))) == [expected] * 3
    assert str(plain) in hmmhive("db", "cache").stdout
    hmmhive("db", "cache", "--clear")
    assert os.listdir(folder) == []

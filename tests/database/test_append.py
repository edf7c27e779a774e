"""An append is atomic, disturbs no reader, and rewrites nothing."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hmmhive import (
    DatabaseError,
    InputError,
    OptionError,
    append_database,
    build_database,
    open_database,
)
from hmmhive.database import access, container
from support.databases import answers, segments_of
from support.inputs import Heard, random_fasta, written
from support.programs import HMMHIVE, hmmhive
from support.samples import EXAMPLES

GLOBINS, PROTEINS = EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa"
SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def path(tmp_path):
    return Path(build_database(PROTEINS, tmp_path / "p.hive").path)


@pytest.fixture
def more(tmp_path):
    return written(tmp_path / "more.fa", random_fasta(50))


def test_the_command_adds_at_the_end_of_the_same_file(path, more):
    before, inode = path.read_bytes(), path.stat().st_ino
    assert "now 144 sequences" in hmmhive("db", "append", path, more).stdout
    assert (path.read_bytes()[64 : len(before)], path.stat().st_ino) == (before[64:], inode)
    assert "intact, 144" in hmmhive("db", "verify", path).stdout
    assert access.sources(open_database(path)).names == ("proteins.fa", "more.fa")


def test_a_reader_keeps_the_old_database_during_and_after(path, more):
    served = open_database(path)
    access.outlast_overwriting(served)
    state, expected, during = access.file_state(served), answers(GLOBINS, served), []

    def look(_):
        during.append((access.file_state(served), answers(GLOBINS, path)))

    append_database(path, more, notices=Heard(progress=look))
    assert during and all(seen == (state, expected) for seen in during)
    assert (access.file_state(served), answers(GLOBINS, served)) == (state, expected)
    assert len(open_database(path)) == len(served) + 50


def test_appends_at_once_take_turns(path, tmp_path):
    files = [written(tmp_path / f"{i}.fa", f">n{i}\nMKV\n") for i in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda file: append_database(path, file), files))
    assert sorted(p.name for p in open_database(path)[94:]) == [f"n{i}" for i in range(6)]


def test_members(path, more):
    quiet = Heard()
    assert append_database(path, more, member=2).member_sizes == [94, 50]
    assert append_database(path, more, notices=quiet).member_sizes == [94, 100]
    assert append_database(path, more, member=1, notices=quiet).member_sizes == [144, 100]
    assert "50 sequences repeat an earlier name" in quiet.messages[0]
    with pytest.raises(OptionError, match="from 1 to 3"):
        append_database(path, more, member=4)


def test_adding_nothing_changes_nothing(path, tmp_path):
    before, heard = (path.read_bytes(), path.stat().st_mtime_ns), Heard()
    assert len(append_database(path, written(tmp_path / "none.fa", ""), notices=heard)) == 94
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert "nothing to add" in heard.messages[0]


def test_a_failed_append_leaves_every_byte_as_it_was(path, tmp_path):
    before, big = path.read_bytes(), written(tmp_path / "big.fa", random_fasta(9000) + ">bad\n?\n")
    for inputs, cause in [(GLOBINS, "each kind"), (path, "also an input"), (big, "line 18002")]:
        with pytest.raises(InputError, match=cause):
            append_database(path, inputs, notices=Heard(strict=True))
    full = hmmhive(
        *("db", "append", path, big),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert "p.hive: cannot write it" in full.stderr
    assert path.read_bytes() == before
    with pytest.raises(DatabaseError, match="not a built database"):
        append_database(big, PROTEINS)


def test_a_crash_at_any_write_leaves_the_old_or_the_new(path, more, monkeypatch):
    """The file is copied before each write, and with half of what that adds."""
    old, states = list(open_database(path)), []

    def noting(real):
        def call(*given):
            before = path.read_bytes()
            result = real(*given)
            after = path.read_bytes()
            states.extend([before, before + after[len(before) : (len(before) + len(after)) // 2]])
            return result

        return call

    with monkeypatch.context() as patched, segments_of(30):
        patched.setattr(os, "pwrite", noting(os.pwrite))
        writer = container.ContainerWriter
        patched.setattr(writer, "write", noting(writer.write))
        new = list(append_database(path, more))
    assert len(set(states)) > 30
    for state in dict.fromkeys(states):
        assert list(open_database(written(path, state))) == old
        assert list(append_database(path, more)) == new
        access.verify(open_database(path))


@pytest.mark.parametrize("command", ["build", "append"])
def test_a_kill_at_a_random_moment_leaves_the_old_or_the_new(path, tmp_path, command):
    big = written(tmp_path / "big.fa", "".join(f">n{i}\n{'MKVL' * 20}\n" for i in range(150_000)))
    original, chance = path.read_bytes(), random.Random(command)
    words = [path, big] if command == "append" else [path, big, "-o", path]

    def on_disk():
        return sum(each.stat().st_size for each in tmp_path.glob("*p.hive*"))

    for _ in range(3):
        written(path, original)
        due = on_disk() + chance.randrange(7_000_000)
        with subprocess.Popen(
            [*HMMHIVE, "db", command, *words], stdout=subprocess.DEVNULL
        ) as child:
            while child.poll() is None and _or_zero(on_disk) < due:
                time.sleep(0.001)
            child.send_signal(signal.SIGKILL)
        access.verify(found := open_database(path))
        assert len(found) in (94, 150_094)


def _or_zero(size):
    try:
        return size()
    except FileNotFoundError:  # renamed meanwhile
        return 0


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["sequences", "profiles"])
def test_a_committed_database_can_grow(tmp_path, kind, version):
    path = shutil.copy(SAMPLES / f"{kind}-{version}.hive", tmp_path)
    old, more = list(open_database(path)), PROTEINS if kind == "sequences" else GLOBINS
    grown = append_database(path, more)
    access.verify(grown)
    assert list(grown) == old + list(open_database(more))
    assert (grown[old[0].name], grown[grown[-1].name]) == (old[0], grown[-1])

"""Shards, and how a worker comes by them."""

import dataclasses
import os
import shutil
from pathlib import Path

import psutil
import pytest

from hmmhive import build_database, open_database
from hmmhive.cluster.file_client import UNUSED_DAYS, FileClient
from hmmhive.cluster.file_server import FileServer
from hmmhive.database.build import append_database
from hmmhive.database.container import Container
from hmmhive.database.shards import ARRAYS, Slice
from hmmhive.errors import HmmhiveError
from support.databases import segments_of, shards_of
from support.inputs import Heard
from support.samples import EXAMPLES, read_fasta, write_fasta

TINY = [("a", "MKVLAAGIVG"), ("b", "MSTNPKPQRK"), ("c", "MHHHHHHWW"), ("d", "MHHHHHHWW")]


class Worker:
    """A file client that notes what it downloads and says."""

    def __init__(self, server, cache):
        self.downloaded, self.said, self.server = 0, [], server
        self.client = FileClient(cache, self.read, self.said.append)

    def read(self, checksum, offset, length):
        self.downloaded += length
        return self.server.read(checksum, offset, length)

    @property
    def warnings(self):
        return [line for line in self.said if line.startswith("warning")]


def from_afar(offer):
    """As a worker on another host sees it."""
    if hasattr(offer, "database"):
        return dataclasses.replace(offer, database=from_afar(offer.database))
    return dataclasses.replace(offer, descriptor=None)


def contents(shard):
    arrays = [{name: bytes(a) for name, a in s.arrays.items()} for s in shard.slices]
    return arrays, [(s.facts, s.first_position) for s in shard.slices], shard.entries


def size_of(shard):
    return sum(len(array) for each in shard.slices for array in each.arrays.values())


def flip_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.unlink()  # a mapped file must not change
    path.write_bytes(data)


@pytest.fixture
def built(samples, tmp_path):
    return build_database(samples.proteins, tmp_path / "proteins.hive")


@pytest.fixture
def plain(samples):
    return open_database(samples.proteins)


@pytest.mark.parametrize("count", [1, 2, 7, 511])
def test_shards_divide_the_sequences_and_their_copies(plain, count):
    [whole] = shards_of(plain, 1)[0].slices
    parts = [each for shard in shards_of(plain, count) for each in shard.slices if each.residues]
    for name in ("residues", "positions", "members"):
        assert b"".join(part.arrays[name] for part in parts) == whole.arrays[name]
    ends = [part.facts["first_id"] + len(part.starts) - 1 for part in parts]
    assert [part.facts["first_id"] for part in parts] == [0, *ends[:-1]]
    assert max(len(part.residues) for part in parts) <= len(whole.residues) / count + 1200


def test_a_worker_with_the_file_maps_only_its_shard(built, tmp_path):
    server = FileServer([], [built], 4, [])
    copy = Path(shutil.copy(built.name, tmp_path / "copy.hive"))
    [offer] = server.shards[2]
    offer = dataclasses.replace(offer, database=dataclasses.replace(offer.database, path=str(copy)))
    worker = Worker(server, tmp_path / "cache")
    shard = worker.client.shard(offer)
    assert contents(shard) == contents(shards_of(built, 4)[2])
    assert (worker.downloaded, worker.said) == (0, [])
    mapped = sum(m.size for m in psutil.Process().memory_maps() if m.path == str(copy))
    residues = len(shard.slices[0].residues)
    assert residues <= mapped <= residues + 11 * os.sysconf("SC_PAGE_SIZE")


def test_a_worker_on_the_masters_host_shares_the_map_of_a_plain_file(plain, tmp_path):
    server = FileServer([plain], [plain], 2, [])
    worker = Worker(server, tmp_path / "cache")
    assert contents(worker.client.shard(server.shards[1][0])) == contents(shards_of(plain, 2)[1])
    assert list(worker.client.database(server.databases[0])) == list(plain)
    assert worker.downloaded == 0


def test_a_worker_without_the_file_downloads_its_shard_once(plain, tmp_path, monkeypatch):
    monkeypatch.setattr("hmmhive.cluster.file_client._CHUNK_BYTES", 1000)
    server, expected = FileServer([], [plain], 3, []), shards_of(plain, 3)[1]
    first, second = (Worker(server, tmp_path / "cache") for _ in range(2))
    for worker in (first, second):
        assert contents(worker.client.shard(from_afar(server.shards[1][0]))) == contents(expected)
    assert first.downloaded == size_of(expected)
    assert second.downloaded == 0


@pytest.mark.parametrize("fault", ["another database", "a flipped bit", "truncated"])
def test_a_file_that_differs_is_reported_and_not_used(built, samples, tmp_path, fault):
    server, path = FileServer([built], [built], 1, []), Path(built.name)
    if fault == "another database":
        build_database(write_fasta(tmp_path / "x.fa", read_fasta(samples.proteins)[1:]), path)
    elif fault == "a flipped bit":
        flip_byte(path, server.shards[0][0].slices[0].extents["residues"][0] + 5000)
    else:
        start = path.read_bytes()[:9000]
        path.unlink()
        path.write_bytes(start)
    worker = Worker(server, tmp_path / "cache")
    assert contents(worker.client.shard(from_afar(server.shards[0][0]))) == contents(
        shards_of(built, 1)[0]
    )
    assert list(worker.client.database(from_afar(server.databases[0]))) == list(built)
    assert [str(path) in warning for warning in worker.warnings] == [True, True]


def test_a_damaged_cache_is_downloaded_again(plain, tmp_path):
    server = FileServer([], [plain], 1, [])
    offer, worker = from_afar(server.shards[0][0]), Worker(server, tmp_path / "cache")
    worker.client.shard(offer)
    flip_byte(next((tmp_path / "cache").glob("*.shard")), 5000)
    assert contents(worker.client.shard(offer)) == contents(shards_of(plain, 1)[0])
    assert "downloaded again" in worker.warnings[0]


def test_a_download_that_fails_its_checksum_is_refused(plain, tmp_path):
    server = FileServer([], [plain], 1, [])
    client = FileClient(tmp_path, lambda _, __, length: bytes(length), print)
    with pytest.raises(HmmhiveError, match="differs from what the master has"):
        client.shard(from_afar(server.shards[0][0]))


def test_other_files_travel_too(tmp_path):
    path = write_fasta(tmp_path / "targets.fa", TINY)
    server = FileServer([], [], 1, [path])
    worker = Worker(server, tmp_path / "cache")
    assert worker.client.file(server.files[0]) == path
    copy = worker.client.file(dataclasses.replace(server.files[0], path=None))
    assert (copy.parent.name, copy.read_bytes()) == ("cache", path.read_bytes())


def test_only_our_own_long_unused_files_leave_the_cache(plain, tmp_path):
    server, cache = FileServer([], [plain], 3, []), tmp_path / "cache"
    client = Worker(server, cache).client
    old, used, new = (from_afar(shard[0]) for shard in server.shards)
    client.shard(old)
    client.shard(used)
    for name in ("mine.hive", "mine.hive.lock"):
        (cache / name).touch()
    for path in cache.iterdir():
        os.utime(path, (0, path.stat().st_mtime - (UNUSED_DAYS + 1) * 86400))
    client.shard(used)
    client.shard(new)
    kept = {path.stem for path in cache.iterdir() if path.suffix != ".lock"}
    assert kept == {"mine", used.slices[0].checksum, new.slices[0].checksum}


def test_a_cache_that_cannot_be_written_is_named(plain, tmp_path):
    server = FileServer([], [plain], 1, [])
    (tmp_path / "file").touch()
    with pytest.raises(HmmhiveError, match=r"cannot keep .*--cache"):
        Worker(server, tmp_path / "file" / "cache").client.shard(from_afar(server.shards[0][0]))


def test_a_cached_shard_of_format_1_still_opens(tmp_path):
    with open(Path(__file__).with_name("format-1") / "tiny.shard", "rb") as file:
        file = Container(file, "tiny.shard")
    stored = Slice.of({name: file[name] for name in ARRAYS}, file.manifest)
    [fresh] = shards_of(open_database(write_fasta(tmp_path / "tiny.fa", TINY)), 2)[1].slices
    assert len(stored.residues) > 0
    assert (stored, stored.checksum()) == (fresh, fresh.checksum())


def test_after_an_append_only_the_new_slices_are_downloaded(samples, tmp_path):
    records, path = read_fasta(samples.proteins), tmp_path / "growing.hive"
    with segments_of(9):
        old = build_database(write_fasta(tmp_path / "old.fa", records[:-20]), path)
        new = append_database(path, write_fasta(tmp_path / "new.fa", records[-20:]))
    sizes = [size_of(shards_of(database, 2)[1]) for database in (old, new)]
    for database, due in ((old, sizes[0]), (new, sizes[1] - sizes[0])):
        server = FileServer([], [database], 2, [])
        [offer], expected = server.shards[1], contents(shards_of(database, 2)[1])
        near, far = (Worker(server, tmp_path / "cache") for _ in range(2))
        assert contents(near.client.shard(offer)) == expected
        unseen = dataclasses.replace(offer.database, path=None, descriptor=None)
        assert contents(far.client.shard(dataclasses.replace(offer, database=unseen))) == expected
        assert (near.downloaded, far.downloaded, near.warnings) == (0, due, [])
    assert 0 < sizes[1] - sizes[0] < sizes[0] / 2


def test_after_an_append_only_the_new_profiles_are_downloaded(samples, tmp_path):
    path, before = tmp_path / "growing.hive", 0
    old = build_database(samples.profiles, path)
    new = append_database(path, EXAMPLES / "globins.hmm", notices=Heard())
    for database in (old, new):
        server = FileServer([database], [], 1, [])
        [offer], near, far = server.databases, *(Worker(server, tmp_path / "c") for _ in range(2))
        unseen = dataclasses.replace(offer, path=None, descriptor=None)
        assert list(near.client.database(offer)) == list(database)
        assert list(far.client.database(unseen)) == list(database)
        assert (near.downloaded, far.downloaded) == (0, offer.size - max(before, 64))
        before = offer.size

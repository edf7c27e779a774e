"""How a worker comes by what the master offers: in place, from its cache, or by download.

Whatever the source, it is used only once it has matched the master's checksum.
"""

import mmap
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar
from weakref import WeakValueDictionary

from hmmhive.cluster.file_server import FileOffer, ShardOffer, SliceOffer, file_checksum
from hmmhive.database import Database, access
from hmmhive.database.built import open_built
from hmmhive.database.container import Container, ContainerWriter
from hmmhive.database.header import HEADER
from hmmhive.database.shards import ARRAYS, Shard, Slice
from hmmhive.database.watch import FileMap, Watch
from hmmhive.errors import DatabaseError, HmmhiveError
from hmmhive.files import locked, replace_atomically

T = TypeVar("T")

UNUSED_DAYS = 30  # after which a cached file is removed
_CHUNK_BYTES = 4 << 20
_MOST_MAPPED_APART = 4
_SUFFIXES = (".hive", ".shard", ".file")


class FileClient:
    """Its methods block. `read(key, offset, length)` asks the master for bytes."""

    def __init__(
        self, cache: Path, read: Callable[[str, int, int], bytes], say: Callable[[str], None]
    ) -> None:
        self._cache, self._read, self._say = cache, read, say
        self._watches: dict[tuple[str, int], Watch] = {}
        self._slices: WeakValueDictionary[tuple[str, int], Slice] = WeakValueDictionary()

    def is_stale(self) -> bool:
        """Whether a file that is used in place has been written to since it was checked."""
        return any(watch.changed() for watch in list(self._watches.values()))

    def database(self, offer: FileOffer) -> Database:
        def load(path: Path) -> Database:
            database = open_built(path, verify=False, as_of=offer.header)
            _require(database.checksum == offer.checksum, path)
            access.verify(database, again=False)
            return database

        def write(file: BinaryIO) -> None:
            assert offer.header
            file.write(offer.header.pack())
            file.write(self._earlier(offer)[HEADER.size :])
            file.writelines(self._download(offer, file.tell(), offer.size - file.tell()))

        found = self._in_place(offer, load)
        return (
            self._cached(f"{offer.key}.hive", offer.name, load, write) if found is None else found
        )

    def file(self, offer: FileOffer) -> Path:
        def load(path: Path) -> Path:
            _require(file_checksum(path) == offer.checksum, path)
            return path

        def write(file: BinaryIO) -> None:
            file.writelines(self._download(offer, 0, offer.size))

        return self._in_place(offer, load) or self._cached(
            f"{offer.key}.file", offer.name, load, write
        )

    def shard(self, offer: ShardOffer) -> Shard:
        """Slices that this worker has from before an append are not read again."""
        keys = [(each.checksum, each.first_position) for each in offer.slices]
        held = {key: found for key in keys if (found := self._slices.get(key))}
        new = {key: each for key, each in zip(keys, offer.slices, strict=True) if key not in held}

        def from_database(path: Path) -> list[Slice]:
            with open(path, "rb") as file:
                header = offer.database.header
                _require(header is not None and header.lives_on_in(file.fileno()), path)
                return _mapped_slices(file, list(new.values()))

        loaded = self._in_place(offer.database, from_database)
        if loaded is None:
            loaded = [self._cached_slice(offer.database, each) for each in new.values()]
        held |= zip(new, loaded, strict=True)
        self._slices.update(held)
        return Shard(tuple(held[key] for key in keys), offer.entries, offer.member_sizes)

    def _cached_slice(self, database: FileOffer, offer: SliceOffer) -> Slice:
        def load(path: Path) -> Slice:
            with open(path, "rb") as file:
                stored = Container(file, str(path))
            stored.trust()  # to the checksum of the slice
            return _checked({name: stored[name] for name in ARRAYS}, offer, path)

        def write(file: BinaryIO) -> None:
            writer = ContainerWriter(file)
            for name, extent in offer.extents.items():
                writer.add(name, self._download(database, *extent))
            writer.finish(kind="shard", **offer.facts)

        return self._cached(f"{offer.checksum}.shard", f"a shard of {database.name}", load, write)

    def _earlier(self, offer: FileOffer) -> memoryview:
        """The bytes of the cached database that the latest appends started from, if any."""
        for key, size in reversed(offer.history[:-1]):
            with suppress(HmmhiveError):
                earlier = open_built(self._cache / f"{key}.hive", verify=False)
                access.verify(earlier, again=False)
                if (file := access.container(earlier)).history[-1] == (key, size):
                    return file.data
        return memoryview(b"")

    def _in_place(self, offer: FileOffer, load: Callable[[Path], T]) -> T | None:
        for path in (offer.path, offer.descriptor):
            if path and os.path.isfile(path):
                try:
                    watch, loaded = Watch.of(path), load(Path(path))
                    self._watches[path, os.stat(path).st_ino] = watch
                    return loaded
                except (HmmhiveError, OSError) as error:
                    if path == offer.path:  # on another host, a descriptor means nothing
                        self._say(f"warning: {error} It is not used; the master's copy is.")
        return None

    def _cached(
        self, name: str, what: str, load: Callable[[Path], T], write: Callable[[BinaryIO], None]
    ) -> T:
        path = self._cache / name
        try:
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Workers that share the cache download once, and then share one map.
            with locked(Path(f"{path}.lock")) as lock:
                os.utime(lock.fileno())
                if path.exists():
                    try:
                        return load(path)
                    except HmmhiveError as error:
                        self._say(f"warning: {error} It is downloaded again.")
                self._remove_unused()
                self._say(f"downloading {what} into {self._cache}")
                with replace_atomically(path) as file:
                    write(file)
                return load(path)
        except OSError as error:
            raise HmmhiveError(
                f"cannot keep {what} in {self._cache} ({error.strerror}). "
                "Name a folder with room in --cache."
            ) from error

    def _download(self, offer: FileOffer, offset: int, length: int) -> Iterator[bytes]:
        for start in range(offset, offset + length, _CHUNK_BYTES):
            yield self._read(offer.key, start, min(_CHUNK_BYTES, offset + length - start))

    def _remove_unused(self) -> None:
        """Each use touches a file's lock. A worker that has a removed file mapped keeps it."""
        for suffix in _SUFFIXES:
            for lock in self._cache.glob(f"{'[0-9a-f]' * 32}*{suffix}.lock"):
                with suppress(OSError):
                    if lock.stat().st_mtime < time.time() - UNUSED_DAYS * 86400:
                        for path in sorted(self._cache.glob(f"*{lock.stem}*")):
                            path.unlink(missing_ok=True)


def _require(matches: bool, path: Path) -> None:
    if not matches:
        raise DatabaseError(f"{path} differs from what the master has.")


def _checked(arrays: dict[str, memoryview], offer: SliceOffer, path: Path) -> Slice:
    found = Slice.of(arrays, offer.facts, offer.first_position)
    _require(found.checksum() == offer.checksum, path)
    return found


def _mapped_slices(file: BinaryIO, offers: list[SliceOffer]) -> list[Slice]:
    """A map takes descriptors, so many slices share one."""
    extents = [extent for offer in offers for extent in offer.extents.values()]
    if len(offers) > _MOST_MAPPED_APART:
        whole = _map(file, 0, max(map(sum, extents)))
        views = {(start, size): whole[start : start + size] for start, size in extents}
    else:
        views = {extent: _map(file, *extent) for extent in extents}
    return [
        _checked({name: views[at] for name, at in offer.extents.items()}, offer, Path(file.name))
        for offer in offers
    ]


def _map(file: BinaryIO, offset: int, length: int) -> memoryview:
    """Map only these bytes, and a few after them that a vector load may touch."""
    lead = offset % mmap.ALLOCATIONGRANULARITY
    end = min(offset + length + 256, os.fstat(file.fileno()).st_size)
    mapped = FileMap.of(file, file.name, end - offset + lead, offset - lead)
    return memoryview(mapped)[lead : lead + length]

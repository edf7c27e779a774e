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

from hmmhive.cluster.file_server import FileOffer, ShardOffer, file_checksum
from hmmhive.database import Database
from hmmhive.database.build import open_built
from hmmhive.database.container import Container, ContainerWriter
from hmmhive.database.shards import Shard
from hmmhive.database.watch import FileMap, Watch
from hmmhive.errors import DatabaseError, HmmhiveError
from hmmhive.files import locked, replace_atomically

T = TypeVar("T")

UNUSED_DAYS = 30  # after which a cached file is removed
_CHUNK_BYTES = 4 << 20
_SUFFIXES = (".hive", ".shard", ".file")


class FileClient:
    """Its methods block. `read(checksum, offset, length)` asks the master for bytes."""

    def __init__(
        self, cache: Path, read: Callable[[str, int, int], bytes], say: Callable[[str], None]
    ) -> None:
        self._cache, self._read, self._say = cache, read, say
        self._watches: dict[str, Watch] = {}

    def is_stale(self) -> bool:
        """Whether a file that is used in place has been written to since it was checked."""
        return any(watch.changed() for watch in list(self._watches.values()))

    def database(self, offer: FileOffer) -> Database:
        def load(path: Path) -> Database:
            _require(open_built(path, verify=False).checksum == offer.checksum, path)
            return open_built(path)

        return self._whole(offer, ".hive", load)

    def file(self, offer: FileOffer) -> Path:
        def load(path: Path) -> Path:
            _require(file_checksum(path) == offer.checksum, path)
            return path

        return self._whole(offer, ".file", load)

    def shard(self, offer: ShardOffer) -> Shard:
        def checked(shard: Shard, path: Path) -> Shard:
            _require(shard.checksum() == offer.checksum, path)
            return shard

        def from_database(path: Path) -> Shard:
            with open(path, "rb") as file:
                _require(Container(file, str(path)).checksum == offer.database.checksum, path)
                arrays = {name: _map(file, *extent) for name, extent in offer.extents.items()}
            return checked(Shard.from_arrays(arrays, offer.facts), path)

        def from_cache(path: Path) -> Shard:
            with open(path, "rb") as file:
                return checked(Shard.of(Container(file, str(path))), path)

        def write(file: BinaryIO) -> None:
            writer = ContainerWriter(file)
            for name, extent in offer.extents.items():
                writer.add(name, self._download(offer.database, *extent))
            writer.finish(kind="shard", **offer.facts)

        shard = self._in_place(offer.database, from_database)
        if shard is None:
            what = f"a shard of {offer.database.name}"
            shard = self._cached(f"{offer.checksum}.shard", what, from_cache, write)
        return shard

    def _whole(self, offer: FileOffer, suffix: str, load: Callable[[Path], T]) -> T:
        def write(file: BinaryIO) -> None:
            file.writelines(self._download(offer, 0, offer.size))

        found = self._in_place(offer, load)
        if found is None:
            found = self._cached(offer.checksum + suffix, offer.name, load, write)
        return found

    def _in_place(self, offer: FileOffer, load: Callable[[Path], T]) -> T | None:
        for path in (offer.path, offer.descriptor):
            if path and os.path.isfile(path):
                try:
                    watch, loaded = Watch(path), load(Path(path))
                    self._watches.setdefault(path, watch)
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
            yield self._read(offer.checksum, start, min(_CHUNK_BYTES, offset + length - start))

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


def _map(file: BinaryIO, offset: int, length: int) -> memoryview:
    """Map only these bytes, and a few after them that a vector load may touch."""
    lead = offset % mmap.ALLOCATIONGRANULARITY
    end = min(offset + length + 256, os.fstat(file.fileno()).st_size)
    mapped = FileMap.of(file, file.name, end - offset + lead, offset - lead)
    return memoryview(mapped)[lead : lead + length]

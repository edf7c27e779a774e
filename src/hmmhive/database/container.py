"""The .hive file: a header, then named arrays and a JSON manifest for the build and each append.

Every byte is covered by a check, and the header is written last, so a file that
is unfinished, truncated or damaged never opens as if it were whole.
"""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import index
from typing import Any, BinaryIO

from xxhash import xxh3_128

from hmmhive.database.header import APPENDING, AT_REST, HEADER, VERSION, Header, settled_header
from hmmhive.database.watch import FileMap, Watch
from hmmhive.errors import DatabaseError
from hmmhive.formats.parallel import Helpers
from hmmhive.formats.source import HIVE_MAGIC, source_name
from hmmhive.native import core

ALIGNMENT = 64
QUICK_BYTES = 32 << 20  # checking so many takes a few milliseconds
_FLUSH_BYTES = 16 << 20

Manifest = dict[str, Any]
Extent = Sequence[Any]  # a section's offset, its length, and the checksum of it with its padding


def segments_in(manifest: Manifest) -> list[Manifest]:
    """In format 1 the manifest is that of the only segment."""
    return list(manifest.get("segments", [manifest]))


class Container:
    """A mapped .hive file. Opening checks its header and manifests; a section is checked when read.

    `as_of` is a header that the file once had, to leave out what was appended since.
    """

    def __init__(
        self, file: BinaryIO, name: str, path: str | None = None, as_of: Header | None = None
    ) -> None:
        self.name, self.path = name, path
        self.clean_stamp = ""  # of a cached file whose source was read without a warning
        self.header = self._sound_header(file.fileno())
        if as_of and as_of.lives_on_in(file.fileno()):
            self.header = as_of
        self.size, self.version = self.header.size, self.header.version
        self.map = FileMap.of(file, name, self.size)
        self.data = memoryview(self.map)
        self._watch = Watch(self.map.guard.fd)
        self._checked = self.state
        self._intact, self._checking = True, threading.Lock()
        # Oldest first, each with the checksum of its manifest and where that ends.
        self.manifests: list[Manifest] = []
        self.history: list[tuple[str, int]] = []
        try:
            self._read_manifests()
            self.manifest = self.manifests[-1]
            self.checksum = str(self.manifest.get("checksum", self.header.digest.hex()))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise self.damaged("its manifest does not describe its content") from None
        self._verified: set[tuple[int, int]] = set()
        self._trusted = False

    @property
    def state(self) -> object:
        """It differs after any write that could disturb a reader."""
        return self.map.guard.faults, self._watch.state

    def __getitem__(self, section: str) -> memoryview:
        """The newest section of this name that belongs to no segment."""
        for manifest in reversed(self.manifests):
            if section in manifest["sections"]:
                return self.read(section, manifest["sections"][section])
        raise KeyError(section)

    def sources(self) -> tuple[list[int], list[str], bool]:
        """The first position and name of each input file, and whether any was in a folder.

        Format 1 kept none, so there the database's own file stands for them.
        """
        import json

        starts, names, in_folder = list[int](), list[str](), False
        for commit in self.manifests:
            own = [0], [source_name(os.path.basename(self.name))], False
            if extent := commit["sections"].get("sources"):
                own = json.loads(bytes(self.read("sources", extent)))
            starts, names, in_folder = starts + own[0], names + own[1], in_folder or own[2]
        return starts, names, in_folder

    def extras(self) -> list[str]:
        """The names of the sections of its taxonomy."""
        commits = (commit for commit in self.manifests if "segments" in commit)
        return sorted({name for commit in commits for name in commit["sections"]} - {"sources"})

    def read(self, section: str, extent: Extent) -> memoryview:
        start, length, _ = extent
        if not (self._trusted or (start, length) in self._verified):
            self._check(section, extent)
        return self.unchecked(extent)

    def unchecked(self, extent: Extent) -> memoryview:
        return self.data[extent[0] : extent[0] + extent[1]]

    def trust(self) -> None:
        """The file is known to be as it was when it was written or verified."""
        self._trusted = True

    def verify(self, again: bool = False) -> None:
        """Check every section or, unless `again`, those that have not been."""
        if self._trusted and not again:
            return
        due = [
            (section, extent)
            for manifest in self.manifests
            for section, extent in _sections_of(manifest)
            if again or tuple(extent[:2]) not in self._verified
        ]
        slow = sum(extent[1] for _, extent in due) > 8 * QUICK_BYTES
        with Helpers(core.available_cores() if slow else 0) as helpers:
            list(helpers.in_order(partial(self._check, *each) for each in due))
        self._trusted = True

    def require_intact(self) -> None:
        """Quick, unless the file was written to and may be the same as before."""
        with self._checking:
            if (state := self.state) != self._checked:
                self._intact, self._checked = self._is_as_opened(), state
            if not self._intact:
                raise DatabaseError(self.name + core.OVERWRITTEN)

    def damaged(self, cause: str) -> DatabaseError:
        return DatabaseError(f"{self.name}: damaged database: {cause}. Copy or build it again.")

    def _sound_header(self, fd: int) -> Header:
        header, size = settled_header(fd)
        if size < HEADER.size:
            raise self.damaged(f"it has only {size} bytes, so it is truncated")
        if header.magic != HIVE_MAGIC:
            raise DatabaseError(
                f"{self.name}: not a built database. Make one with 'hmmhive db build' or, if it is "
                "a compressed one, decompress it."
            )
        if header.version > VERSION:
            raise DatabaseError(
                f"{self.name}: database format {header.version} is newer than this release reads "
                f"({VERSION}). Upgrade hmmhive, or build the database again."
            )
        if size < header.size or (size > header.size and header.mark != APPENDING):
            cause = "it is truncated" if size < header.size else "something was appended"
            raise self.damaged(f"it has {size:,} bytes instead of {header.size:,}, so {cause}")
        if not (header.version and header.mark in (AT_REST, APPENDING) and header.size):
            raise self.damaged("its header or manifest fails its checksum")
        return header._replace(mark=AT_REST)

    def _read_manifests(self) -> None:
        """Each names the one before, and its sections fill the space between the two."""
        import json

        start, stop, digest = self.header.start, self.size, self.header.digest.hex()
        while stop:
            text = bytes(self.data[start:stop])
            if xxh3_128(text).hexdigest() != digest:
                raise self.damaged("its header or manifest fails its checksum")
            self.manifests.append(manifest := json.loads(text))
            self.history.append((digest, stop))
            before, length, digest = manifest.get("previous", (0, 0, ""))
            stop = index(before) + index(length)
            end = max(_aligned(stop), HEADER.size)
            if not 0 <= before <= stop <= start or (stop and any(self.data[stop:end])):
                raise self.damaged("the padding after a manifest is not blank")
            for begin, length in sorted(tuple(extent[:2]) for _, extent in _sections_of(manifest)):
                if index(begin) != end or index(length) < 0:
                    raise ValueError
                end = _aligned(end + length)
            if end != start:
                raise ValueError
            start = before
        self.manifests.reverse()
        self.history.reverse()

    def _check(self, section: str, extent: Extent) -> None:
        start, length, digest = extent
        if xxh3_128(self.data[start : _aligned(start + length)]).hexdigest() != digest:
            raise self.damaged(f"its {section} section fails its checksum")
        self._verified.add((start, length))

    def _is_as_opened(self) -> bool:
        try:
            if not self.header.lives_on_in(self.map.guard.fd):
                return False
            self.map.guard.restore()
            self.verify(again=True)
        except (DatabaseError, OSError):
            return False
        return True


class ContainerWriter:
    """Writes a new file or, from the end of `after`, an append. Neither counts until `finish`."""

    def __init__(self, file: BinaryIO, after: Header | None = None, flush: bool = False) -> None:
        """With `flush` the disk writes meanwhile, so that little is left for the final fsync."""
        self.file, self._after, self._flush = file, after, flush
        self._flusher = threading.Thread()
        self.sections: dict[str, Extent] = {}  # of no segment
        file.seek(after.size if after else 0)
        file.write(bytes(-after.size % ALIGNMENT if after else HEADER.size))
        file.flush()
        self._start, self._digest, self._unflushed = file.tell(), xxh3_128(), 0

    def write(self, chunk: bytes | memoryview) -> None:
        """More of the present section. It is in the file at once."""
        self._digest.update(chunk)
        self._unflushed += self.file.write(chunk)
        self.file.flush()
        if self._flush and self._unflushed >= _FLUSH_BYTES and not self._flusher.is_alive():
            # In a thread, since it waits while the disk's queue is full.
            self._flusher = threading.Thread(target=core.start_writeback, args=[self.file.fileno()])
            self._flusher.start()
            self._unflushed = 0

    def section(self, chunks: Iterable[bytes | memoryview] = ()) -> Extent:
        """End the present section with these."""
        for chunk in chunks:
            self.write(chunk)
        start, length = self._start, self.file.tell() - self._start
        self.write(bytes(-length % ALIGNMENT))
        digest = self._digest.hexdigest()
        self._start, self._digest = self.file.tell(), xxh3_128()
        return start, length, digest

    def add(self, section: str, chunks: Iterable[bytes | memoryview]) -> None:
        self.sections[section] = self.section(chunks)

    def finish(self, **manifest: Any) -> None:
        """A manifest without "segments" is of format 1."""
        import json

        if after := self._after:
            manifest["previous"] = after.start, after.size - after.start, after.digest.hex()
        text = json.dumps({**manifest, "sections": self.sections}).encode()
        self.write(text)
        if after:  # a new file is made safe by its rename
            os.fsync(self.file.fileno())
        version, end = VERSION if "segments" in manifest else 1, self._start + len(text)
        header = Header(HIVE_MAGIC, version, end, self._start, self._digest.digest(), AT_REST)
        os.pwrite(self.file.fileno(), header.pack(), 0)


def still_holds(fd: int, header: bytes) -> bool:
    """Whether an open file has, undamaged, the database that it had under this header."""
    try:
        with open(fd, "rb", closefd=False) as file:
            Container(file, "", as_of=Header.of(header)).verify()
        return Header.of(header).lives_on_in(fd)
    except (DatabaseError, OSError):
        return False


def checksum_in_format_1(facts: Manifest, sections: Mapping[str, Extent]) -> str:
    """Of a file with just these sections. Stores of results know their databases by it."""
    import json

    laid_out, end = {}, HEADER.size
    for section, (_, length, digest) in sections.items():
        laid_out[section], end = (end, length, digest), _aligned(end + length)
    return xxh3_128(json.dumps({**facts, "sections": laid_out}).encode()).hexdigest()


def _sections_of(manifest: Manifest) -> Iterator[tuple[str, Extent]]:
    for owner in (*manifest.get("segments", ()), manifest):
        yield from owner["sections"].items()


def _aligned(offset: int) -> int:
    return offset + -offset % ALIGNMENT

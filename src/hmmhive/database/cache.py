"""Keep the databases built from plain files, so that a file searched again is not parsed again.

An entry is NAME.hive and NAME.notes. NAME digests the file's path, then its state, so
a changed file misses. The notes are JSON lines: the file's path, then each warning that
reading it gave. Whoever builds an entry holds a lock on NAME.partial, which becomes
NAME.hive when complete. Any trouble with the cache means only that it is not used.
"""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from xxhash import xxh3_128, xxh3_128_hexdigest

from hmmhive import __version__
from hmmhive.database import cards
from hmmhive.database.container import Container
from hmmhive.errors import DatabaseError
from hmmhive.files import is_at, locked, remove_if_abandoned
from hmmhive.native import core
from hmmhive.notices import Notices
from hmmhive.sizes import parse_size

MIN_BYTES = core.MIN_CACHED_BYTES
DEFAULT_SIZE = "10G"
PATIENCE_SECONDS = 30.0  # with another process whose build has stopped growing

_READERS = 3  # raise it when some file comes to be read differently
_OUR_FILE = re.compile(r"[0-9a-f]{32}-[0-9a-f]{32}\.(?:hive|notes|partial)")

Write = Callable[[BinaryIO, Notices, Path], None]  # into a file, spooling in a folder


@dataclass(frozen=True)
class Cache:
    folder: Path
    max_bytes: int

    @classmethod
    def configured(cls) -> "Cache | None":
        """As the environment sets it; None if it is switched off."""
        if not (folder := os.fsdecode(core.cache_folder())):
            return None
        size = os.environ.get("HMMHIVE_CACHE_SIZE") or DEFAULT_SIZE
        return cls(Path(folder).absolute(), parse_size(size, "HMMHIVE_CACHE_SIZE"))

    def entry(self, path: str, files: Sequence[str], reading: object, name: str) -> "Entry | None":
        """The place of a plain file, or of a folder with these files. None if it is not for here.

        `reading` is whatever else decides how they are read.
        """
        try:
            if not self._suits([os.stat(file) for file in files]):
                return None
            source = os.path.realpath(path)
            state = partial(_state, path, files)
            key = f"{_digest(source, reading, Path(path).name)}-{state()}"
        except OSError:
            return None
        return Entry(self, self.folder / key, source, name, state)

    def entries(self) -> list[tuple[Path, int, str | None]]:
        """The file, size and source of each entry, the most recently used first."""
        found = []
        for path in self._files(".hive"):
            used, source = 0.0, None
            with suppress(OSError, ValueError), open(path.with_suffix(".notes")) as notes:
                used, source = os.fstat(notes.fileno()).st_mtime, str(_of_note(notes.readline()))
            with suppress(OSError):
                found.append((used, path, path.stat().st_size, source))
        return [entry[1:] for entry in sorted(found, reverse=True)]

    def clear(self) -> None:
        import shutil

        replace(self, max_bytes=0)._tidy()
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder / "cards")

    def _suits(self, statuses: Sequence[os.stat_result]) -> bool:
        # A file changed within the present tick of its clock could change again unnoticed.
        return MIN_BYTES <= sum(each.st_size for each in statuses) <= self.max_bytes and all(
            abs(time.time() - each.st_ctime) > (0.02 if each.st_ctime_ns % 10**9 else 2.0)
            for each in statuses
        )

    def _tidy(self, newest: str = "-") -> None:
        """Drop entries of changed and deleted files, then the least used, down to the bound.

        A process that has one mapped keeps it until it ends.
        """
        room = self.max_bytes
        for path, size, source in self.entries():
            outdated = path.stem != newest and path.stem.split("-")[0] == newest.split("-")[0]
            if outdated or size > room or not (source and os.path.exists(source)):
                path.unlink(missing_ok=True)
            else:
                room -= size
        for path in self._files(".partial"):
            remove_if_abandoned(path)
        for path in self._files(".notes"):
            if not any(path.with_suffix(suffix).exists() for suffix in (".partial", ".hive")):
                path.unlink(missing_ok=True)

    def _files(self, suffix: str) -> list[Path]:
        return [path for path in self.folder.glob(f"*{suffix}") if _OUR_FILE.fullmatch(path.name)]


@dataclass
class Entry:
    """Both ways to get its database tell the notices that reading gave, or return None."""

    cache: Cache
    stem: Path
    source: str
    name: str
    state: Callable[[], str]
    notes: list[str] = field(default_factory=list)

    def open(self, notices: Notices) -> Container | None:
        with suppress(OSError):
            if container := self._load():
                self._replay(notices)
                return container
        return None

    def build(self, notices: Notices, write: Write, size: int, wait: bool) -> Container | None:
        """`size` is an estimate. Unless `wait`, give up if another process is building it."""
        try:
            self.cache.folder.mkdir(0o700, parents=True, exist_ok=True)
            disk = os.statvfs(self.cache.folder)
            if size > min(self.cache.max_bytes, disk.f_bavail * disk.f_frsize):
                return None
            container = self._build(notices, write, PATIENCE_SECONDS if wait else 0)
        except OSError:
            return None
        self._replay(notices)
        return container

    def _load(self) -> Container | None:
        try:
            path = self.stem.with_suffix(".hive")
            before = cards.stamp(path)
            with open(path, "rb") as file:
                container = Container(file, self.name, os.fspath(path))
            if cards.vouches_for(os.fspath(path), before):
                container.trust()
            else:
                container.verify()
                cards.keep(os.fspath(path), before, container, before)
            *lines, digest = self.stem.with_suffix(".notes").read_text().splitlines()
            if digest != _digest(lines):
                return None
        except (FileNotFoundError, DatabaseError, ValueError):
            return None
        self.notes = lines[1:]
        container.clean_stamp = "" if self.notes else before
        with suppress(OSError):
            os.utime(self.stem.with_suffix(".notes"))
        return container

    def _build(self, notices: Notices, write: Write, patience: float) -> Container:
        partial = self.stem.with_suffix(".partial")
        with locked(partial, patience, 0o600) as file:
            try:
                # Bytes in it are a killed builder's, or a live one's on a host with its own locks.
                in_use = os.fstat(file.fileno()).st_size
                container = self._load() or (None if in_use else self._write(file, notices, write))
            finally:
                if is_at(file, partial):
                    partial.unlink()
        if container is None:
            return self._build(notices, write, patience)
        with suppress(OSError):
            self.cache._tidy(self.stem.name)
        if container.path and not os.path.exists(container.path):
            container.path = None
        return container

    def _replay(self, notices: Notices) -> None:
        for skipped, message in map(_of_note, self.notes):
            (notices.skip if skipped else notices.warn)(message)

    def _write(self, file: BinaryIO, notices: Notices, write: Write) -> Container:
        recorder = _Recorder(notices.strict, progress=notices.progress)
        recorder.warn = lambda message: recorder.notes.append(_as_note([False, message]))
        write(file, recorder, self.stem.parent)
        self.notes = recorder.notes
        container = Container(file, self.name)
        container.trust()
        unchanged = self.stem.name.endswith(self.state())  # while it was read
        if unchanged and is_at(file, self.stem.with_suffix(".partial")):
            lines = [_as_note(self.source), *self.notes]
            self.stem.with_suffix(".notes").write_text("\n".join([*lines, _digest(lines)]))
            os.utime(file.fileno(), (0, time.time() - 10))  # so that any later write shows
            path = self.stem.with_suffix(".partial").replace(self.stem.with_suffix(".hive"))
            container.path, stamp = os.fspath(path), cards.stamp(path)
            container.clean_stamp = "" if self.notes else stamp
            cards.keep(container.path, stamp, container, stamp)
        return container


@dataclass
class _Recorder(Notices):
    notes: list[str] = field(default_factory=list)

    def skip(self, problem: str) -> None:
        if self.strict:
            super().skip(problem)
        self.notes.append(_as_note([True, problem]))


def _as_note(value: object) -> str:
    import json

    return json.dumps(value)


def _of_note(line: str) -> Any:
    import json

    return json.loads(line)


def _digest(*parts: object) -> str:
    return xxh3_128_hexdigest(ascii(parts).encode())


def file_state(files: Sequence[str]) -> str:
    """No write to a file, and no other file in its place, leaves this as it was."""
    state = xxh3_128()
    for s in map(os.stat, files):
        state.update(b"%d %d %d %d\n" % (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns))
    return state.hexdigest()


def _state(path: str, files: Sequence[str]) -> str:
    reader, names = os.stat(core.__file__), [file.removeprefix(path).lstrip("/") for file in files]
    version = _READERS, __version__, reader.st_size, reader.st_mtime_ns
    return _digest(names, file_state(files), version)

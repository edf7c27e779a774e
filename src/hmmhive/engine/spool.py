"""Results and their hits, kept on disk while a filter compares all queries."""

import dataclasses
import mmap
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from hmmhive.engine.results import Result
from hmmhive.files import using_tmpdir
from hmmhive.formats.folders import Sources


class Spool:
    def __init__(self, file: IO[bytes], candidates: IO[bytes]) -> None:
        self._file, self.candidates, self._count = file, candidates, 0
        self._sources = Sources()  # those of the first result, which the others may share

    def hold(self, result: Result) -> None:
        own = result.sources
        if not self._count:
            self._sources = own
        shared = own.names is self._sources.names
        if shared:
            result = dataclasses.replace(result, sources=own._replace(starts=(), names=()))
        pickle.dump((shared, result), self._file)
        self._count += 1

    def results(self) -> Iterator[Result]:
        self._file.seek(0)
        first = self._sources
        for _ in range(self._count):
            shared, result = pickle.load(self._file)
            if shared:
                sources = result.sources._replace(starts=first.starts, names=first.names)
                result = dataclasses.replace(result, sources=sources)
            yield result

    def mapped_candidates(self) -> mmap.mmap | bytearray:
        """All that was written to `candidates`, to be sorted in place."""
        self.candidates.flush()
        return mmap.mmap(self.candidates.fileno(), 0) if self.candidates.tell() else bytearray()


@contextmanager
def open_spool() -> Iterator[Spool]:
    """None of its files has a name."""
    with (
        using_tmpdir("hold the results"),
        tempfile.TemporaryFile() as file,
        tempfile.TemporaryFile() as candidates,
    ):
        yield Spool(file, candidates)

"""Results, kept on disk while a filter compares all queries."""

import dataclasses
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from hmmhive.engine.results import Result
from hmmhive.files import using_tmpdir
from hmmhive.formats.folders import Sources


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0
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


@contextmanager
def open_spool() -> Iterator[Spool]:
    """Its file has no name."""
    with using_tmpdir("hold the results"), tempfile.TemporaryFile() as file:
        yield Spool(file)

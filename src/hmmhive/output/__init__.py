"""Results as files: HMMER's own formats, alignments, and tables for people and programs."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import BinaryIO, NamedTuple

from hmmhive.engine.findings import Converter
from hmmhive.engine.results import Result
from hmmhive.native import core
from hmmhive.output.invocation import Invocation
from hmmhive.output.tables import USUAL_COLUMNS


class Layout(NamedTuple):
    """Each format reads what concerns it."""

    invocation: Invocation
    columns: Sequence[str] = USUAL_COLUMNS
    positions: Iterator[int] | None = None  # of the queries, if not from 1 without gaps
    width: int = 120  # of the terminal
    path: str = ""


class CoreWriter:
    """Takes results, or a whole pass without a `Result` for each query.

    positions: numbers the queries, if not from 1 without gaps.
    """

    def __init__(self, positions: Iterator[int] | None = None) -> None:
        self._positions, self._convert = positions or count(1), Converter()

    def write(self, result: Result) -> None:
        self.write_all([result])

    def write_all(self, results: Iterable[Result]) -> None:
        numbered = zip(results, self._positions, strict=False)
        self.write_findings(self._convert(numbered))

    def write_findings(self, findings: core.Findings) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Mark the output complete. Not called when a search fails."""
        raise NotImplementedError


class TextWriter(CoreWriter):
    """The text is made in bounded pieces, without the GIL: on the pool's threads, if any."""

    def __init__(
        self,
        format: core.Format,
        file: BinaryIO,
        positions: Iterator[int] | None = None,
        pool: core.Pool | None = None,
    ) -> None:
        super().__init__(positions)
        self._format, self._file, self._pool = format, file, pool
        file.write(format.opening())

    def write_findings(self, findings: core.Findings) -> None:
        file = self._file
        if self._pool is None or type(file) is not io.BufferedWriter:
            return self._format.write(findings, file.write, self._pool)

        def put(text: bytes) -> None:
            file.write(text)
            file.flush()

        file.flush()
        self._format.write(findings, put, self._pool, file.fileno())

    def finish(self) -> None:
        self._file.write(self._format.closing())

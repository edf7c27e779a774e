"""The choice of a writer."""

import io
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any, BinaryIO, Protocol

from hmmhive.engine.results import Result
from hmmhive.native import core
from hmmhive.output import CoreWriter, Layout, TextWriter, paths, tables
from hmmhive.output.formats import FORMATS
from hmmhive.output.invocation import Invocation

_SEPARATORS = {"tsv": "\t", "csv": ","}


def make_writer(
    format: str, file: BinaryIO, layout: Layout, pool: core.Pool | None = None
) -> CoreWriter:
    """`pool` lends its threads to the writing."""
    if FORMATS[format].writer:
        module, name = FORMATS[format].writer.split(":")
        writer: CoreWriter = getattr(import_module(f"hmmhive.output.{module}"), name)(file, layout)
        return writer
    if format == "matrix" and paths.format_of(layout.path) == "csv":
        format = "matrix.csv"
    text = core.Format.named(format, layout.invocation.native(), layout.columns, layout.width)
    return TextWriter(text, file, layout.positions, pool)


def text_of(results: Iterable[Result], format: str, invocation: Invocation | None = None) -> bytes:
    """A whole output, in memory. Only `HMMER_FORMATS` need the invocation."""
    file = io.BytesIO()
    writer = make_writer(format, file, Layout(invocation or Invocation("hmmsearch", "-", "-")))
    for result in results:
        writer.write(result)
    writer.finish()
    return file.getvalue()


class RowWriter(Protocol):
    def write_rows(self, rows: Iterable[Mapping[str, Any]]) -> None: ...

    def finish(self) -> None: ...


def row_writer(format: str, file: BinaryIO, columns: tables.Columns) -> RowWriter:
    """One of `ROW_FORMATS`, for rows that are not HMMER's. What a row lacks is empty."""
    if format in _SEPARATORS:
        return _DelimitedWriter(file, columns, _SEPARATORS[format])
    from hmmhive.output import parquet

    return parquet.RowWriter(file, {name: kind for name, (kind, _) in columns.items()})


class _DelimitedWriter:
    def __init__(self, file: BinaryIO, columns: tables.Columns, separator: str) -> None:
        def as_cell(text: str) -> str:
            return tables.text_cell(text, separator)

        self._file, self._separator = file, separator
        self._shows = [(n, as_cell if kind is str else show) for n, (kind, show) in columns.items()]
        file.write(separator.join(columns).encode() + b"\n")

    def write_rows(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            cells = ["" if (v := row.get(name)) is None else show(v) for name, show in self._shows]
            self._file.write(self._separator.join(cells).encode() + b"\n")

    def finish(self) -> None:
        pass

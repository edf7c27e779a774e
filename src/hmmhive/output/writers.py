"""The formats that every door writes, and the choice of a writer."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any, BinaryIO, Protocol

from hmmhive.engine.results import Result
from hmmhive.output import Writer, gff3, hmmer, tables
from hmmhive.output.invocation import Invocation

FORMATS = {
    "table": "text/plain; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "gff3": "text/plain; charset=utf-8",
}
HMMER_FORMATS = ("hmmer", *hmmer.TABLES)  # whose closing "[ok]" says that the search was whole


def make_writer(
    format: str,
    file: BinaryIO,
    invocation: Invocation,
    width: int = 120,
    positions: Iterator[int] | None = None,
) -> Writer:
    """`width` is the terminal's. `positions` numbers the queries, if not from 1 without gaps."""
    match format:
        case "hmmer":
            return hmmer.ReportWriter(file, invocation)
        case "table":
            return tables.TerminalWriter(file, width)
        case "json" | "jsonl":
            return tables.JsonWriter(file, as_list=format == "json")
        case "gff3":
            return gff3.Gff3Writer(file)
        case "tsv" | "parquet":
            return _ResultRows(row_writer(format, file, tables.COLUMNS), positions or count(1))
    return hmmer.TableWriter(file, format, invocation)


class RowWriter(Protocol):
    def write_rows(self, rows: Iterable[Mapping[str, Any]]) -> None: ...

    def finish(self) -> None: ...


def row_writer(format: str, file: BinaryIO, columns: tables.Columns) -> RowWriter:
    """TSV, or Parquet at full precision and with text unescaped. What a row lacks is empty."""
    if format == "tsv":
        return _TsvWriter(file, columns)
    from hmmhive.output import parquet

    return parquet.RowWriter(file, {name: kind for name, (kind, _) in columns.items()})


class _TsvWriter:
    def __init__(self, file: BinaryIO, columns: tables.Columns) -> None:
        self._file, self._shows = file, [(name, show) for name, (_, show) in columns.items()]
        file.write("\t".join(columns).encode() + b"\n")

    def write_rows(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            cells = ["" if (v := row.get(name)) is None else show(v) for name, show in self._shows]
            self._file.write("\t".join(cells).encode() + b"\n")

    def finish(self) -> None:
        pass


class _ResultRows:
    def __init__(self, rows: RowWriter, positions: Iterator[int]) -> None:
        self._rows, self._positions, self.finish = rows, positions, rows.finish

    def write(self, result: Result) -> None:
        self._rows.write_rows(tables.rows(result, next(self._positions)))

"""The formats that every door writes, and the choice of a writer."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, Protocol

from hmmhive.engine.results import Result
from hmmhive.errors import OptionError
from hmmhive.native import core
from hmmhive.output import HmmerWriter, TextWriter, Writer, hmmer, paths, tables
from hmmhive.output.invocation import Invocation

FORMATS = {
    "table": "text/plain; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "gff3": "text/plain; charset=utf-8",
    "blast6": "text/tab-separated-values; charset=utf-8",
    "matrix": "text/tab-separated-values; charset=utf-8",
}
ROW_FORMATS = ("tsv", "csv", "parquet")  # whose columns can be chosen
HMMER_FORMATS = ("hmmer", *hmmer.TABLES)  # whose closing "[ok]" says that the search was whole
# Of each query's included domains. "pfam" is Stockholm with one line for each sequence.
ALIGNMENT_FORMATS = ("stockholm", "pfam", "a3m", "afa", "clustal", "psiblast", "phylip")

_SEPARATORS = {"tsv": "\t", "csv": ","}


def check_format(format: str, columns_chosen: bool = False) -> None:
    if format not in (known := (*FORMATS, *HMMER_FORMATS, *ALIGNMENT_FORMATS)):
        raise OptionError(f"there is no format {format!r}. Choose from {', '.join(known)}.")
    if columns_chosen and format not in ROW_FORMATS:
        raise OptionError(f"the columns of {format} are fixed. Use tsv, csv or parquet.")


def check_program(format: str, program: str) -> None:
    if program == "hmmscan" and format in ALIGNMENT_FORMATS:
        raise OptionError(f"{format} aligns the hits to one profile, but a scan has many.")


def make_writer(
    format: str,
    file: BinaryIO,
    invocation: Invocation,
    width: int = 120,
    positions: Iterator[int] | None = None,
    *,
    columns: Sequence[str] = tables.USUAL_COLUMNS,
    pool: core.Pool | None = None,
    path: str = "",
) -> Writer:
    """`width` is the terminal's. `positions` numbers the queries, if not from 1 without gaps.

    `pool` lends its threads to the writing. A matrix has commas if `path` names a CSV file.
    """
    if format == "matrix":
        from hmmhive.output.matrix import MatrixWriter

        return MatrixWriter(file, "," if paths.format_of(path) == "csv" else "\t")
    if format == "parquet":
        from hmmhive.output.parquet import ResultWriter

        return ResultWriter(file, columns, positions)
    kind = HmmerWriter if format in HMMER_FORMATS else TextWriter
    return kind(_text_format(format, invocation, width, columns), file, positions, pool)


def _text_format(
    format: str, invocation: Invocation, width: int, columns: Sequence[str]
) -> core.Format:
    match format:
        case "table":
            return core.Format.terminal(width)
        case "tsv" | "csv":
            return core.Format.delimited(_SEPARATORS[format], columns)
        case "json" | "jsonl":
            return core.Format.json(format == "json")
        case "gff3":
            return core.Format.gff3()
        case "blast6":
            return core.Format.blast6()
    if format in HMMER_FORMATS:
        return core.Format.hmmer(format, invocation.native())
    return core.Format.alignment(format)


def text_of(results: Iterable[Result], format: str, invocation: Invocation | None = None) -> bytes:
    """A whole output, in memory. Only `HMMER_FORMATS` need the invocation."""
    file = io.BytesIO()
    writer = make_writer(format, file, invocation or Invocation("hmmsearch", "-", "-"))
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

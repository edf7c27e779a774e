"""Rows as Parquet, streamed in row groups to any file or pipe."""

import io
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import parquet

ROWS_PER_GROUP = 50_000

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class _Outbox(io.RawIOBase):
    """Holds what Arrow writes until we pass it on.

    Arrow adds the footer even when it is only collected after a failure, which
    would make a partial table look whole.
    """

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(self.pieces[-1])

    def close(self) -> None:
        pass


class RowWriter:
    """A table with these columns and Python types. What a row lacks is null."""

    def __init__(self, file: BinaryIO, columns: Mapping[str, type]) -> None:
        self._file, self._outbox = file, _Outbox()
        self._schema = pa.schema([(name, _TYPES[kind]) for name, kind in columns.items()])
        self._writer = parquet.ParquetWriter(self._outbox, self._schema, compression="zstd")
        self._columns: dict[str, list[Any]] = {name: [] for name in columns}
        self._count = 0

    def write_rows(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            for name, values in self._columns.items():
                values.append(row.get(name))
            self._count += 1
            if self._count == ROWS_PER_GROUP:
                self._write_group()
                self._send()

    def finish(self) -> None:
        if self._count:
            self._write_group()
        self._writer.close()
        self._send()

    def _write_group(self) -> None:
        self._writer.write_table(pa.table(self._columns, schema=self._schema))
        self._columns, self._count = {name: [] for name in self._columns}, 0

    def _send(self) -> None:
        self._file.writelines(self._outbox.pieces)
        self._outbox.pieces.clear()

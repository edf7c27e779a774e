"""Rows as Parquet, streamed to any file or pipe."""

import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from queue import SimpleQueue
from typing import Any, BinaryIO

from hmmhive.native import core
from hmmhive.output import CoreWriter, Layout

ROWS_PER_GROUP = 50_000

_ROWS_PER_BATCH = 10_000
_TYPES = {str: "string", int: "int64", float: "float64", bool: "bool"}
_FINISH, _ABANDON = "finish", "abandon"


class _Encoder(threading.Thread):
    """The library pulls batches until it has written the footer, so it needs a thread.

    It answers with bytes, with None when it waits for a batch or has ended, or with its error.
    """

    def __init__(self, schema: Any) -> None:
        super().__init__(name="hmmhive-parquet", daemon=True)
        self.batches: SimpleQueue[Any] = SimpleQueue()
        self.answers: SimpleQueue[bytes | BaseException | None] = SimpleQueue()
        self._schema = schema

    def run(self) -> None:
        file: Any = self
        try:
            from arro3.core import RecordBatchReader
            from arro3.io import write_parquet

            stream = RecordBatchReader.from_batches(self._schema, self._pull())
            write_parquet(stream, file, compression="zstd(1)", max_row_group_size=ROWS_PER_GROUP)
        except BaseException as error:
            self.answers.put(error)
        else:
            self.answers.put(None)

    def write(self, data: bytes) -> int:
        self.answers.put(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass

    def seek(self, *_: int) -> int:
        raise OSError("the library asks for this method, but only appends")

    def abandon(self) -> None:
        self.batches.put(_ABANDON)
        if threading.current_thread() is not self:
            self.join()

    def _pull(self) -> Iterator[Any]:
        while True:
            self.answers.put(None)
            if (batch := self.batches.get()) is _FINISH:
                return
            if batch is _ABANDON:
                raise EOFError
            yield batch


class _ParquetFile:
    """Only `finish` adds the footer, so that a partial table never looks whole."""

    def __init__(self, file: BinaryIO, empty: Any) -> None:
        from arro3.core import RecordBatch

        self._file, self._encoder = file, _Encoder(RecordBatch.from_arrow(empty).schema)
        self._encoder.start()
        self._stop = weakref.finalize(self, self._encoder.abandon)

    def add(self, batch: Any) -> None:
        self._send()
        self._encoder.batches.put(batch)

    def finish(self) -> None:
        self.add(_FINISH)
        self._send()
        self._stop()

    def _send(self) -> None:
        while (answer := self._encoder.answers.get()) is not None:
            if isinstance(answer, BaseException):
                raise answer
            self._file.write(answer)


class ResultWriter(CoreWriter):
    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        super().__init__(layout.positions)
        self._rows = core.Rows(layout.columns)
        self._file = _ParquetFile(file, self._rows.rest())

    def write_findings(self, findings: core.Findings) -> None:
        self._rows.add(findings, self._file.add)

    def finish(self) -> None:
        self._file.add(self._rows.rest())
        self._file.finish()


class RowWriter:
    """A table with these columns and Python types. What a row lacks is null."""

    def __init__(self, file: BinaryIO, columns: Mapping[str, type]) -> None:
        from arro3.core import DataType

        self._types = {name: getattr(DataType, _TYPES[kind])() for name, kind in columns.items()}
        self._file = _ParquetFile(file, self._batch([]))
        self.finish = self._file.finish

    def write_rows(self, rows: Iterable[Mapping[str, Any]]) -> None:
        remaining = iter(rows)
        while some := list(islice(remaining, _ROWS_PER_BATCH)):
            self._file.add(self._batch(some))

    def _batch(self, rows: list[Mapping[str, Any]]) -> Any:
        from arro3.core import Array, RecordBatch

        return RecordBatch.from_pydict(
            {name: Array([row.get(name) for row in rows], of) for name, of in self._types.items()}
        )

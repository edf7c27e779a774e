"""The results of a search in Python: a stream, which can also be kept, indexed and written."""

import io
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, count, islice
from typing import TYPE_CHECKING, Any, BinaryIO, Self, overload

from hmmhive.engine.findings import Converter
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError, OptionError
from hmmhive.formats.labels import qualified
from hmmhive.output import CoreWriter, Layout, formats, paths, tables, writers
from hmmhive.output.invocation import Invocation, flags_of

if TYPE_CHECKING:
    import pandas
    import polars
    from arro3.core import Table

Columns = str | Iterable[str] | None

_WRITTEN_TOGETHER = 1000


class Results(Generator[Result, None, None]):
    """One `Result` for each query, in order.

    A loop over a new search streams: it keeps nothing, and can be run once. Everything else
    first finishes the search and keeps its results, which can then be used any number of times.
    """

    def __init__(self, results: Iterable[Result] = ()) -> None:
        """From any results, such as some of a search's, or the values of a batch's store."""
        self._kept = list(results) if isinstance(results, Sequence) else None
        self._stream: Iterator[Result] = iter(results if self._kept is None else self._kept)
        self._spent = False
        self._positions: range | None = None  # of the queries, for a slice
        self._by_name: dict[str, Result] | None = None

    def collect(self) -> Self:
        """Finish the search, and keep the results."""
        self._all()
        return self

    def to_arrow(self, columns: Columns = None) -> Any:
        """A row for each domain: a `pyarrow.Table` or, where PyArrow is not installed, arro3's.

        columns: names, as for `--columns`. A failed query raises its `QueryError`.
        """
        from hmmhive.output.frames import as_arrow

        return as_arrow(self._table(columns))

    def to_pandas(self, columns: Columns = None) -> "pandas.DataFrame":
        """The table of `to_arrow`."""
        from hmmhive.output.frames import as_pandas

        frame: pandas.DataFrame = as_pandas(self._table(columns))
        return frame

    def to_polars(self, columns: Columns = None) -> "polars.DataFrame":
        """The table of `to_arrow`."""
        from hmmhive.output.frames import as_polars

        frame: polars.DataFrame = as_polars(self._table(columns))
        return frame

    def write(
        self,
        file: str | os.PathLike[str] | BinaryIO,
        format: str | None = None,
        columns: Columns = None,
        *,
        keep: bool = True,
    ) -> None:
        """Write a path, whose extensions choose the format and compression, or a binary file.

        keep: False streams a new search, so that memory does not grow.
        """
        path = os.fspath(file) if isinstance(file, str | os.PathLike) else None
        if isinstance(file, io.TextIOBase):
            raise OptionError("the file is open for text. Open it with 'wb', or give its path.")
        name = path if path is not None else str(getattr(file, "name", ""))
        if not (name or format):
            raise OptionError("the file has no name that could tell its format. Give format=.")
        format = paths.required_format(name, format, "give format=")
        chosen = tables.chosen_columns(columns)
        formats.check_format(format, columns is not None)
        if keep or self._kept is not None:
            for result in self._all():
                result._require_success()
        else:
            self._require_whole()
        results = iter(self)
        first = list(islice(results, 1))
        program = first[0].program if first else "hmmsearch"
        formats.check_program(format, program)
        invocation = Invocation(program, "-", "-", flags_of(first[0].options) if first else {})
        with ExitStack() as stack:
            output: Any = file
            if path is not None:
                raw = stack.enter_context(open(os.path.expanduser(path), "wb"))
                output = stack.enter_context(paths.compressing(raw, path))
            layout = Layout(invocation, chosen, iter(self._positions or count(1)), path=name)
            writer = writers.make_writer(format, output, layout)
            if self._kept and isinstance(writer, CoreWriter):
                for start in range(0, len(self._kept), _WRITTEN_TOGETHER):
                    writer.write_all(self._kept[start : start + _WRITTEN_TOGETHER])
            else:
                for result in chain(first, results):
                    writer.write(result)
            writer.finish()

    @overload
    def __getitem__(self, key: int | str) -> Result: ...
    @overload
    def __getitem__(self, key: slice) -> "Results": ...
    def __getitem__(self, key: int | str | slice) -> "Result | Results":
        """By place, or the first query with this name or accession."""
        if isinstance(key, str):
            return self._names()[key]
        if not isinstance(key, slice):
            return self._all()[key]
        part = Results(self._all()[key])
        part._positions = self._numbers()[key]
        return part

    def __contains__(self, item: object) -> bool:
        return item in (self._names() if isinstance(item, str) else self._all())

    def __len__(self) -> int:
        """It never starts the search, because `list` and progress bars ask before they loop."""
        if self._kept is None:
            raise TypeError("a search has no length until it has ended. Call collect() first.")
        return len(self._kept)

    def __bool__(self) -> bool:
        return self._kept != []

    def __iter__(self) -> Generator[Result, None, None]:
        return self if self._kept is None else (result for result in self._kept)

    def __reversed__(self) -> Iterator[Result]:
        return reversed(self._all())

    def send(self, value: None) -> Result:
        self._spent = True
        return next(self._stream)

    def throw(self, *error: Any) -> Result:
        self._spent = True
        stream = self._stream if isinstance(self._stream, Generator) else (r for r in self._stream)
        result: Result = stream.throw(*error)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, (self._all(),), {"_positions": self._positions}

    def __repr__(self) -> str:
        if self._kept is not None:
            return f"<Results of {len(self._kept):,} quer{'y' if len(self._kept) == 1 else 'ies'}>"
        return f"<Results, {'read as a stream' if self._spent else 'not yet searched'}>"

    def __str__(self) -> str:
        from hmmhive.output.display import as_text

        return repr(self) if self._is_lost() else as_text(self._all())

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """IPython asks for this text first, when a new search's `repr` would say nothing."""
        printer.text(str(self))

    def _repr_html_(self) -> str | None:
        from hmmhive.output.display import as_html

        return None if self._is_lost() else as_html(self._all())

    def _is_lost(self) -> bool:
        return self._spent and self._kept is None

    def _require_whole(self) -> None:
        if self._is_lost():
            raise HmmhiveError(
                "these results were not kept: a loop has read them, or the search stopped. "
                "Search again, and call collect() before a loop."
            )

    def _all(self) -> list[Result]:
        if self._kept is None:
            self._require_whole()
            self._spent = True
            self._kept = list(self._stream)
            self._stream = iter(self._kept)
        return self._kept

    def _numbers(self) -> range:
        return self._positions or range(1, len(self._all()) + 1)

    def _names(self) -> dict[str, Result]:
        if self._by_name is None:
            self._by_name = {
                name: result
                for result in reversed(self._all())
                for query in [result.query]
                for name in (query.accession, query.name, qualified(query.source, query.name))
                if name
            }
        return self._by_name

    def _table(self, columns: Columns) -> "Table":
        from hmmhive.output.frames import table_of

        chosen, numbered = (
            tables.chosen_columns(columns),
            zip(self._all(), self._numbers(), strict=True),
        )
        return table_of(Converter()(pair for pair in numbered if len(pair[0])), chosen)

"""The table of results in memory, for Arrow, pandas and Polars."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from hmmhive.native import core

if TYPE_CHECKING:
    from arro3.core import ChunkedArray, Table


def table_of(findings: core.Findings, columns: Sequence[str]) -> "Table":
    from arro3.core import RecordBatch, Table

    rows = core.Rows(columns)
    groups: list[Any] = []
    rows.add(findings, groups.append)
    return Table.from_batches([RecordBatch.from_arrow(group) for group in (*groups, rows.rest())])


def as_arrow(table: "Table") -> Any:
    return import_module("pyarrow").table(table) if find_spec("pyarrow") else table


def as_polars(table: "Table") -> Any:
    return _library("polars").DataFrame(table)


def as_pandas(table: "Table") -> Any:
    """It needs no PyArrow. A column of whole numbers with gaps has the type Int64."""
    from arro3.core import DataType

    pandas = _library("pandas")

    def values(column: "ChunkedArray") -> Any:
        if DataType.is_string(column.type):
            return pandas.Series(column.to_pylist(), dtype=str)
        if not column.null_count:
            return column.to_numpy()
        if DataType.is_floating(column.type):
            return pandas.Series(column.to_pylist(), dtype=float)
        return pandas.array(
            column.to_pylist(), "boolean" if DataType.is_boolean(column.type) else "Int64"
        )

    return pandas.DataFrame({name: values(table[name]) for name in table.column_names})


def _library(name: str) -> Any:
    if not find_spec(name):
        raise ModuleNotFoundError(f"to_{name}() needs {name}: pip install {name}", name=name)
    return import_module(name)

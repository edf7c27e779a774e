"""Read a store as a mapping from query names to results."""

import os
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property
from typing import Any, Self

from hmmhive.batch.spec import BatchSpec, Item, Origin
from hmmhive.batch.store import Store
from hmmhive.batch.values import PICKLED, Codec
from hmmhive.errors import StoreError

_JOINED = "FROM results JOIN queries USING (position)"
_ROW = f"SELECT position, label, length, data, key, value {_JOINED}"


def open_results(path: str | os.PathLike[str], *, trust: bool = False) -> "StoredResults":
    """Open the store of a batch, finished or still running.

    trust: also read filter values that were stored with pickle. Reading one can run
    any code, so allow it only for a store whose workers you control.
    """
    return StoredResults(Store(path), trust)


class StoredResults(Mapping[str, Any]):
    """The finished queries, in input order. Values are read when asked for.

    A failed or unfinished query is not a key; `failures` has the former.
    """

    def __init__(self, store: Store, trust: bool) -> None:
        self._store, self._trust = store, trust

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each failed query."""
        statement = "SELECT position, key, reason FROM failures JOIN queries USING (position)"
        rows = self._store.pages(f"{statement} WHERE position > ?", 1000)
        return {key: reason for _, key, reason in rows}

    @property
    def pending(self) -> int:
        """How many queries have neither a result nor a failure."""
        return self._store.counts.pending

    def __getitem__(self, key: str) -> Any:
        if not (rows := self._find(_ROW, key)):
            raise KeyError(key)
        return self._decode(rows[0])

    def __contains__(self, key: object) -> bool:
        return bool(self._find(f"SELECT 1 {_JOINED}", key))

    def __iter__(self) -> Iterator[str]:
        rows = self._store.pages(f"SELECT position, key {_JOINED} WHERE position > ?", 1000)
        return (key for _, key in rows)

    def __len__(self) -> int:
        return self._store.counts.done

    def items(self) -> ItemsView[str, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<StoredResults {self._store.name!r}>"

    def _entries(self) -> Iterator[tuple[int, str, Any]]:
        """Position, key and value, without a look-up for each key."""
        for row in self._store.pages(f"{_ROW} WHERE position > ?", 16):
            yield row[0], row[4], self._decode(row)

    def _find(self, statement: str, key: object) -> list[Any]:
        if not isinstance(key, str) or not len(self):
            return []
        text = key.encode(errors="surrogateescape").decode(errors="backslashreplace")
        return self._store.select(f"{statement} WHERE key = ?", text)

    @cached_property
    def _context(self) -> tuple[BatchSpec, Origin]:
        """Fixed from the first result on."""
        spec, origin = self._store.spec, self._store.origin
        assert spec and origin
        return spec, origin

    def _decode(self, row: Any) -> Any:
        *item, key, value = row
        pickled = value[:1] == PICKLED
        if pickled and not self._trust:
            raise StoreError(
                f"{self._store.name}: the value of {key} is pickled, and reading it can run any "
                "code. If you trust the store, pass trust=True (--trust on the command line)."
            )
        try:
            return Codec(*self._context, Item(*item)).decode(value)
        except (ValueError, TypeError, ImportError, AttributeError) as error:
            remedy = "Put the filter's module on PYTHONPATH." if pickled else "It is damaged."
            raise StoreError(
                f"{self._store.name}: cannot read the value of {key} ({error}). {remedy}"
            ) from error


class _Items(ItemsView[str, Any]):
    _mapping: StoredResults

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return ((key, value) for _, key, value in self._mapping._entries())


class _Values(ValuesView[Any]):
    _mapping: StoredResults

    def __iter__(self) -> Iterator[Any]:
        return (value for _, _, value in self._mapping._entries())

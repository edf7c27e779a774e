"""Read a store as a mapping from query names to results."""

import os
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property
from typing import Any, Self

from hmmhive.batch.spec import BatchSpec, Origin
from hmmhive.batch.store import Entry, Store
from hmmhive.batch.values import PICKLED, Codec
from hmmhive.errors import StoreError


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
        return dict(self._store.failures())

    @property
    def pending(self) -> int:
        """How many queries have neither a result nor a failure."""
        return self._store.counts.pending

    def __getitem__(self, key: str) -> Any:
        if (entry := self._find(key)) is None:
            raise KeyError(key)
        return self._decode(entry)

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __iter__(self) -> Iterator[str]:
        return self._store.keys()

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
        for entry in self._store.results():
            yield entry.item.position, entry.key, self._decode(entry)

    def _find(self, key: object) -> Entry | None:
        if not isinstance(key, str):
            return None
        text = key.encode(errors="surrogateescape").decode(errors="backslashreplace")
        return self._store.result(text)

    @cached_property
    def _context(self) -> tuple[BatchSpec, Origin]:
        """Fixed from the first result on."""
        spec, origin = self._store.spec, self._store.origin
        assert spec and origin
        return spec, origin

    def _decode(self, entry: Entry) -> Any:
        key, item, value = entry
        if not isinstance(value, bytes):  # format 1 has no checksum to show it
            raise self._store.damaged(f"the value of {key} is missing")
        pickled = value[:1] == PICKLED
        if pickled and not self._trust:
            raise StoreError(
                f"{self._store.name}: the value of {key} is pickled, and reading it can run any "
                "code. If you trust the store, pass trust=True (--trust on the command line)."
            )
        try:
            return Codec(*self._context, item).decode(value)
        except (ValueError, TypeError, KeyError, ImportError, AttributeError) as error:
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

"""The columns of the table of results, and text that is safe in a cell."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from hmmhive.errors import OptionError
from hmmhive.native import core

Columns = Mapping[str, tuple[type, Callable[[Any], str]]]  # the type, and how TSV prints it

ALL_COLUMNS = tuple(core.column_names())  # native/output/columns.cpp defines them
USUAL_COLUMNS = ALL_COLUMNS[: core.USUAL_COLUMNS]


def chosen_columns(
    names: str | Iterable[str] | None,
    known: tuple[str, ...] = ALL_COLUMNS,
    usual: tuple[str, ...] = USUAL_COLUMNS,
) -> tuple[str, ...]:
    """From names, or text with commas. `default` and `all` stand for several."""
    if names is None:
        return usual
    groups = {"default": usual, "all": known}
    chosen: list[str] = []
    for given in names.replace(",", " ").split() if isinstance(names, str) else names:
        name = given.lower().replace("-", "_")
        if name not in known and name not in groups:
            raise OptionError(f"there is no column {given!r}. Choose from {', '.join(known)}.")
        chosen += groups.get(name, [name])
    if not chosen:
        raise OptionError(f"no column is chosen. Choose from {', '.join(known)}.")
    return tuple(dict.fromkeys(chosen))


def one_line(text: str) -> str:
    """Without tabs, line breaks or terminal escapes."""
    return core.one_line(text.encode(errors="backslashreplace").decode())


def text_cell(text: str, separator: str = "\t") -> str:
    """A cell that readers of TSV or CSV take as it stands, and spreadsheets as text."""
    return core.text_cell(text, separator)

"""Record functions (`--filter module.function`): a worker stores their value for each record."""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from hmmhive.errors import OptionError

RecordFunction = Callable[[Any], Any]


def whole_record(record: Any) -> Any:
    return record


def top_matches_only(record: Any) -> list[tuple[str, int]] | tuple[()]:
    """The name and whole bits of each hit that ties with the first; () without hits."""
    if not record:
        return ()
    best = record[0].total_score
    return [(hit.subject_name, best) for hit in record if hit.total_score == best]


# What came with zounds. They take the record even where other filters get raw text.
SHIPPED: dict[str, RecordFunction] = {
    "filters.top_matches_only": top_matches_only,
    "filters.parse_blast": whole_record,
    "filters_hmmscan.parse_hmmscan": whole_record,
}


def check_name(name: str) -> None:
    parts = name.split(".")
    if name and (len(parts) < 2 or not all(map(str.isidentifier, parts)) or parts[-1] == "py"):
        raise OptionError(
            f"filter {name!r}: name it as module.function, such as filters.top_matches_only."
        )


def load_record_function(name: str, warn: Callable[[str], None]) -> RecordFunction:
    """Modules are looked for in the working directory first, as zounds' users expect.

    A shipped name means the user's function if there is one that Python 3 can import.
    """
    check_name(name)
    module, _, attribute = name.rpartition(".")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    # A linked command starts without its caller's PYTHONPATH, which may name the module's folder.
    callers = os.environ.get("HMMHIVE_CALLERS_PATH", "").split(os.pathsep)
    sys.path += [folder for folder in callers if folder and folder not in sys.path]
    try:
        function: RecordFunction = getattr(import_module(module), attribute)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        absent = isinstance(error, ModuleNotFoundError) and error.name == module
        if name in SHIPPED:
            if not absent and not isinstance(error, AttributeError):
                warn(f"{module} cannot be imported ({cause}), so the built-in {name} is used.")
            return SHIPPED[name]
        remedy = f" Put {module}.py in the working directory or on PYTHONPATH." if absent else ""
        raise OptionError(f"filter {name} cannot be imported ({cause}).{remedy}") from None
    if not callable(function):
        raise OptionError(f"filter {name} is a {type(function).__name__}, not a function.")
    return function

"""Protein homology search with HMMER 3.4's exact answers, several times faster.

>>> database = hmmhive.open_database("proteins.fa")
>>> for result in hmmhive.search("family.hmm", database, E=1e-5):
...     for hit in result:
...         print(result.query.name, hit.name, hit.evalue)

The names exported here are the public interface; submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from hmmhive.batch.results import open_results as open_results
    from hmmhive.database import ProfileDatabase as ProfileDatabase
    from hmmhive.database import SequenceDatabase as SequenceDatabase
    from hmmhive.database import build_database as build_database
    from hmmhive.database import open_database as open_database
    from hmmhive.engine.hits import Alignment as Alignment
    from hmmhive.engine.hits import Domain as Domain
    from hmmhive.engine.hits import Hit as Hit
    from hmmhive.engine.iteration import Round as Round
    from hmmhive.engine.iteration import iterate as iterate
    from hmmhive.engine.options import SearchOptions as SearchOptions
    from hmmhive.engine.queries import Query as Query
    from hmmhive.engine.results import Result as Result
    from hmmhive.engine.search import search as search
    from hmmhive.errors import DatabaseError as DatabaseError
    from hmmhive.errors import HmmhiveError as HmmhiveError
    from hmmhive.errors import InputError as InputError
    from hmmhive.errors import InputWarning as InputWarning
    from hmmhive.errors import OptionError as OptionError
    from hmmhive.errors import QueryError as QueryError
    from hmmhive.errors import StoreError as StoreError

# Loaded on first use, so that a command pays only for the modules it needs.
_EXPORTS = {
    "batch.results": ["open_results"],
    "database": ["ProfileDatabase", "SequenceDatabase", "build_database", "open_database"],
    "engine.hits": ["Alignment", "Domain", "Hit"],
    "engine.iteration": ["Round", "iterate"],
    "engine.options": ["SearchOptions"],
    "engine.queries": ["Query"],
    "engine.results": ["Result"],
    "engine.search": ["search"],
    "errors": [
        "DatabaseError",
        "HmmhiveError",
        "InputError",
        "InputWarning",
        "OptionError",
        "QueryError",
        "StoreError",
    ],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'hmmhive' has no attribute {name!r}")
    return getattr(import_module(f"hmmhive.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__

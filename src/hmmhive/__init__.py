"""Protein homology search with HMMER 3.4's exact answers, several times faster.

>>> database = hmmhive.open_database("proteins.fa")
>>> for result in hmmhive.search("family.hmm", database, E=1e-5):
...     for hit in result:
...         print(result.query.name, hit.name, hit.evalue)

The names exported here are the public interface; submodules are internal.
"""

from importlib import import_module

__version__ = "0.2.0"

# Loaded on first use, so that a command pays only for the modules it needs.
_EXPORTS = {
    "api": ["iterate", "search"],
    "batch.results": ["open_results"],
    "database": [
        "ProfileDatabase",
        "SequenceDatabase",
        "append_database",
        "build_database",
        "open_database",
    ],
    "engine.hits": ["Alignment", "Domain", "Hit"],
    "engine.iteration": ["Round"],
    "engine.options": ["SearchOptions"],
    "engine.queries": ["Query"],
    "engine.results": ["Result"],
    "output.collection": ["Results"],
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


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'hmmhive' has no attribute {name!r}")
    return getattr(import_module(f"hmmhive.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__

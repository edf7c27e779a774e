"""Databases of sequences or profiles: immutable, checksummed and memory-mapped."""

from hmmhive.database.build import append_database, build_database, open_database
from hmmhive.database.profiles import ProfileDatabase
from hmmhive.database.sequences import SequenceDatabase

Database = SequenceDatabase | ProfileDatabase

__all__ = [
    "Database",
    "ProfileDatabase",
    "SequenceDatabase",
    "append_database",
    "build_database",
    "open_database",
]

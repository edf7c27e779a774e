"""What HMMER's own formats need beside a writer."""

from hmmhive.engine.findings import Converter
from hmmhive.engine.results import Result
from hmmhive.native import core

TABLES: tuple[str, ...] = ("tblout", "domtblout", "pfamtblout")
DEFAULT_WIDTH = 120


def report_parts(
    result: Result, accessions: bool = False, alignments: bool = True
) -> tuple[bytes, bytes, bytes]:
    """A report's list of hits, their domains, and the statistics."""
    return core.report_parts(Converter()([(result, 1)]), accessions, alignments, DEFAULT_WIDTH)

"""HMMER's report, tables and alignment of hits, written by libhmmer from our hits."""

import os
from typing import BinaryIO

from pyhmmer import easel

from hmmhive.engine.msa import hit_alignment
from hmmhive.engine.queries import Query
from hmmhive.engine.results import Result
from hmmhive.formats.labels import split_label
from hmmhive.formats.profiles import AMINO
from hmmhive.native import core
from hmmhive.output.alignments import alignment_text
from hmmhive.output.invocation import Invocation

TABLES = ("tblout", "domtblout", "pfamtblout")
DEFAULT_WIDTH = 120


def native_report(result: Result, **display: bool) -> core.Report:
    result._require_success()
    return core.Report(result._records, result._unreported, {**result._pipeline(), **display})


def is_skipped(result: Result) -> bool:
    """phmmer and jackhmmer print nothing for a query without residues."""
    return result.program == "phmmer" and not result.query.length


def stockholm(msa: easel.MSA | None, invocation: Invocation) -> bytes:
    return alignment_text(msa, "pfam" if "--notextw" in invocation.flags else "stockholm")


class TableWriter:
    """One of `TABLES`. As in HMMER, the header belongs to the first query, even a skipped one."""

    def __init__(self, file: BinaryIO, kind: str, invocation: Invocation) -> None:
        self._file, self._kind, self._invocation = file, kind, invocation
        self._first = True

    def write(self, result: Result) -> None:
        if not is_skipped(result):
            name, accession, _ = split_label(result.query.label)
            self._file.write(native_report(result).table(self._kind, name, accession, self._first))
        self._first = False

    def finish(self) -> None:
        if self._first and self._kind != "pfamtblout":
            self._file.write(core.Report(b"", b"", {}).table(self._kind, b"", b"", True))
        self._file.write(self._invocation.native().table_footer(self._kind))


class AlignmentWriter:
    """`-A`: one Stockholm alignment for each query that has included hits."""

    def __init__(
        self, file: BinaryIO, invocation: Invocation, alphabet: easel.Alphabet = AMINO
    ) -> None:
        self._file, self._invocation, self._alphabet = file, invocation, alphabet

    def write(self, result: Result) -> None:
        msa = hit_alignment(result, alphabet=self._alphabet)
        self._file.write(stockholm(msa, self._invocation))

    def finish(self) -> None:
        pass


class ReportParts:
    """What the reports of all four programs are made of."""

    def __init__(self, file: BinaryIO, invocation: Invocation) -> None:
        self._file, self._text = file, invocation.native()
        self._alignment_file = invocation.flags.get("-A")
        file.write(self._text.report_header())

    def finish(self) -> None:
        self._file.write(b"[ok]\n")

    def _write_query(self, query: Query) -> None:
        self._file.write(core.query_heading(query.label, query.kind == "sequence", query.length))

    def _write_hits(self, result: Result) -> None:
        result._require_success()
        hits = (result._records, result._unreported, result._pipeline())
        self._file.write(self._text.report_hits(*hits, result.statistics.elapsed))

    def _write_alignment_note(self, rows: int) -> None:
        note = "# No hits satisfy inclusion thresholds; no alignment saved\n"
        if rows:
            note = (
                f"# Alignment of {rows} hits satisfying inclusion thresholds saved to: "
                f"{self._alignment_file}\n"
            )
        self._file.write(os.fsencode(note))


class ReportWriter(ReportParts):
    """`-o`: the full report."""

    def write(self, result: Result) -> None:
        if is_skipped(result):
            return
        self._write_query(result.query)
        self._write_hits(result)
        self._file.write(b"//\n")
        if self._alignment_file is not None:
            domains = (domain for hit in result if hit.included for domain in hit.all_domains)
            self._write_alignment_note(sum(domain.included for domain in domains))

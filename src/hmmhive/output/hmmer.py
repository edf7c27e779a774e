"""HMMER's report, tables and alignment of hits, written by libhmmer from our hits."""

import io
import os
from typing import Any, BinaryIO

from pyhmmer import easel

from hmmhive.engine.results import Result
from hmmhive.formats.labels import split_label
from hmmhive.formats.profiles import AMINO
from hmmhive.native import core
from hmmhive.output.invocation import HMMER_VERSION, Invocation

TABLES = ("tblout", "domtblout", "pfamtblout")
DEFAULT_WIDTH = 120


def native_report(result: Result, **display: bool) -> core.Report:
    result._require_success()
    return core.Report(result._records, result._unreported, {**result._pipeline(), **display})


def hit_alignment(result: Result) -> "easel.MSA | None":
    """The included domains as one multiple alignment, or None if there are none."""
    if not any(d.included for hit in result if hit.included for d in hit.all_domains):
        return None
    msa: Any = result.to_pyhmmer().to_msa(AMINO, all_consensus_cols=True)
    name, accession, description = split_label(result.query.label)
    msa.name = name
    msa.accession = accession or None
    msa.description = description or None
    msa.author = f"{result.program} (HMMER {HMMER_VERSION})"
    return msa  # type: ignore[no-any-return]


def _is_skipped(result: Result) -> bool:
    """phmmer prints nothing for a query without residues."""
    return result.program == "phmmer" and not result.query.length


class TableWriter:
    """One of `TABLES`."""

    def __init__(self, file: BinaryIO, kind: str, invocation: Invocation) -> None:
        self._file, self._kind, self._invocation = file, kind, invocation
        self._first = True

    def write(self, result: Result) -> None:
        if not _is_skipped(result):
            name, accession, _ = split_label(result.query.label)
            self._file.write(native_report(result).table(self._kind, name, accession, self._first))
            self._first = False

    def finish(self) -> None:
        if self._first and self._kind != "pfamtblout":
            self._file.write(core.Report(b"", b"", {}).table(self._kind, b"", b"", True))
        self._file.write(self._invocation.table_footer(self._kind))


class AlignmentWriter:
    """`-A`: one Stockholm alignment for each query that has included hits."""

    def __init__(self, file: BinaryIO, invocation: Invocation) -> None:
        self._file = file
        self._format: Any = "pfam" if "--notextw" in invocation.flags else "stockholm"

    def write(self, result: Result) -> None:
        if (msa := hit_alignment(result)) is not None:
            text = io.BytesIO()  # so that a full disk is an ordinary OSError
            msa.write(text, self._format)
            self._file.write(text.getbuffer())

    def finish(self) -> None:
        pass


class ReportWriter:
    """`-o`: the full report."""

    def __init__(self, file: BinaryIO, invocation: Invocation) -> None:
        flags = invocation.flags
        self._file = file
        self._alignment_file = flags.get("-A")
        self._width = 0 if "--notextw" in flags else flags.get("--textw", DEFAULT_WIDTH)
        self._display = {
            "show_accessions": "--acc" in flags,
            "show_alignments": "--noali" not in flags,
        }
        file.write(invocation.report_header())

    def write(self, result: Result) -> None:
        if _is_skipped(result):
            return
        report, query = native_report(result, **self._display), result.query
        name, accession, description = split_label(query.label)
        unit = b"M" if query.kind == "profile" else b"L"
        self._file.writelines(
            [
                b"Query:       %b  [%b=%d]\n" % (name, unit, query.length),
                accession and b"Accession:   %b\n" % accession,
                description and b"Description: %b\n" % description,
                report.targets(self._width),
                b"\n\n",
                report.domains(self._width),
                b"\n\n",
                report.statistics(),
                _timing(result),
                b"//\n",
                self._alignment_note(result),
            ]
        )

    def finish(self) -> None:
        self._file.write(b"[ok]\n")

    def _alignment_note(self, result: Result) -> bytes:
        if self._alignment_file is None:
            return b""
        count = sum(d.included for hit in result if hit.included for d in hit.all_domains)
        if not count:
            return b"# No hits satisfy inclusion thresholds; no alignment saved\n"
        note = f"# Alignment of {count} hits satisfying inclusion thresholds saved to: "
        return os.fsencode(f"{note}{self._alignment_file}\n")


def _timing(result: Result) -> bytes:
    """Queries share their passes, so each is given its share of the elapsed time."""
    seconds = max(result.statistics.elapsed, 1e-6)
    clock = f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:05.2f}"
    cells = result.query.length * result.statistics.target_length
    return (
        f"# CPU time: {seconds:.2f}u 0.00s {clock} Elapsed: {clock}\n"
        f"# Mc/sec: {cells / seconds / 1e6:.2f}\n"
    ).encode()

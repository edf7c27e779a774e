"""A job's results as files, from the writers that the command line uses."""

import dataclasses
import gzip
import io
import tempfile
from contextlib import ExitStack
from typing import IO, Any, BinaryIO, NamedTuple, cast

from hmmhive.database import SequenceDatabase
from hmmhive.engine.msa import hit_alignment
from hmmhive.engine.options import OPTIONS
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError
from hmmhive.output import Writer, hmmer, tables
from hmmhive.output.alignments import ALIGNMENT_FORMATS, alignment_text
from hmmhive.output.invocation import Invocation
from hmmhive.output.rounds import RoundsReportWriter, final_result
from hmmhive.web.archive import fasta_record
from hmmhive.web.jobs import Jobs
from hmmhive.web.parameters import options_of
from hmmhive.web.refusal import Refusal
from hmmhive.web.runner import database_of
from hmmhive.web.store import Job

_IN_MEMORY_BYTES = 10**7


class Format(NamedTuple):
    title: str
    description: str
    ending: str
    of_sequences: bool = False  # made of one query's included hits in a sequence database
    media_type: str = "text/plain"


def _table(name: str, title: str, description: str) -> tuple[str, Format]:
    return name, Format(title, description, name, media_type=tables.MEDIA_TYPES[name])


FORMATS = dict(
    [
        _table("tsv", "TSV", "One row for each domain, for a spreadsheet"),
        ("json", Format("JSON", "Hits, domains and alignments", "json", False, "application/json")),
        ("text", Format("Report", "HMMER's full report", "txt")),
        ("tblout", Format("Table of hits", "HMMER's --tblout", "tbl")),
        ("domtblout", Format("Table of domains", "HMMER's --domtblout", "domtbl")),
        _table("jsonl", "JSON Lines", "One line for each query"),
        _table("parquet", "Parquet", "The TSV's columns, with types"),
        _table("gff3", "GFF3", "Domains as features of proteins"),
        ("fasta", Format("FASTA", "Envelopes of the included domains", "fa", True)),
        ("fullfasta", Format("Full-length FASTA", "The included sequences", "full.fa", True)),
        ("stockholm", Format("Stockholm", "Alignment, with posterior probabilities", "sto", True)),
        ("afa", Format("Aligned FASTA", "Alignment of the included domains", "afa", True)),
        ("a3m", Format("A3M", "Alignment, with a sequence query first", "a3m", True)),
        ("clustal", Format("Clustal", "Alignment of the included domains", "aln", True)),
        ("psiblast", Format("PSI-BLAST", "Alignment of the included domains", "psi", True)),
        ("phylip", Format("PHYLIP", "Alignment, with names cut to 10 letters", "phy", True)),
    ]
)


def offered(job: Job) -> dict[str, Format]:
    tables_only = job.algo == "hmmscan" or job.has_children
    return {name: f for name, f in FORMATS.items() if not (tables_only and f.of_sequences)}


def write(jobs: Jobs, job: Job, format: str, compress: bool) -> IO[bytes]:
    """The whole file, so that a failure is an error and never a short download.

    Of a job with several queries that has not succeeded, it holds those that have.
    """
    with ExitStack() as stack:
        spool = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))
        with ExitStack() as compression:
            file: Any = spool
            if compress:
                file = compression.enter_context(gzip.GzipFile("", "wb", 1, spool))
            try:
                _write(jobs, job, format, cast(BinaryIO, file))
            except HmmhiveError as error:
                raise Refusal(409, "no_download", str(error)) from error
        stack.pop_all()
    return spool


def _write(jobs: Jobs, job: Job, format: str, file: BinaryIO) -> None:
    archive = jobs.archive
    if FORMATS[format].of_sequences:
        write_hits = _write_sequences if format.endswith("fasta") else _write_alignment
        return write_hits(jobs, job, format, file)
    changed = options_of(archive.parameters(job)).changed()
    flags = {OPTIONS[name].flag: value for name, value in changed.items()}
    invocation = Invocation(job.algo, "query", job.database, flags)
    if job.algo == "jackhmmer" and format == "text":
        report = RoundsReportWriter(file, invocation)
        for found in archive.replay(job):
            report.write(dataclasses.replace(found, last=found.number == job.number))
        return report.finish()
    writer = _writer(format, file, invocation)
    for each in jobs.store.children(job.id) if job.has_children else [job]:
        if each.status == "SUCCESS":
            iterates = job.algo == "jackhmmer"
            writer.write(final_result(archive.round(each)) if iterates else archive.result(each))
    # HMMER's formats end with "[ok]", which a file that lacks queries must not say.
    if job.status == "SUCCESS" or format not in ("text", *hmmer.TABLES):
        writer.finish()


def _writer(format: str, file: BinaryIO, invocation: Invocation) -> Writer:
    if format == "text":
        return hmmer.ReportWriter(file, invocation)
    if format in hmmer.TABLES:
        return hmmer.TableWriter(file, format, invocation)
    return _JsonWriter(file) if format == "json" else tables.make_writer(format, file)


class _JsonWriter:
    """The objects of JSON Lines, in one list."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._lines = file, tables.make_writer("jsonl", file)
        self._separator = b""
        file.write(b"[")

    def write(self, result: Result) -> None:
        self._file.write(self._separator)
        self._lines.write(result)
        self._separator = b","

    def finish(self) -> None:
        self._file.write(b"]\n")


def _write_sequences(jobs: Jobs, job: Job, format: str, file: BinaryIO) -> None:
    database = cast(SequenceDatabase, database_of(job, jobs.service))
    for hit in filter(lambda hit: hit.included, jobs.archive.result(job)):
        residues = database[hit.position].sequence
        if format == "fullfasta":
            file.write(fasta_record(hit.name, hit.description, residues))
            continue
        for domain in filter(lambda domain: domain.included, hit.domains):
            start, end = domain.envelope_from, domain.envelope_to
            name = f"{hit.name}/{start}-{end}"
            file.write(fasta_record(name, hit.description, residues[start - 1 : end]))


def _write_alignment(jobs: Jobs, job: Job, format: str, file: BinaryIO) -> None:
    """Stockholm is what `-A` writes, which has the query as a row only for jackhmmer."""
    msa: Any
    if job.algo == "jackhmmer":
        found = jobs.archive.round(job)
        msa = (
            found.alignment() if format == "stockholm" else hit_alignment(found.result, found.query)
        )
    else:
        result = jobs.archive.result(job)
        msa = hit_alignment(result, result.query if format == "a3m" else None)
    if format in ALIGNMENT_FORMATS or msa is None:
        file.write(alignment_text(msa, format))
    else:
        msa.write(text := io.BytesIO(), format)
        file.write(text.getbuffer())

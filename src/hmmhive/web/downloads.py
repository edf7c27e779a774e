"""A job's results as files, from the writers that the command line uses."""

import dataclasses
import gzip
import tempfile
from contextlib import ExitStack
from typing import IO, Any, BinaryIO, NamedTuple, cast

from hmmhive.database import SequenceDatabase
from hmmhive.engine.iteration import final_result
from hmmhive.engine.options import OPTIONS
from hmmhive.errors import HmmhiveError
from hmmhive.output import writers
from hmmhive.output.invocation import Invocation
from hmmhive.output.rounds import RoundsReportWriter, write_alignment
from hmmhive.views.sequences import hit_sequences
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
    return name, Format(title, description, name, media_type=writers.FORMATS[name])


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
    if format in ("fasta", "fullfasta"):
        database = cast(SequenceDatabase, database_of(job, jobs.service))
        return file.writelines(hit_sequences(archive.result(job), database, format == "fullfasta"))
    if FORMATS[format].of_sequences:
        return _write_alignment(jobs, job, format, file)
    changed = options_of(archive.parameters(job)).changed()
    flags = {OPTIONS[name].flag: value for name, value in changed.items()}
    invocation = Invocation(job.algo, "query", job.database, flags)
    if job.algo == "jackhmmer" and format == "text":
        report = RoundsReportWriter(file, invocation)
        for found in archive.replay(job):
            report.write(dataclasses.replace(found, last=found.number == job.number))
        return report.finish()
    format = "hmmer" if format == "text" else format
    writer = writers.make_writer(format, file, invocation)
    for each in jobs.store.children(job.id) if job.has_children else [job]:
        if each.status == "SUCCESS":
            iterates = job.algo == "jackhmmer"
            writer.write(final_result(archive.round(each)) if iterates else archive.result(each))
    if job.status == "SUCCESS" or format not in writers.HMMER_FORMATS:
        writer.finish()


def _write_alignment(jobs: Jobs, job: Job, format: str, file: BinaryIO) -> None:
    """Stockholm is what `-A` writes, which has the query as a row only for jackhmmer."""
    if job.algo == "jackhmmer":
        return write_alignment(file, jobs.archive.round(job), format)
    invocation = Invocation(job.algo, "query", job.database)
    writers.make_writer(format, file, invocation).write(jobs.archive.result(job))

"""A job's results as files, from the writers that the command line uses."""

import dataclasses
import gzip
from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple, cast

from hmmhive.engine.compare import calibrated
from hmmhive.engine.iteration import Round, Turn, final_result
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError
from hmmhive.formats.profiles import from_binary, to_text
from hmmhive.output import Layout, formats, writers
from hmmhive.output.invocation import Invocation, flags_of
from hmmhive.output.proteins import ProteinWriter
from hmmhive.output.rounds import RoundsFile, write_alignment
from hmmhive.views.order import only_hits
from hmmhive.web import queries
from hmmhive.web.jobs import Jobs
from hmmhive.web.parameters import options_of
from hmmhive.web.runner import database_of
from hmmhive.web.store import Job


def _any_job(job: Job) -> bool:
    return True


def _one_search(job: Job) -> bool:
    return job.algo != "hmmscan" and not job.has_children


class Format(NamedTuple):
    title: str
    description: str
    ending: str
    fits: Callable[[Job], bool] = _any_job
    of_sequences: bool = False  # made of one query's included hits in a sequence database


def _sequences(title: str, description: str, ending: str) -> Format:
    return Format(title, description, ending, _one_search, of_sequences=True)


def _shared(*names: str) -> dict[str, Format]:
    """Of the formats that every door writes."""
    found = {}
    for name in names:
        each = formats.FORMATS[name]
        if each.title:
            key, ending = ("text", "txt") if name == "hmmer" else (name, each.extensions.split()[0])
            kind = _sequences if each.kind == "alignment" else Format
            found[key] = kind(each.title, each.description, ending)
    return found


FORMATS = {
    **_shared("tsv", "csv"),  # which thus lead the menu
    "queries": Format(
        "Table of queries",
        "One row for each query, with or without hits",
        "queries.tsv",
        lambda job: job.has_children,
    ),
    **_shared(*(name for name in formats.FORMATS if name not in formats.ALIGNMENT_FORMATS)),
    "fasta": _sequences("FASTA", "Envelopes of the included domains", "fa"),
    "fullfasta": _sequences("Full-length FASTA", "The included sequences", "full.fa"),
    **_shared(*formats.ALIGNMENT_FORMATS),
    "hmm": Format(
        "Profile",
        "The HMM that found these hits",
        "hmm",
        lambda job: _one_search(job) and job.length > 0,
    ),
    "next_hmm": Format(
        "Next profile",
        "The HMM that these hits build",
        "next.hmm",
        lambda job: job.algo == "jackhmmer",
    ),
}


def offered(job: Job) -> dict[str, Format]:
    return {name: format for name, format in FORMATS.items() if format.fits(job)}


def media_type(format: str) -> str:
    shared = formats.FORMATS.get("tsv" if format == "queries" else format)
    return shared.media_type if shared else "text/plain"


@dataclasses.dataclass(frozen=True)
class Download:
    """`parts` has the job itself or some of its queries, each with ranks, or None for all hits.

    `by_choice`: the hits were picked one by one, so even those below the threshold give sequences.
    `whole`: no query is missing that was asked for.
    """

    jobs: Jobs
    job: Job
    format: str
    parts: list[tuple[Job, Sequence[int] | None]]
    by_choice: bool
    whole: bool

    @property
    def hits(self) -> int:
        return sum(job.summary.get("hits", 0) for job, _ in self.parts)

    def write(self, file: BinaryIO, compress: bool, refuse_empty: bool) -> None:
        if compress:
            with gzip.GzipFile("", "wb", 1, file) as packed:
                return self.write(cast(BinaryIO, packed), False, refuse_empty)
        if self.format == "queries":
            table = writers.row_writer("tsv", file, queries.COLUMNS)
            table.write_rows(queries.rows([job for job, _ in self.parts]))
            table.finish()
        elif self.format == "hmm":
            query = calibrated(self.jobs.store.query(self.job.id), self._options)
            file.write(to_text(from_binary(query.hmm)))
        elif self.format == "next_hmm" or FORMATS[self.format].of_sequences:
            self._write_sequences(file, refuse_empty)
        elif self.job.algo == "jackhmmer" and self.format == "text" and self.parts[0][1] is None:
            report = RoundsFile(file, "hmmer", self._invocation)
            for found in self.jobs.archive.replay(self.job):
                last = found.number == self.job.number
                report.write([Turn(1, dataclasses.replace(found, last=last))])
            report.finish()
        else:
            self._write_table(file)

    @property
    def _options(self) -> SearchOptions:
        return options_of(self.jobs.archive.parameters(self.job))

    @property
    def _invocation(self) -> Invocation:
        flags = flags_of(self._options)
        return Invocation(self.job.algo, "query", self.job.database, flags, folder="-")

    def _result(self, job: Job, ranks: Sequence[int] | None = None, chosen: bool = False) -> Result:
        result = self.jobs.archive.listing(job, keep=False).result
        return result if ranks is None else only_hits(result, ranks, chosen)

    def _round(self, result: Result) -> Round:
        return Round(self.job.number, self.jobs.store.query(self.job.top), result)

    def _write_table(self, file: BinaryIO) -> None:
        format = "hmmer" if self.format == "text" else self.format
        done = [(job, ranks) for job, ranks in self.parts if job.status == "SUCCESS"]
        positions = (job.number if self.job.has_children else 1 for job, _ in done)
        writer = writers.make_writer(format, file, Layout(self._invocation, positions=positions))
        for job, ranks in done:
            result = self._result(job, ranks)
            writer.write(final_result(self._round(result)) if job.algo == "jackhmmer" else result)
        if self.whole or format not in formats.HMMER_FORMATS:
            writer.finish()

    def _write_sequences(self, file: BinaryIO, refuse_empty: bool) -> None:
        """Stockholm is what `-A` writes, which has the query as a row only for jackhmmer."""
        job, format, ranks = self.job, self.format, self.parts[0][1]
        result = self._result(job, ranks, self.by_choice)
        if refuse_empty and not _has_sequences(result, format == "fullfasta"):
            raise HmmhiveError(
                "none of these hits has an included domain, so the file would be empty. "
                "Tick the hits that you want, or search with looser thresholds."
            )
        if format in ("fasta", "fullfasta"):
            database = database_of(job, self.jobs.service)
            ProteinWriter(file, database, "domain" if format == "fasta" else "whole").write(result)
        elif format == "next_hmm":
            file.write(to_text(from_binary(self._round(result).next_query().hmm)))
        elif job.algo == "jackhmmer":
            write_alignment(file, self._round(result), format)
        else:
            writers.make_writer(format, file, Layout(self._invocation)).write(result)


def _has_sequences(result: Result, whole: bool) -> bool:
    included = (hit for hit in result if hit.included)
    return any(whole or any(domain.included for domain in hit.domains) for hit in included)

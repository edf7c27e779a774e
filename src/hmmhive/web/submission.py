"""Turn a request into jobs, or refuse it before anything is stored or searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal

from hmmhive.database import Database, ProfileDatabase
from hmmhive.engine.queries import Query, parse_queries
from hmmhive.engine.request import Request, program_for
from hmmhive.errors import HmmhiveError, InputError, OptionError
from hmmhive.formats import pasted
from hmmhive.formats.profiles import to_text
from hmmhive.formats.sequences import fasta_record
from hmmhive.notices import Notices
from hmmhive.service import Served
from hmmhive.web.parameters import SearchRequest, options_of, refinement_of
from hmmhive.web.refusal import Refusal, bad_field
from hmmhive.web.schema import Algorithm, InputType
from hmmhive.web.settings import WebSettings
from hmmhive.web.store import Job, query_blob

Entries = list[tuple[Job, dict[str, bytes]]]

_MOST_WARNINGS = 50


@dataclass(frozen=True)
class Submission:
    algo: Algorithm
    input_type: InputType
    text: bytes
    queries: list[Query]
    parameters: dict[str, Any]
    warnings: list[str]

    def jobs(self, served: Served, owner: str, client: str) -> Entries:
        """The top job, then its children."""
        first, several = self.queries[0], len(self.queries) > 1
        top = Job(
            algo=self.algo,
            input_type=self.input_type,
            name=f"{first.name} and {len(self.queries) - 1:,} more" if several else first.name,
            length=sum(query.length for query in self.queries),
            database=served.id,
            checksum=served.database.checksum,
            owner=owner,
            client=client,
            parameters=self.parameters,
            summary={"warnings": self.warnings, "version": served.label},
        )
        if not top.has_children:
            return [(top, {"input": self.text, **query_blob(first)})]
        if self.algo == "jackhmmer":
            first_round = next_round(top, {"iterations": self.parameters["iterations"]})
            return [(top, {"input": self.text, **query_blob(first)}), (first_round, {})]
        kind = self.input_type.removeprefix("multi_")
        return [(top, {"input": self.text})] + [
            (top.child(number=number, input_type=kind, name=q.name, length=q.length), query_blob(q))
            for number, q in enumerate(self.queries, 1)
        ]


def next_round(previous: Job, parameters: dict[str, Any]) -> Job:
    """`parameters` has the number of the last round to run, and any choice of `previous`' hits."""
    return previous.child(
        number=previous.number + 1, previous=previous.parent and previous.id, parameters=parameters
    )


def read_submission(
    asked: Algorithm | Literal["auto"],
    body: SearchRequest,
    database: Database,
    others: Sequence[Database],
    settings: WebSettings,
) -> Submission:
    """A name or accession in place of residues is looked up in `database`, then in `others`."""
    scan = isinstance(database, ProfileDatabase)
    if asked != "auto" and scan != (asked == "hmmscan"):
        held = "profiles" if scan else "sequences"
        raise bad_field("database", f"{asked} cannot search {body.database}, which holds {held}.")
    text, warnings = body.input.encode(errors="replace"), list(body.ignored())
    notices = Notices(warn=warnings.append)
    try:
        lookup = partial(_entry_text, [database, *others])
        as_read = pasted.as_file(body.input, body.format, lookup, notices)
        found = parse_queries(
            as_read,
            notices,
            format=body.format,
            as_sequences=scan or asked == "phmmer",
            max_bytes=settings.max_body_mb * 10**6,
        )
        queries = list(islice(found, settings.max_queries + 1))
    except HmmhiveError as error:
        raise bad_field("format" if isinstance(error, OptionError) else "input", error) from error
    if not queries:
        causes = [w.removesuffix(" The record is skipped.") for w in warnings if notices.skipped]
        raise bad_field("input", " ".join(causes[:3]) or "the input holds no query.")
    if not any(query.length for query in queries):
        message = "there is a header, but no sequence. Put the residues on the lines below it."
        raise bad_field("input", message)
    if empty := [query.name for query in queries if not query.length]:
        more = f" and {len(empty) - 1:,} more have" if empty[1:] else " has"
        warnings.append(f"{empty[0]}{more} no residues, and so no hits.")
    ungapped_alignment = len(queries) > 1 and len({query.length for query in queries}) == 1
    if asked == "hmmsearch" and ungapped_alignment and queries[0].residues and not body.format:
        body = body.model_copy(update={"format": "afa"})
        return read_submission(asked, body, database, others, settings)
    check_limits(queries, settings)
    program = program_for(queries[0], database)
    if asked not in ("auto", "jackhmmer", program):
        what = "sequences" if queries[0].kind == "sequence" else "profiles"
        raise bad_field("input", f"the input holds {what}, which are for {program}, not {asked}.")
    if asked == "jackhmmer" and len(queries) > 1:
        raise bad_field("input", f"an iterative search takes one query, not {len(queries):,}.")
    algo = program if asked == "auto" else asked
    parameters = body.resolved(algo)
    try:
        refinement_of(parameters).check(algo)
        Request(options_of(parameters)).check(queries, database)
    except HmmhiveError as error:
        raise unsearchable(error, database, body.database or "") from error
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"There are {len(warnings) - _MOST_WARNINGS:,} more warnings."]
    return Submission(algo, _input_type(as_read, queries), text, queries, parameters, warnings)


def check_limits(queries: list[Query], settings: WebSettings) -> None:
    if len(queries) > settings.max_queries:
        raise bad_field(
            "input",
            f"there are over {settings.max_queries:,} queries, this server's limit for one job "
            "(--max-queries). Split them, or send them with 'hmmhive search'.",
        )
    for query in queries:
        if query.length > settings.max_query_length:
            raise bad_field(
                "input",
                f"query {query.name} has length {query.length:,}; this server's limit is "
                f"{settings.max_query_length:,} (--max-query-length).",
            )


def unsearchable(error: HmmhiveError, database: Database, database_id: str) -> Refusal:
    """Clients know a database by its id, and need not learn its path."""
    message = str(error).replace(database.name, database_id)
    if isinstance(error, InputError):
        return bad_field("input", message)
    return Refusal(422, "invalid_option", message, ("body",))


def _entry_text(databases: Sequence[Database], name: str) -> bytes | None:
    for database in databases:
        for position in database.positions_of(name)[:1]:
            if isinstance(database, ProfileDatabase):
                return to_text(database[position])
            protein = database[position]
            return fasta_record(protein.name, protein.description, protein.sequence)
    return None


def _input_type(text: bytes, queries: list[Query]) -> InputType:
    several = len(queries) > 1
    if queries[0].kind == "sequence":
        return "multi_sequence" if several else "sequence"
    if text.decode("utf-8-sig", "replace").lstrip().startswith("HMMER"):
        return "multi_hmm" if several else "hmm"
    return "multi_msa" if several else "msa"

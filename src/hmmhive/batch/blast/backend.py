"""Search chunks of queries with BLAST+, and parse its commented table into records."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from hmmhive.batch.blast import programs
from hmmhive.batch.blast.database import BlastDatabase
from hmmhive.batch.blast.options import as_words
from hmmhive.batch.blast.records import NUCLEOTIDES, BlastHit, BlastMatch, BlastRecord
from hmmhive.batch.blast.refine import refine_record
from hmmhive.batch.blast.sequences import Molecule, header
from hmmhive.batch.records import DatabaseSummary
from hmmhive.batch.spec import BatchSpec, Item, Origin
from hmmhive.engine.refinement import Refinement
from hmmhive.errors import OptionError, QueryError
from hmmhive.formats.labels import as_text, split_label

# What the queries and the database of each program are.
MOLECULES: dict[str, tuple[Molecule, Molecule]] = {
    "blastp": ("protein", "protein"),
    "blastn": ("nucleotide", "nucleotide"),
    "blastx": ("nucleotide", "protein"),
    "tblastn": ("protein", "nucleotide"),
    "tblastx": ("nucleotide", "nucleotide"),
}
_TABLE = (
    "7 saccver slen qstart qend sstart send qframe sframe score mismatch gapopen "
    "qseq sseq evalue bitscore pident stitle"
)


class BlastBackend:
    def __init__(self, spec: BatchSpec, database: BlastDatabase) -> None:
        self.database = database
        self._spec, self._refinement = spec, Refinement(**spec.refinement)
        version = programs.run([spec.program, "-version"])[0].split()[1]
        self.origin: Origin = {
            "version": version,
            "database": database.identity,
            "name": database.title,
            "date": database.date,
        }
        self.check()

    def check(self) -> None:
        """Have BLAST check the options and open the database, with a query that is not searched."""
        if self.database.argument:
            letter = b"N" if MOLECULES[self._spec.program][0] == "nucleotide" else b"X"
            try:
                self._run([b">probe\n%b\n" % (letter * 30)], raw=self._spec.raw)
            except QueryError as error:
                raise OptionError(str(error)) from None

    def records(self, items: Sequence[Item]) -> Iterator[BlastRecord]:
        """With -parse_deflines a query has the name that BLAST makes of its own."""
        parsed = "-parse_deflines" in self._spec.options
        distinct = not parsed or len({*map(_name, items)}) == len(items)
        for run in self._runs(items, together=distinct):
            searched = [item for item in run if item.data and self.database.argument]
            names = [_name(item) if parsed else f"q{item.position}".encode() for item in searched]
            fasta = [b">%b\n%b\n" % (n, item.data) for n, item in zip(names, searched, strict=True)]
            tables = self._run(fasta, raw=False)[0].split("\n# Query: ")[1:] if fasta else []
            answered = [table.partition("\n")[0].strip() for table in tables]
            if len(answered) != len(names) or not (parsed or answered == [*map(as_text, names)]):
                raise QueryError(f"{self._spec.program} did not answer every query.")
            answers = dict(
                zip((i.position for i in searched), zip(answered, tables, strict=True), strict=True)
            )
            for item in run:
                name, table = answers.get(item.position, ("", ""))
                record = blast_record(self._spec, self.origin, item, _parse_hits(table, self._spec))
                if parsed and name:
                    record.query_name = name
                yield refine_record(record, self._refinement)

    def reports(self, items: Sequence[Item]) -> Iterator[tuple[str, str]]:
        """What BLAST prints for each query alone. Its usual report is cut from a shared run."""
        flags = self._spec.options
        pairwise = flags.get("-outfmt", "0") == "0" and "-html" not in flags
        for run in self._runs(items, together=pairwise):
            searched = [item for item in run if item.data and self.database.argument]
            fasta = [b">%b\n%b\n" % (header(item.own_label), item.data) for item in searched]
            reports = _split_report(*self._run(fasta, raw=True), len(fasta)) if fasta else []
            by_position = {item.position: r for item, r in zip(searched, reports, strict=True)}
            yield from (by_position.get(item.position, ("", "")) for item in run)

    def _runs(self, items: Sequence[Item], together: bool) -> list[Sequence[Item]]:
        if self.database.fasta:
            with suppress(OSError):
                os.utime(self.database.fasta.parent)  # in use, so not to be deleted
        return [items] if together and not self._spec.searches_singly else [[i] for i in items]

    def _run(self, fasta: list[bytes], raw: bool) -> tuple[str, str]:
        flags = {"-db": self.database.argument, **self._spec.options}
        if not raw:
            flags.pop("-html", None)
            flags["-outfmt"] = _TABLE
        return programs.run([self._spec.program, *as_words(flags)], b"".join(fasta))


def blast_record(spec: BatchSpec, origin: Origin, item: Item, hits: list[BlastHit]) -> BlastRecord:
    name, description = item.key, as_text(split_label(item.own_label)[2])
    database = DatabaseSummary.of(origin)
    program, version, date = spec.program.upper(), origin["version"], origin["date"]
    return BlastRecord(name, description, item.length, program, version, date, database, hits)


def _name(item: Item) -> bytes:
    return split_label(item.own_label)[0]


def _parse_hits(table: str, spec: BatchSpec) -> list[BlastHit]:
    query_framed, subject_framed = (m == "nucleotide" for m in MOLECULES[spec.program])
    matrix = spec.options.get("-matrix", "BLOSUM62").upper()
    hits: list[BlastHit] = []
    subject: tuple[str, ...] = ()
    places: set[tuple[str, ...]] = set()
    for line in table.split("\n")[1:]:
        if not line or line.startswith("# "):
            continue
        name, length, *numbers, query, target, expect, score, identity, title = line.split("\t", 16)
        # The table does not number its subjects. Two with the same header and length are
        # told apart because one subject never has two matches in the same place.
        place = tuple(numbers[:6])
        if subject != (name, length, title) or place in places:
            subject, places = (name, length, title), set()
            first_word, _, rest = title.partition(" ")
            description = "" if title == "N/A" else rest if first_word == name else title
            hits.append(BlastHit(name, description.strip(), int(length), []))
        places.add(place)
        q_from, q_to, s_from, s_to, q_frame, s_frame, raw_score, wrong, opens = map(int, numbers)
        hits[-1].matches.append(
            BlastMatch(
                *(q_from, q_to, s_from, s_to),
                q_frame if query_framed else None,
                s_frame if subject_framed else None,
                *(raw_score, wrong, opens),
                *(query, target, expect, score, identity),
                NUCLEOTIDES if spec.program == "blastn" else matrix,
            )
        )
    return hits


def _split_report(output: str, errors: str, count: int) -> list[tuple[str, str]]:
    if count == 1:
        return [(output, errors)]
    body, mark, ending = output.rpartition("\n  Database: ")
    opening, *sections = re.split(r"(?m)^(?=Query= )", body + "\n")
    if len(sections) != count or not mark:
        raise QueryError("BLAST's report does not have one section for each query.")
    messages = [""] * count
    for line in errors.splitlines(keepends=True):
        about = re.search(r"\bQuery_(\d+)\b", line)
        for number in [int(about[1]) - 1] if about else range(count):
            messages[number] += line.replace(about[0], "Query_1") if about else line
    return [
        (opening + section + mark[1:] + ending, message)
        for section, message in zip(sections, messages, strict=True)
    ]

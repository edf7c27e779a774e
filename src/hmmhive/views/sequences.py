"""The sequences of included hits, as FASTA."""

from collections.abc import Iterator
from typing import BinaryIO, Literal, get_args

from hmmhive.database import Database, SequenceDatabase
from hmmhive.database.access import require_intact
from hmmhive.engine.hits import Hit
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError
from hmmhive.formats.labels import qualified

Region = Literal["whole", "domain", "alignment"]
REGIONS: tuple[Region, ...] = get_args(Region)


def fasta_record(name: str, description: str, residues: str) -> bytes:
    lines = (residues[start : start + 60] for start in range(0, len(residues), 60))
    return "\n".join((f">{name} {description}".rstrip(), *lines, "")).encode()


def hit_sequences(result: Result, database: SequenceDatabase, whole: bool) -> Iterator[bytes]:
    """FASTA records: of each sequence, or of the envelope of each included domain."""
    return HitSequences(database, "whole" if whole else "domain").records(result)


class HitSequences:
    """The proteins of a search: its targets or, in a scan, its queries. None is given twice.

    A `domain` is an included domain's envelope. `database` is None if it is on a server.
    """

    def __init__(self, database: Database | None, region: Region = "whole") -> None:
        if region not in REGIONS:
            raise OptionError(f"the region must be one of {', '.join(REGIONS)}, not {region!r}.")
        self._database, self._region = database, region
        self._given: set[tuple[int, int, int]] = set()

    def check(self, program: str) -> None:
        if program != "hmmscan" and self._database is None and self._region != "alignment":
            raise OptionError(
                "a server sends only the aligned part of a hit. Add --hit-region alignment, "
                "or give the database as a file."
            )

    def records(self, result: Result) -> Iterator[bytes]:
        self.check(result.program)
        query, scan = result.query, result.program == "hmmscan"
        if scan:
            self._given.clear()
        self._require_intact()
        for hit in filter(lambda hit: hit.included, result):
            if scan:
                name = qualified(query.source * query.in_folder, query.name)
                note = query.description if self._region == "whole" else hit.name
            else:
                name = qualified(hit.source * result.sources.several, hit.name)
                note = hit.description
            for start, end, residues in self._pieces(hit, query.sequence if scan else None):
                if (key := (-1 if scan else hit.position, start, end)) not in self._given:
                    self._given.add(key)
                    yield fasta_record(f"{name}/{start}-{end}" if start else name, note, residues)
        self._require_intact()

    def writer(self, file: BinaryIO) -> "HitSequenceWriter":
        return HitSequenceWriter(file, self)

    def _pieces(self, hit: Hit, residues: str | None) -> Iterator[tuple[int, int, str]]:
        if residues is None and isinstance(self._database, SequenceDatabase):
            residues = self._database[hit.position].sequence
        if self._region == "whole":
            yield 0, 0, residues or ""
            return
        for domain in filter(lambda domain: domain.included, hit.all_domains):
            aligned = domain.alignment
            start, end = aligned.sequence_from, aligned.sequence_to
            if self._region == "domain":
                start, end = domain.envelope_from, domain.envelope_to
            if residues is None:
                yield start, end, aligned.sequence_line.replace("-", "").upper()
            else:
                yield start, end, residues[start - 1 : end]

    def _require_intact(self) -> None:
        if self._database is not None:
            require_intact(self._database)


class HitSequenceWriter:
    def __init__(self, file: BinaryIO, sequences: HitSequences) -> None:
        self._file, self._sequences = file, sequences

    def write(self, result: Result) -> None:
        self._file.writelines(self._sequences.records(result))

    def finish(self) -> None:
        pass

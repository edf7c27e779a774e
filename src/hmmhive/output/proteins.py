"""The proteins of included hits, as FASTA. native/output/proteins.h says which."""

from typing import BinaryIO, Literal

from hmmhive.database import Database, SequenceDatabase, access
from hmmhive.errors import OptionError
from hmmhive.native import core
from hmmhive.output import TextWriter

Region = Literal["whole", "domain", "alignment"]


def check_server(region: Region, program: str) -> None:
    """For a database that is on a server."""
    if program != "hmmscan" and region != "alignment":
        raise OptionError(
            "a server sends only the aligned part of a hit. Add --hit-region alignment, "
            "or give the database as a file."
        )


class ProteinWriter(TextWriter):
    """`database` is None if it is on a server."""

    def __init__(
        self,
        file: BinaryIO,
        database: Database | None,
        region: Region,
        pool: core.Pool | None = None,
    ) -> None:
        self._database = database if isinstance(database, SequenceDatabase) else None
        segments = [] if self._database is None else list(access.segments(self._database))
        super().__init__(core.Format.proteins(region, segments), file, None, pool)

    def write_findings(self, findings: core.Findings) -> None:
        super().write_findings(findings)
        if self._database is not None:
            access.require_intact(self._database)

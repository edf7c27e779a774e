"""A table of counts, with a row for each genome and a column for each family."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from hmmhive.engine.records import HIT
from hmmhive.engine.results import Result
from hmmhive.formats.labels import as_text, qualified
from hmmhive.output import Layout, paths
from hmmhive.output.tables import text_cell


class MatrixWriter:
    """A cell counts the proteins of that file that the family hits.

    The families are the queries. In a scan, and where a folder of proteins searches one file,
    they are the targets with a hit, in the database's order.
    """

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file, self._separator = file, "," if paths.format_of(layout.path) == "csv" else "\t"
        self._families: dict[int, str] = {}  # by position, so equal names stay apart
        self._counts: dict[str, Counter[int]] = defaultdict(Counter)
        self._order: dict[str, int] = {}
        self._listed: object = None

    def write(self, result: Result) -> None:
        query, records, sources = result.query, result._records, result.sources
        hits = ((start, HIT.read(records, start)) for start in result._starts)
        if result.program == "hmmscan" or (query.in_folder and not sources.several):
            self._order.setdefault(query.source, len(self._order))
            for start, hit in hits:
                if hit.seqidx not in self._families:
                    self._families[hit.seqidx] = as_text(HIT.strings(records, start, hit)["name"])
                self._counts[query.source][hit.seqidx] += 1
            return
        if sources.names is not self._listed:
            self._order |= zip(sources.names, sources.starts, strict=True)
            self._listed = sources.names
        family = len(self._families)
        self._families[family] = qualified(query.source * query.in_folder, query.name)
        for _, hit in hits:
            self._counts[sources.of(hit.seqidx)][family] += 1

    def finish(self) -> None:
        families = sorted(self._families)
        self._line("source", (self._cell(self._families[family]) for family in families))
        for source in sorted({*self._counts, *self._order}, key=lambda s: self._order.get(s, -1)):
            counts = self._counts[source]
            self._line(self._cell(source), (str(counts.get(family, 0)) for family in families))

    def _line(self, first: str, rest: Iterator[str]) -> None:
        self._file.write((self._separator.join([first, *rest]) + "\n").encode())

    def _cell(self, text: str) -> str:
        return text_cell(text, self._separator)

"""Write a store's results in input order: as tables, as the programs' own formats, or as JSON."""

import base64
import dataclasses
import json
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, nullcontext
from typing import Any, BinaryIO

from hmmhive.batch.blast import output as blast
from hmmhive.batch.blast.records import BlastHit, BlastMatch, BlastRecord
from hmmhive.batch.blast.refine import refine_record
from hmmhive.batch.hmmer.backend import invocation, open_again
from hmmhive.batch.hmmer.records import HmmerHit, HmmerMatch
from hmmhive.batch.results import StoredResults
from hmmhive.batch.spec import BLAST_PROGRAMS, HMMER_PROGRAMS
from hmmhive.batch.store import Store
from hmmhive.batch.values import RECORD
from hmmhive.engine.compare import Engine
from hmmhive.engine.refine import refine
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError, StoreError
from hmmhive.output import Layout, gff3, tables
from hmmhive.output.formats import (
    FILE_FORMATS,
    HMMER_FORMATS,
    ROW_FORMATS,
    check_format,
    check_program,
)
from hmmhive.output.writers import make_writer, row_writer, text_of

_ANY_VALUE = (*ROW_FORMATS, "jsonl")
_FORMATS_OF = {
    "HMMER's results": FILE_FORMATS,
    "BLAST's results": (*_ANY_VALUE, "gff3", "blast6"),
    "values other than records": _ANY_VALUE,
}
_HMMER, _BLAST, _VALUES = _FORMATS_OF

_VALUE_COLUMNS = dict.fromkeys(("query", "value"), (str, tables.text_cell))
_HIT_NAMES = ("subject_name", "subject_length", "total_score", "total_expect", "matches")
_MATCH_NAMES = (
    "expect", "score", "frame1", "frame2", "query_start", "query_end", "query_sequence",
    "subject_start", "subject_end", "subject_sequence", "alignment",
)  # fmt: skip


class Export:
    """Making one checks the request, so that a refusal comes before the output is opened.

    `capped` counts the results written that --max-hits had cut.
    """

    def __init__(
        self,
        store: Store,
        format: str | None,
        refinement: Refinement,
        trust: bool,
        warn: Callable[[str], None] = lambda _: None,
        database: str | None = None,
        columns: str | None = None,
    ) -> None:
        """No format means the text that `dump-raw-output` prints.

        Only reciprocal hits read the database. `database` says where it is, if it has moved.
        """
        if (spec := store.spec) is None:
            raise StoreError(f"{store.name}: holds no job yet.")
        self.capped, self.counts = 0, store.counts
        self._spec, self._format, self._refinement = spec, format, refinement
        self._results = StoredResults(store, trust)
        other = "SELECT 1 FROM results WHERE substr(value, 1, 1) != ? LIMIT 1"
        if (spec.filter or spec.raw) and store.select(other, RECORD):
            self._content = _VALUES
        elif spec.program in HMMER_PROGRAMS:
            self._content = _HMMER
        else:
            self._content = _BLAST if spec.program in BLAST_PROGRAMS else _VALUES
        if format not in (None, *_FORMATS_OF[self._content]):
            raise OptionError(
                f"{store.name} holds {self._content}, which cannot be written as {format}. "
                f"Choose from {', '.join(_FORMATS_OF[self._content])}."
            )
        if refinement and self._content == _VALUES:
            raise OptionError(f"{store.name} holds {_VALUES}, so there are no hits to filter.")
        refinement.check(spec.program)
        check_format(format or "hmmer", columns is not None)
        check_program(format or "hmmer", spec.program)
        if self._content == _HMMER:
            self._columns = tables.chosen_columns(columns)
        else:
            known = tuple(blast.COLUMNS if self._content == _BLAST else _VALUE_COLUMNS)
            self._columns = tables.chosen_columns(columns, known, known)
        self._warn, self._database = warn, None
        if refinement.reciprocal or spec.refinement.get("reciprocal"):
            self._database = open_again(spec, store.origin or {}, database)

    def write(self, file: BinaryIO, command_line: str = "", path: str = "") -> None:
        if self._content == _HMMER:
            format, how = self._format or "hmmer", invocation(self._spec, "-", command_line)
            positions = deque[int]()
            numbers = iter(positions.popleft, None)
            writer = make_writer(format, file, Layout(how, self._columns, numbers, path=path))
            for result in self._refined(positions):
                writer.write(result)
            if self.counts.done == self.counts.queries or format not in HMMER_FORMATS:
                writer.finish()
        elif self._content == _BLAST:
            self._write_blast(file)
        else:
            self._write_values(file)

    def _refined(self, positions: deque[int]) -> Iterator[Result]:
        """The position of each goes into `positions` first, for a writer that shows it."""

        def stored() -> Iterator[Result]:
            for position, _, record in self._results._entries():
                positions.append(position)
                yield record

        results, earlier = stored(), Refinement(**self._spec.refinement)
        with nullcontext() if self._database is None else closing(Engine(None, None)) as engine:
            if earlier.spans_queries(self._spec.program):  # so no worker could apply it
                results = refine(results, earlier, self._database, engine)
            results = refine(results, self._refinement, self._database, engine, self._warn)
            yield from map(self._counted, results)

    def _write_blast(self, file: BinaryIO) -> None:
        records = (
            (position, self._counted(refine_record(record, self._refinement)))
            for position, _, record in self._results._entries()
        )
        if self._format in ROW_FORMATS:
            rows = (row for position, record in records for row in blast.rows(record, position))
            return self._write_rows(file, blast.COLUMNS, rows)
        if self._format == "gff3":
            file.write(gff3.HEADER)
        for position, record in records:
            match self._format:
                case "gff3":
                    file.writelines(blast.features(record, position))
                case "blast6":
                    file.writelines(blast.tabular(record))
                case "jsonl":
                    file.write(_line(_json(blast.as_json(record))))
                case _:
                    file.write(blast.report(record))

    def _write_values(self, file: BinaryIO) -> None:
        values = self._results.items()
        if self._format in ROW_FORMATS:
            rows = ({"query": key, "value": _json(_plain(value))} for key, value in values)
            return self._write_rows(file, _VALUE_COLUMNS, rows)
        for key, value in values:
            if self._format == "jsonl":
                file.write(_line(_json({"query": key, "value": _plain(value)})))
            elif self._spec.raw and not self._spec.filter and isinstance(value, tuple):
                file.write(value[0].encode())
            else:
                file.write(_line(tables.one_line(key) + "\t" + _json(_plain(value))))

    def _counted(self, record: Any) -> Any:
        self.capped += record.capped
        return record

    def _write_rows(
        self, file: BinaryIO, known: tables.Columns, rows: Iterable[Mapping[str, Any]]
    ) -> None:
        writer = row_writer(self._format or "tsv", file, {n: known[n] for n in self._columns})
        writer.write_rows(rows)
        writer.finish()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _line(text: str) -> bytes:
    return text.encode() + b"\n"


def _plain(value: Any) -> Any:
    """What JSON can hold of a filter's value. Bytes become base64, and unknown objects text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, BlastRecord):
        return blast.as_json(value)
    if isinstance(value, Result):
        return json.loads(text_of([value], "jsonl"))
    if isinstance(value, BlastHit | HmmerHit | BlastMatch | HmmerMatch):
        names = _HIT_NAMES if isinstance(value, BlastHit | HmmerHit) else _MATCH_NAMES
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {k if isinstance(k, str) else _json(_plain(k)): _plain(v) for k, v in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=_json)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if dataclasses.is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return repr(value)

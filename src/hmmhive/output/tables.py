"""Results as TSV, JSON Lines and a table for the terminal, and the choice of a format."""

import json
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from hmmhive.engine.hits import Domain, Hit
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError
from hmmhive.output import Writer
from hmmhive.output.gff3 import Gff3Writer

MEDIA_TYPES = {
    "table": "text/plain; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "gff3": "text/plain; charset=utf-8",
}
FORMATS = tuple(MEDIA_TYPES)

_BITS, _EVALUE, _PLAIN = "{:.1f}".format, "{:.2g}".format, str
_FRACTION, _FLAG = "{:.3f}".format, "{:d}".format
_CONTROLS_TO_SPACES = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029], " ")


def one_line(text: str) -> str:
    """Without tabs, line breaks or terminal escapes."""
    return text.translate(_CONTROLS_TO_SPACES)


def text_cell(text: str) -> str:
    """A cell that readers of TSV take as it stands, and spreadsheets as text."""
    text = one_line(text)
    if text.startswith(("=", "+", "-", "@")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


# Column, and how TSV prints it.
COLUMNS: dict[str, Callable[[Any], str]] = {
    "query": text_cell,
    "target": text_cell,
    "target_accession": text_cell,
    "target_position": _PLAIN,
    "evalue": _EVALUE,
    "score": _BITS,
    "bias": _BITS,
    "included": _FLAG,
    "domain": _PLAIN,
    "domains": _PLAIN,
    "c_evalue": _EVALUE,
    "i_evalue": _EVALUE,
    "domain_score": _BITS,
    "domain_bias": _BITS,
    "profile_from": _PLAIN,
    "profile_to": _PLAIN,
    "profile_length": _PLAIN,
    "sequence_from": _PLAIN,
    "sequence_to": _PLAIN,
    "sequence_length": _PLAIN,
    "envelope_from": _PLAIN,
    "envelope_to": _PLAIN,
    "accuracy": "{:.2f}".format,
    "profile_coverage": _FRACTION,
    "sequence_coverage": _FRACTION,
    "identity": _FRACTION,
    "query_position": _PLAIN,
    "capped": _FLAG,
    "description": text_cell,
}
_TYPE_SHOWN_BY: dict[object, type] = {text_cell: str, _PLAIN: int, _FLAG: bool}
COLUMN_TYPES = {name: _TYPE_SHOWN_BY.get(show, float) for name, show in COLUMNS.items()}


def make_writer(format: str, file: BinaryIO, width: int = 120) -> Writer:
    """A writer of one of `FORMATS`. Only the terminal's table has a width."""
    match format:
        case "table":
            return TerminalWriter(file, width)
        case "tsv":
            return TsvWriter(file)
        case "jsonl":
            return JsonLinesWriter(file)
        case "gff3":
            return Gff3Writer(file)
        case "parquet":
            from hmmhive.output.parquet import ParquetWriter

            return ParquetWriter(file)
    raise OptionError(f"{format!r} is not a format. The formats are {', '.join(FORMATS)}.")


def rows(result: Result, query_position: int = 1) -> Iterator[dict[str, Any]]:
    """One row for each reported domain. A hit without one gets a row without those columns."""
    query = result.query.name
    for hit in result:
        domains = hit.domains
        common = {
            "query": query,
            "target": hit.name,
            "target_accession": hit.accession,
            "target_position": hit.position + 1,
            "evalue": hit.evalue,
            "score": hit.score,
            "bias": hit.bias,
            "included": hit.included,
            "domains": len(domains),
            "query_position": query_position,
            "capped": result.capped,
            "description": hit.description,
        }
        if not domains:
            yield common
        for number, domain in enumerate(domains, 1):
            yield {
                **common,
                **vars(domain.alignment),
                **_fractions(domain),
                "domain": number,
                "c_evalue": domain.c_evalue,
                "i_evalue": domain.i_evalue,
                "domain_score": domain.score,
                "domain_bias": domain.bias,
                "envelope_from": domain.envelope_from,
                "envelope_to": domain.envelope_to,
                "accuracy": domain.accuracy,
            }


def result_as_json(result: Result) -> dict[str, Any]:
    query = result.query
    return {
        "query": query.name,
        "accession": query.accession,
        "description": query.description,
        "length": query.length,
        "program": result.program,
        "capped": result.capped,
        "statistics": vars(result.statistics),
        "hits": [_hit_as_json(hit) for hit in result],
    }


def _hit_as_json(hit: Hit) -> dict[str, Any]:
    return {
        "name": hit.name,
        "accession": hit.accession,
        "description": hit.description,
        "position": hit.position + 1,
        "evalue": hit.evalue,
        "score": hit.score,
        "bias": hit.bias,
        "included": hit.included,
        "domains": [_domain_as_json(domain) for domain in hit.domains],
    }


def _domain_as_json(domain: Domain) -> dict[str, Any]:
    return {**vars(domain), **_fractions(domain), "alignment": vars(domain.alignment)}


def _fractions(domain: Domain) -> dict[str, float]:
    names = ("profile_coverage", "sequence_coverage", "identity")
    return {name: getattr(domain.alignment, name) for name in names}


class TsvWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._queries = file, 0
        file.write("\t".join(COLUMNS).encode() + b"\n")

    def write(self, result: Result) -> None:
        self._queries += 1
        for row in rows(result, self._queries):
            cells = [show(row[name]) if name in row else "" for name, show in COLUMNS.items()]
            self._file.write("\t".join(cells).encode() + b"\n")

    def finish(self) -> None:
        pass


class JsonLinesWriter:
    """One line for each query, with or without hits."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, result: Result) -> None:
        self._file.write(json.dumps(result_as_json(result), ensure_ascii=False).encode() + b"\n")

    def finish(self) -> None:
        pass


class TerminalWriter:
    """One row for each hit, cut to `width` columns."""

    def __init__(self, file: BinaryIO, width: int) -> None:
        self._file, self._width = file, width

    def write(self, result: Result) -> None:
        hits, query = list(result), result.query
        unit = "nodes" if query.kind == "profile" else "residues"
        count = {0: "no hits", 1: "1 hit"}.get(len(hits), f"{len(hits):,} hits")
        lines = [f"{query.name} ({query.length:,} {unit}): {count}{', capped' * result.capped}"]
        if hits:
            name_width = max(6, *(len(hit.name) for hit in hits))
            row = f"  {{:<{name_width}}} {{:>9}} {{:>7}} {{:>6}} {{:>7}}  ".format
            lines.append(row("target", "E-value", "score", "bias", "domains") + "description")
            above_threshold = True
            for hit in hits:
                if above_threshold and not hit.included:
                    lines.append("  -- inclusion threshold --")
                    above_threshold = False
                numbers = (_EVALUE(hit.evalue), _BITS(hit.score), _BITS(hit.bias), len(hit.domains))
                start = row(hit.name, *numbers)
                lines.append(start + hit.description[: max(0, self._width - len(start))])
        self._file.write(
            ("".join(f"{one_line(line).rstrip()}\n" for line in lines) + "\n").encode()
        )

    def finish(self) -> None:
        pass

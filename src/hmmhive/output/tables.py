"""Results as rows, JSON Lines and a table for the terminal."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

from hmmhive.engine.hits import Domain, Hit
from hmmhive.engine.results import Result

Columns = Mapping[str, tuple[type, Callable[[Any], str]]]  # the type, and how TSV prints it

_BITS, _EVALUE = "{:.1f}".format, "{:.2g}".format
_FRACTIONS = ("profile_coverage", "sequence_coverage", "identity")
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


_TEXT, _WHOLE, _FLAG = (str, text_cell), (int, str), (bool, "{:d}".format)
COLUMNS: Columns = {
    **dict.fromkeys(("query", "target", "target_accession"), _TEXT),
    "target_position": _WHOLE,
    "evalue": (float, _EVALUE),
    **dict.fromkeys(("score", "bias"), (float, _BITS)),
    "included": _FLAG,
    **dict.fromkeys(("domain", "domains"), _WHOLE),
    **dict.fromkeys(("c_evalue", "i_evalue"), (float, _EVALUE)),
    **dict.fromkeys(("domain_score", "domain_bias"), (float, _BITS)),
    **dict.fromkeys(("profile_from", "profile_to", "profile_length"), _WHOLE),
    **dict.fromkeys(("sequence_from", "sequence_to", "sequence_length"), _WHOLE),
    **dict.fromkeys(("envelope_from", "envelope_to"), _WHOLE),
    "accuracy": (float, "{:.2f}".format),
    **dict.fromkeys(_FRACTIONS, (float, "{:.3f}".format)),
    "query_position": _WHOLE,
    "capped": _FLAG,
    "description": _TEXT,
}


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
    return {name: getattr(domain.alignment, name) for name in _FRACTIONS}


class JsonWriter:
    """One line for each query, with or without hits: JSON Lines, or the items of one list."""

    def __init__(self, file: BinaryIO, as_list: bool) -> None:
        self._file, self._as_list, self._separator = file, as_list, b""
        file.write(b"[" * as_list)

    def write(self, result: Result) -> None:
        line = json.dumps(result_as_json(result), ensure_ascii=False).encode()
        self._file.writelines((self._separator, line, b"\n"))
        self._separator = b"," * self._as_list

    def finish(self) -> None:
        self._file.write(b"]\n" * self._as_list)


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

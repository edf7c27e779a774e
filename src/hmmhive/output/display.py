"""The start of some results, for `print` and for a notebook."""

from collections.abc import Sequence
from html import escape

from hmmhive.engine.hits import Hit
from hmmhive.engine.results import Result
from hmmhive.formats.labels import qualified
from hmmhive.output.tables import one_line

SHOWN_QUERIES, SHOWN_HITS, SHOWN_DOMAINS = 10, 10, 3

_HEADINGS = ("target", "E-value", "score", "bias", "included", "domains", "description")
_NUMBERS = range(1, 4)  # the columns that keep to the right
_WIDTH = 120


def as_text(results: Sequence[Result]) -> str:
    shown, rest = _shown(results)
    paragraphs = []
    for result in shown:
        rows = _rows(result)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [_title(result)]
        for row in rows:
            cells = (
                cell.rjust(widths[i]) if i in _NUMBERS else cell.ljust(widths[i])
                for i, cell in enumerate(row)
            )
            lines.append(("  " + "  ".join(cells))[: max(_WIDTH, sum(widths[:-1]) + 14)].rstrip())
        paragraphs.append("\n".join(lines))
    return "\n\n".join(filter(None, [*paragraphs, rest]))


def as_html(results: Sequence[Result]) -> str:
    def line(tag: str, row: Sequence[str]) -> str:
        sides = ("right" if i in _NUMBERS else "left" for i in range(len(row)))
        cells = (
            f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    shown, rest = _shown(results)
    parts = []
    for result in shown:
        parts.append(f"<p><b>{escape(_title(result))}</b></p>")
        if rows := _rows(result):
            head, body = line("th", rows[0]), "".join(line("td", row) for row in rows[1:])
            parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
    if rest:
        parts.append(f"<p>{escape(rest)}</p>")
    # These classes stop a notebook from reading dollar signs in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _shown(results: Sequence[Result]) -> tuple[Sequence[Result], str]:
    """The results to show, and a line that sums them all up."""
    if len(results) == 1:
        return results, ""
    failed = [result for result in results if result.error]
    found = [result for result in results if not result.error and len(result)]
    shown = [*failed, *found][:SHOWN_QUERIES]
    summary = (
        f"{_count(len(results), 'query', 'queries')}: {len(found):,} with hits, "
        f"{_count(sum(map(len, found)), 'hit', 'hits')} in all"
    )
    summary += f", {len(failed):,} failed" if failed else ""
    hidden = len(failed) + len(found) - len(shown)
    return shown, summary + (f"; {hidden:,} of those queries not shown" if hidden else "")


def _title(result: Result) -> str:
    if result.error:
        return one_line(result.error)
    query = result.query
    unit = "nodes" if query.kind == "profile" else "residues"
    name = qualified(query.source * query.in_folder, query.name)
    title = f"{name} ({query.length:,} {unit}): {_count(len(result), 'hit', 'hits')}"
    title += ", capped" if result.capped else ""
    return one_line(title + (f", the first {SHOWN_HITS} shown" if len(result) > SHOWN_HITS else ""))


def _rows(result: Result) -> list[Sequence[str]]:
    """With the headings first; none without hits."""
    hits = [] if result.error else result[:SHOWN_HITS]
    several = result.sources.several and result.program != "hmmscan"
    return [_HEADINGS, *(_cells(hit, several) for hit in hits)] if hits else []


def _cells(hit: Hit, with_source: bool) -> Sequence[str]:
    places = [f"{d.alignment.sequence_from}-{d.alignment.sequence_to}" for d in hit.domains]
    if len(places) > SHOWN_DOMAINS:
        places[SHOWN_DOMAINS:] = [f"{len(places) - SHOWN_DOMAINS:,} more"]
    numbers = (f"{hit.evalue:.2g}", f"{hit.score:.1f}", f"{hit.bias:.1f}")
    included = "yes" if hit.included else "no"
    name = qualified(hit.source * with_source, hit.name)
    return (one_line(name), *numbers, included, ", ".join(places), one_line(hit.description))


def _count(number: int, one: str, several: str) -> str:
    return f"{number:,} {one if number == 1 else several}"

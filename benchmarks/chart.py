"""A bar chart of speed ratios, as SVG."""

import math
from collections.abc import Sequence
from html import escape

from common import Ratio

_WIDTH, _LABELS, _MARGIN, _TOP, _ROW = 860, 400, 60, 58, 28


def bar_chart(rows: Sequence[Ratio], title: str) -> str:
    most = math.ceil(max(row.value for row in rows))
    bottom = _TOP + _ROW * len(rows)

    def x(ratio: float) -> float:
        return round(_LABELS + ratio / most * (_WIDTH - _LABELS - _MARGIN), 1)

    def text(left: float, baseline: float, words: str, style: str = "") -> str:
        return f'<text x="{left}" y="{baseline}" {style}>{escape(words)}</text>'

    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 28, title, 'font-size="15" font-weight="bold"'),
    ]
    for tick in range(1, most + 1, math.ceil(most / 12)):
        colour = "#444" if tick == 1 else "#ddd"
        shapes.append(f'<path d="M{x(tick)} {_TOP - 8}V{bottom + 4}" stroke="{colour}"/>')
        shapes.append(text(x(tick), bottom + 20, f"{tick}x", 'text-anchor="middle" fill="#555"'))
    for number, row in enumerate(rows):
        top, length = _TOP + _ROW * number, round(x(row.value) - _LABELS, 1)
        shapes += [
            text(_LABELS - 10, top + 14, f"{row.work}, against {row.peer}", 'text-anchor="end"'),
            f'<rect x="{_LABELS}" y="{top}" width="{length}" height="19" fill="#d9930d"/>',
            text(x(row.value) + 6, top + 14, f"{row.value:.1f}x", 'font-weight="bold"'),
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{bottom + 34}" '
        f'font-family="sans-serif" font-size="12" role="img"><title>{escape(title)}</title>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )

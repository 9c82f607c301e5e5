"""The ratios that have targets, as an SVG bar chart on a logarithmic scale."""

import math
from collections.abc import Iterable
from html import escape

from .rows import Row, in_order, in_words

WIDTH, TOP, STEP = 1000, 88, 20
WORK_X, PEER_X, PLOT_LEFT, PLOT_RIGHT, VALUE_X = 16, 290, 480, 880, 984
MET, MISSED, INK, FAINT, GRID = "#2f7ab9", "#d9730d", "#1f2328", "#59636e", "#d8dee4"


def text(x: float, y: float, words: str, anchor: str = "start", fill: str = INK, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}"{more}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{fill}"/>'


def draw(rows: Iterable[Row]) -> str:
    """A bar stands for one target, against the fastest contender that the target covers."""
    bars = [(row, target, who) for row in in_order(rows) for target, who in row.contests() if who is not None]
    powers = [-math.log2(ratio) for row, target, who in bars for ratio in (row.ratio(who), target.limit)]
    low, high = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))
    bottom = TOP + STEP * len(bars)

    def place(ratio: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (-math.log2(ratio) - low) / (high - low)

    parts = [
        box(0, 0, WIDTH, bottom + 12, "white"),
        text(WORK_X, 28, "reflir's speed against its peers", more=' font-size="18" font-weight="bold"'),
        *(box(x, 17, 18, 12, fill) for x, fill in ((600, MET), (720, MISSED))),
        box(870, 14, 2, 18, INK),
        *(text(x, 28, words) for x, words in ((624, "target met"), (744, "target missed"), (880, "target"))),
        *(text(x, TOP - 8, words, fill=FAINT) for x, words in ((WORK_X, "Work"), (PEER_X, "Against"))),
        text(place(1) - 8, TOP - 28, "← slower", "end", FAINT),
        text(place(1) + 8, TOP - 28, "faster →", fill=FAINT),
        *(box(0, TOP + STEP * i, WIDTH, STEP, "#f6f8fa") for i in range(0, len(bars), 2)),
    ]
    for power in range(low, high + 1):
        x = place(2.0**-power)
        parts.append(box(x - 0.5, TOP, 1, bottom - TOP, GRID if power else FAINT))
        parts.append(text(x, TOP - 8, f"{2 ** abs(power)}x", "middle", FAINT))
    for i, (row, target, who) in enumerate(bars):
        y, ratio = TOP + STEP * i, row.ratio(who)
        left, right = sorted((place(1), place(ratio)))
        parts += [
            text(WORK_X, y + 14, row.title if i == 0 or bars[i - 1][0] is not row else ""),
            text(PEER_X, y + 14, who, fill=FAINT),
            box(left, y + 4, max(right - left, 1.5), STEP - 8, MET if ratio <= target.limit else MISSED),
            box(place(target.limit) - 1, y + 1, 2, STEP - 2, INK),
            text(VALUE_X, y + 14, in_words(ratio), "end", INK if ratio <= target.limit else MISSED),
        ]
    size = f'width="{WIDTH}" height="{bottom + 12}" viewBox="0 0 {WIDTH} {bottom + 12}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Helvetica, Arial, sans-serif" font-size="13">'
    return "\n".join([head, *parts, "</svg>\n"])

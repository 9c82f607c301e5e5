"""The main ratios of a run, as an SVG bar chart on a logarithmic scale."""

import math
from collections.abc import Iterable
from html import escape

from .rows import Row, in_order, in_words

TOP, STEP, MARGIN = 88, 20, 16
LEAST_PLOT_WIDTH = 400
FASTER, SLOWER, INK, FAINT, GRID = "#2f7ab9", "#d9730d", "#1f2328", "#59636e", "#d8dee4"


def text(x: float, y: float, words: str, anchor: str = "start", fill: str = INK, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}"{more}>{escape(words)}</text>'


def width_of(labels: Iterable[str]) -> int:
    """Return the width of a column. The viewer chooses the font, so this errs on the wide side of Helvetica at 13."""

    def advance(letter: str) -> float:
        return 4.2 if letter in " ',.:()-fijlrt" else 11.5 if letter in "mw" or letter.isupper() else 7.5

    return math.ceil(max((sum(map(advance, label)) for label in labels), default=0)) + MARGIN


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{fill}"/>'


def draw(rows: Iterable[Row]) -> str:
    """A row has a bar for each of its targets, against the fastest contender that the target covers."""
    bars = [(row, who) for row in in_order(rows) for _, who in row.contests() if who is not None]
    powers = [-math.log2(row.ratio(who)) for row, who in bars]
    low, high = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))
    bottom = TOP + STEP * len(bars)
    ticks = {power: f"{2 ** abs(power)}x" for power in range(low, high + 1)}
    peer_x = MARGIN + width_of(["Work", *(row.title for row, _ in bars)])
    plot_left = peer_x + width_of(["Against", *(who for _, who in bars)]) + MARGIN
    plot_right = plot_left + max(LEAST_PLOT_WIDTH, (width_of(ticks.values()) - MARGIN // 2) * (high - low))
    width = plot_right + width_of(in_words(row.ratio(who)) for row, who in bars) + MARGIN

    def place(ratio: float) -> float:
        return plot_left + (plot_right - plot_left) * (-math.log2(ratio) - low) / (high - low)

    parts = [
        box(0, 0, width, bottom + 12, "white"),
        text(MARGIN, 28, "reflir's speed against its peers", more=' font-size="18" font-weight="bold"'),
        *(text(x, TOP - 8, words, fill=FAINT) for x, words in ((MARGIN, "Work"), (peer_x, "Against"))),
        text(place(1) - 8, TOP - 28, "← slower", "end", FAINT),
        text(place(1) + 8, TOP - 28, "faster →", fill=FAINT),
        *(box(0, TOP + STEP * i, width, STEP, "#f6f8fa") for i in range(0, len(bars), 2)),
    ]
    for power, tick in ticks.items():
        x = place(2.0**-power)
        parts.append(box(x - 0.5, TOP, 1, bottom - TOP, GRID if power else FAINT))
        parts.append(text(x, TOP - 8, tick, "middle", FAINT))
    for i, (row, who) in enumerate(bars):
        y, ratio = TOP + STEP * i, row.ratio(who)
        left, right = sorted((place(1), place(ratio)))
        parts += [
            text(MARGIN, y + 14, row.title if i == 0 or bars[i - 1][0] is not row else ""),
            text(peer_x, y + 14, who, fill=FAINT),
            box(left, y + 4, max(right - left, 1.5), STEP - 8, FASTER if ratio <= 1 else SLOWER),
            text(width - MARGIN, y + 14, in_words(ratio), "end"),
        ]
    size = f'width="{width}" height="{bottom + 12}" viewBox="0 0 {width} {bottom + 12}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Helvetica, Arial, sans-serif" font-size="13">'
    return "\n".join([head, *parts, "</svg>\n"])

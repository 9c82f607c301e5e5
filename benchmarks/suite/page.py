"""Putting the figures of a run into the manual's page, which shows no targets or verdicts."""

import itertools
import re
from collections.abc import Sequence

Cells = Sequence[str]
Key = tuple[str, ...]
TABLE = re.compile(r"(?:^\|.*\n?)+", re.MULTILINE)
VERDICT = re.compile(r"\b(met|MISSED|peers? absent)$")


def cells_of(table: str) -> list[Cells]:
    """Return the header and then the rows."""
    lines = table.splitlines()
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in (lines[0], *lines[2:])]


def without_verdicts(table: list[Cells]) -> list[Cells]:
    columns = zip(*table, strict=True)
    kept = [
        column for column in columns if column[0] not in ("Target", "Verdict") and not any(map(VERDICT.search, column))
    ]
    return list(zip(*kept, strict=True))


def key_of(header: Cells, row: Cells) -> Key:
    """A row is known by its table's header, and by its cells before the first figure, without any counts in them."""
    names = [row[0], *itertools.takewhile(lambda cell: not cell[:1].isdigit(), row[1:])]
    return (*header, *(re.sub(r"\(.*\d.*\)", "", name) for name in names))


def updated(page: str, report: str) -> tuple[str, list[str]]:
    """Return the page with each row that the report has too replaced, and the report's rows that the page lacks."""
    fresh: dict[Key, Cells] = {}
    for text in TABLE.findall(report):
        header, *rows = without_verdicts(cells_of(text))
        fresh.update((key_of(header, row), row) for row in rows)

    def update(match: re.Match[str]) -> str:
        header, *rows = cells_of(match[0])
        lines = (f"| {' | '.join(fresh.pop(key_of(header, row), row))} |\n" for row in rows)
        return "".join([*match[0].splitlines(keepends=True)[:2], *lines])

    return TABLE.sub(update, page), [f"| {' | '.join(row)} |" for row in fresh.values()]

"""Split the lines of a seed list into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

MOST_LINES_IN_A_ROW = 200
_BLANKS = " \t\u00a0\u3000\u200b\ufeff\x1a\x0c"
# A password may hold the separator, and must not spill into the next cell. `example.org:81,ann@…` has none.
_PASSWORD = re.compile(r'://(?!(?:localhost|[\w-]++\.[\w.-]++):\d++[,;|])[\w.%+~-]++:[^/\s@"]*+@')
# A column of row numbers, or a formula's error, is no comment.
_CELL_WITH_HASH = re.compile(r"#(?:\d*|N/A|[A-Z/0]{3,5}[!?])")


def list_rows(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    for number, line in enumerate(lines, 1):
        if (text := line.strip(_BLANKS)) and text[0] != "#":
            yield number, text


def table_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are neither blank nor comments. A stray quote spoils its own line only."""
    numbered: Iterator[tuple[int, str]] = enumerate(lines, 1)
    while entry := next(numbered, None):
        number, line = entry
        if "@" in line:
            line = _PASSWORD.sub(lambda login: login[0].replace(separator, f"%{ord(separator):02X}"), line)
        cells = line.split(separator)
        if _is_comment(cells):
            continue
        if '"' in line:
            numbered, ahead = tee(numbered)
            cells, more_lines = _quoted_row(line, (text for _, text in ahead), separator)
            for _ in range(more_lines):
                next(numbered)
            del ahead  # or it would hold every later line
        cells = [cell.strip(_BLANKS) for cell in cells]
        if any(cells) and not _is_comment(cells):
            yield number, cells


def _is_comment(cells: list[str]) -> bool:
    first = cells[0].strip(_BLANKS)
    return first.startswith("#") and not (any(cells[1:]) and _CELL_WITH_HASH.fullmatch(first))


def _quoted_row(line: str, later: Iterator[str], separator: str) -> tuple[list[str], int]:
    """Its cells, and how many of the later lines belong to it."""
    lines = (f"{each}\n" for each in chain([line], islice(later, MOST_LINES_IN_A_ROW - 1)))
    for source, strict in [(lines, True), (iter([line]), False)]:
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            return next(reader), reader.line_num - 1
        except csv.Error:
            continue
    return line.split(separator), 0

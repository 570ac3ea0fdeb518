"""Read a file of seeds: a plain list, or a table saved from a spreadsheet."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from crawler.errors import UsageError
from crawler.inputs.layout import NO_SEPARATOR, Layout, find_layout
from crawler.inputs.rows import list_rows, table_rows
from crawler.inputs.seeds import HIDDEN, bad_seed, parse_seed, without_logins
from crawler.inputs.text import lines_of, read_text, source_name
from crawler.model import Seed

SAMPLE_LINES = 1000  # the layout is told from these
SAMPLE_WIDTH = 20_000

_MARKUP = re.compile(r"\s*+(?:<(?:\?xml|!doctype|html|urlset|opml)|[\[{]\s*+[{\"])", re.IGNORECASE)
_SECRET_HEADING = re.compile(r"pass(?:word|wd)|secret|token|api[ _-]?key", re.IGNORECASE)


def read_seed_file(path: str | Path, column: str | None = None) -> Iterator[Seed]:
    """One seed for each row, bad rows included. `column` is the name or number of the URL column."""
    source = source_name(path)
    if re.match("https?://", source):
        raise UsageError("--seeds takes a file on this machine. To start from a URL, give it without --seeds.")
    text = read_text(path)
    if _MARKUP.match(text):
        raise UsageError(f"{source} is HTML, XML or JSON. A seed list is plain text with a URL on each line, or CSV.")
    layout = find_layout([line[:SAMPLE_WIDTH] for line in islice(lines_of(text), SAMPLE_LINES)], source, column)
    if layout.separator != NO_SEPARATOR:
        return _table_seeds(text, source, layout)
    rows = list_rows(lines_of(text))
    return (parse_seed(line, source, number) for number, line in rows if number > layout.header_line)


def _table_seeds(text: str, source: str, layout: Layout) -> Iterator[Seed]:
    names = _column_names(layout.header)
    secrets = [column for column, name in enumerate(names) if _SECRET_HEADING.fullmatch(name)]
    for number, cells in table_rows(lines_of(text), layout.separator):
        if number <= layout.header_line or cells == layout.header:  # files that were joined repeat it
            continue
        if layout.header and any(cells[len(names) :]):
            problem = f'has more cells than the header; put quotes around a cell that holds a "{layout.separator}"'
            yield bad_seed("" if secrets else layout.separator.join(cells), source, number, problem)
            continue
        cells += [""] * (max(len(names), layout.column + 1) - len(cells))
        seed = parse_seed(cells[layout.column], source, number)
        if not cells[layout.column]:
            seed = replace(seed, problem=f"is empty, where column {layout.column + 1} should have a URL")
        for column in secrets:
            cells[column] = cells[column] and HIDDEN
        cells[layout.column] = seed.text
        headings = names or _column_names([""] * len(cells))
        pairs = zip(headings, map(without_logins, cells), strict=False)
        yield replace(seed, columns={name: cell for name, cell in pairs if cell or not name.startswith("column ")})


def _column_names(header: list[str]) -> list[str]:
    """Distinct names, so that no cell is lost to a heading that is blank or repeated."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(without_logins(cell).split()) or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)

"""CSV that opens right in a spreadsheet: any script is readable, and no cell is a formula."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from crawler.units import printable

Cell = str | int | None

# Where the list separator is a semicolon, as in Turkey, a spreadsheet also starts a cell at each of those.
_FORMULA = re.compile(r"""^(?=[\s\ufeff]*[-=+@－＝＋＠])|(?<=[;\n])(?="*[-=+@])""")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:[.,]\d+)?", re.ASCII)
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")  # invisible, so better dropped than spelled out


def write_sheet(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> int:
    """Returns the number of rows."""
    if not file.isatty():
        file.write(codecs.BOM_UTF8)  # without it, Excel assumes the system's legacy encoding
    writer = csv.writer(codecs.getwriter("utf-8")(file), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, header))
    count = 0
    for row in rows:
        writer.writerow(map(_inert, row))
        count += 1
    return count


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str) or _NEGATIVE_NUMBER.fullmatch(cell):
        return cell
    if not cell.isprintable():
        cell = "\n".join(map(printable, _DIRECTION_MARKS.sub("", cell).replace("\r\n", "\n").split("\n")))
    return _FORMULA.sub("'", cell)

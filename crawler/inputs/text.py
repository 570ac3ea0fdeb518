"""Read a user's text file."""

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

import webencodings

from crawler.errors import UsageError
from crawler.units import MIB, show_size

STANDARD_INPUT = "-"
SIZE_LIMIT = 500 * 10**6

_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet workbook, a document or a zip file. Save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an Excel workbook or a Word document. Save it as CSV or plain text",
    b"{\\rtf": "a rich text document. Save it as plain text",
    b"%PDF-": "a PDF. Copy its text into a plain text file",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
}


def source_name(path: str | Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_text(path: str | Path, limit: int = SIZE_LIMIT) -> str:
    """UTF-8, or UTF-16 with its byte-order mark. Every line end comes out as a line feed."""
    name = source_name(path)
    try:
        if path != STANDARD_INPUT:
            _check_size(name, os.path.getsize(path), limit)
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as file:
            data = b"".join(_pieces(file, name, limit))
        text: str = webencodings.decode(data, webencodings.UTF8, errors="strict")[0]
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise UsageError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise UsageError(f"{name} is binary, or UTF-16 with no byte-order mark, or UTF-32. Save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _pieces(file: BinaryIO, name: str, limit: int) -> Iterator[bytes]:
    size = 0
    while piece := file.read(MIB):
        for start, kind in _NOT_TEXT.items():
            if not size and piece.startswith(start):
                raise UsageError(f"{name} is {kind}.")
        size += len(piece)
        _check_size(name, size, limit)  # a pipe has no size to ask for beforehand
        yield piece


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise UsageError(f"{name} is larger than the limit of {show_size(limit)}. Is it the right file?")


def lines_of(text: str) -> Iterator[str]:
    """As `text.split("\\n")`, without holding millions of lines at once."""
    start = 0
    while (end := text.find("\n", start + MIB)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")

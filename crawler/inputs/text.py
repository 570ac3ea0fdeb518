"""Read a user's text file."""

import sys
from pathlib import Path

import webencodings

from crawler.errors import UsageError

STANDARD_INPUT = "-"


def source_name(path: str | Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_text(path: str | Path) -> str:
    """UTF-8, or UTF-16 with its byte-order mark."""
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
        text: str = webencodings.decode(data, webencodings.UTF8, errors="strict")[0]
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise UsageError(f"{source_name(path)}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    return text

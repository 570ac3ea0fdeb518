"""The formats in which a job can be written out."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import Struct

from crawler.errors import UsageError
from crawler.settings import suggestion

if TYPE_CHECKING:
    from pathlib import Path

    from crawler.views.snapshot import Snapshot

# Each is `module:function`, imported when needed: function(Snapshot, ExportOptions) -> Exported.
FORMATS = {
    "jsonl": "crawler.views.tables:write_jsonl",
    "csv": "crawler.views.tables:write_csv",
    "seeds": "crawler.views.seed_table:write_seeds",
    "markdown": "crawler.views.markdown:write_markdown",
    "mirror": "crawler.views.mirror:write_mirror",
    "wacz": "crawler.views.wacz:write_wacz",
    "report": "crawler.views.dashboard:write_report",
}
_WITH_TEXT = ("jsonl", "markdown", "wacz")


@dataclass(frozen=True)
class ExportOptions:
    to: "Path | None" = None  # None is the format's usual place
    text: str | None = None  # auto, main, full or a CSS selector


class Exported(Struct, frozen=True):
    format: str
    path: str | None  # None for standard output
    count: int
    unit: str  # what is counted: "file", "row", "capture"
    notes: list[str] = []  # for the user: what the view lacks, and why


def export(job: "Snapshot", format: str, options: ExportOptions) -> Exported:
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}, only {', '.join(FORMATS)}.{suggestion(format, FORMATS)}")
    if options.text is not None:
        from crawler.views.text import checked_choice

        if format not in _WITH_TEXT:
            raise UsageError(f"The {format} format has no use for --text. These have: {', '.join(_WITH_TEXT)}.")
        checked_choice(options.text)
    module, _, function = FORMATS[format].partition(":")
    exported: Exported = getattr(importlib.import_module(module), function)(job, options)
    return exported

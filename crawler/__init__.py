"""A polite, resumable web crawler."""

import importlib
from typing import TYPE_CHECKING, Any

from crawler.errors import CrawlerError, DisallowedError, FetchError, JobError, UsageError
from crawler.version import VERSION as __version__

if TYPE_CHECKING:
    from crawler.api.client import Client as Client
    from crawler.api.crawl import Crawl as Crawl
    from crawler.api.job import Job as Job
    from crawler.export.pages import Page as Page
    from crawler.reports.summary import Summary as Summary
    from crawler.robots import RobotsTxt as RobotsTxt

# Imported on first use, so that a program pays only for the part that it needs.
_HOMES = {
    "Client": "crawler.api.client",
    "Crawl": "crawler.api.crawl",
    "Job": "crawler.api.job",
    "Page": "crawler.export.pages",
    "RobotsTxt": "crawler.robots",
    "Summary": "crawler.reports.summary",
}
__all__ = ["CrawlerError", "DisallowedError", "FetchError", "JobError", "UsageError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crawler' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)

"""One web page about a job: live under `crawler serve`, and as a single file with `export --format report`."""

from crawler.views.dashboard.report import write_report

__all__ = ["write_report"]

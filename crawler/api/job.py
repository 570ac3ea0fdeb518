"""Look at a job, finished or running."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from crawler.settings import checked
from crawler.store.job import JobFolder
from crawler.views.export import Exported, ExportOptions, export
from crawler.views.progress import Progress, progress_of
from crawler.views.snapshot import Snapshot, snapshot_of


class Job:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._folder = JobFolder(path)
        self._folder.require()

    def __repr__(self) -> str:
        return f"Job({str(self.path)!r})"

    def snapshot(self, as_of: float | None = None, **settings: Any) -> AbstractContextManager[Snapshot]:
        return snapshot_of(self._folder, as_of, **checked(settings))

    @property
    def is_running(self) -> bool:
        return self._folder.is_running()

    def progress(self) -> Progress:
        with self.snapshot() as job:
            return progress_of(job)

    def export(
        self,
        format: str,
        to: str | Path | None = None,
        *,
        text: str | None = None,
        as_of: float | None = None,
        **settings: Any,
    ) -> Exported:
        """Write a view. `settings` are `prune`, `include_withheld`, `title` and `operator`."""
        with self.snapshot(as_of, **settings) as job:
            return export(job, format, ExportOptions(Path(to) if to else None, text))

"""Look at a job, finished or running."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawler.settings import checked
from crawler.store.job import JobFolder
from crawler.views.export import Exported, ExportOptions, export
from crawler.views.progress import Progress, progress_of
from crawler.views.snapshot import Snapshot, snapshot_of

if TYPE_CHECKING:
    from crawler.views.pages import Page


class Job:
    def __init__(self, path: str | Path | JobFolder, store: str | None = None) -> None:
        """`store` replaces the PostgreSQL URL that the job has saved, for instance to add the password."""
        self._folder = path if isinstance(path, JobFolder) else JobFolder(path, store)
        self.path = self._folder.path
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

    def pages(self, **settings: Any) -> Iterator["Page"]:
        """The pages and linked documents, in the order found. `settings` are `prune` and `include_withheld`."""
        from crawler.views.pages import pages_of

        with self.snapshot(**settings) as job:
            yield from pages_of(job)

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

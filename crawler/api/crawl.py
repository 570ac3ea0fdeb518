"""Run a crawl from Python."""

import asyncio
import logging
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from crawler.clock import Clock
from crawler.engine import crawl as engine
from crawler.engine.admission import LinkChooser
from crawler.engine.opening import Intent, Request, open_job
from crawler.errors import JobError
from crawler.inputs.plan import layered_values, make_plan
from crawler.store import meta
from crawler.store.job import JobFolder
from crawler.views.export import ExportOptions, export
from crawler.views.snapshot import snapshot_of
from crawler.views.summary import Summary, summary_of

Say = Callable[[str], None]
_log: Say = logging.getLogger("crawler").info


class Crawl:
    """One run on a job. Nothing is fetched until it is awaited.

    Keyword arguments other than those named are settings, as in `delay=2` or `max_time="1h"`.
    """

    def __init__(
        self,
        urls: str | Iterable[str] = (),
        *,
        seeds: str | Path | None = None,
        out: str | Path | None = None,
        view: str | None = None,
        config: str | Path | None = None,
        choose_link: LinkChooser | None = None,
        on_message: Say = _log,
        **settings: Any,
    ) -> None:
        plan = make_plan([urls] if isinstance(urls, str) else urls, seeds, out, config, settings, on_message)
        values = {"requisites": True} | plan.values if view else plan.values
        self._set_up(Request(JobFolder(plan.out), Intent.REPEAT, values, plan.seeds, view), choose_link, on_message)

    @classmethod
    def resume(cls, job: str | Path, **options: Any) -> Self:
        """Go on with the job's current pass, with its saved settings."""
        return cls._of_job(job, Intent.RESUME, **options)

    @classmethod
    def update(cls, job: str | Path, **options: Any) -> Self:
        """Check all of the job's URLs again, then refresh its views."""
        return cls._of_job(job, Intent.UPDATE, **options)

    @classmethod
    def _of_job(
        cls,
        job: str | Path,
        intent: Intent,
        config: str | Path | None = None,
        choose_link: LinkChooser | None = None,
        on_message: Say = _log,
        **settings: Any,
    ) -> Self:
        crawl = cls.__new__(cls)
        crawl._set_up(Request(JobFolder(job), intent, layered_values(config, settings)[0]), choose_link, on_message)
        return crawl

    def _set_up(self, request: Request, choose_link: LinkChooser | None, say: Say) -> None:
        self.path = request.folder.path
        self.clock = Clock()
        self.engine: engine.Crawl | None = None  # while it is fetching
        self._request, self._say = request, say
        self._hooks = engine.Hooks(choose_link)
        self._is_stopped = False

    def stop(self) -> None:
        """End the run within a few seconds, ready to be resumed."""
        self._is_stopped = True
        if self.engine:
            self.engine.stop()

    def __await__(self) -> Generator[Any, None, Summary]:
        return self._run().__await__()

    async def _run(self) -> Summary:
        try:
            async with open_job(self._request, self.clock, self._say) as job:
                self.engine = engine.Crawl(job, self.clock, self._hooks)
                if self._is_stopped:
                    self.engine.stop()
                try:
                    await self.engine.run()
                finally:
                    self.engine = None
                return await asyncio.to_thread(self._conclude)
        except OSError as error:
            raise JobError(f"{error.filename or self.path}: {error.strerror}. Mend that, then resume.") from error

    def _conclude(self) -> Summary:
        with snapshot_of(self._request.folder) as job:
            summary = summary_of(job)
            views = meta.read(job.reader, "views", []) if summary.wants_views else []
            return replace(summary, views=[export(job, view, ExportOptions()) for view in views])

"""Progress while a crawl runs: a live display on a terminal, and elsewhere a plain line now and then."""

import asyncio
import sys
import time
from collections import deque
from collections.abc import AsyncIterator

from crawler.api.crawl import Crawl
from crawler.api.job import Job
from crawler.cli.output import say
from crawler.cli.wording import progress_line, waiting_lines
from crawler.units import printable
from crawler.views.progress import Progress

LIVE_EVERY, PLAIN_EVERY = 1.0, 15.0  # seconds
RATE_SPAN = 20.0


async def show_progress(crawl: Crawl) -> None:
    if not sys.stderr.isatty():
        async for progress, rate in _readings(crawl, PLAIN_EVERY):
            say(progress_line(progress, rate))
        return
    await asyncio.sleep(0.3)  # a crawl that is over by now need not pay for the import
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        async for progress, rate in _readings(crawl, LIVE_EVERY):
            bar = ProgressBar(total=max(progress.done + progress.queued, 1), completed=progress.done, width=60)
            waits = [
                Text(printable(line), "dim", no_wrap=True, overflow="ellipsis") for line in waiting_lines(progress)
            ]
            live.update(Group(bar, Text(), Text(progress_line(progress, rate), "bold"), *waits), refresh=True)


async def _readings(crawl: Crawl, every: float) -> AsyncIterator[tuple[Progress, float]]:
    """The job's progress, with the responses a second of late."""
    samples = deque([(time.monotonic(), 0)])
    pause = every if every > LIVE_EVERY else 0.2
    while True:
        await asyncio.sleep(pause)
        if crawl.engine is None:
            continue
        began = time.monotonic()
        progress = await asyncio.to_thread(lambda: Job(crawl.path).progress())
        now = time.monotonic()
        pause = max(every, 30 * (now - began))  # on a very large job, looking must not slow the crawl
        while len(samples) > 1 and now - samples[1][0] > RATE_SPAN:
            samples.popleft()
        yield progress, (progress.run.responses - samples[0][1]) / (now - samples[0][0])
        samples.append((now, progress.run.responses))

"""The commands that fetch: crawl, mirror, archive, resume and update."""

import asyncio
import contextlib
import gc
import signal
import sys
from argparse import Namespace
from types import FrameType

from crawler.api.crawl import Crawl
from crawler.cli.display import show_progress
from crawler.cli.output import say, show
from crawler.cli.parser import settings_in
from crawler.cli.wording import resume_command, summary_lines
from crawler.inputs.plan import make_plan
from crawler.units import show_duration
from crawler.views.summary import Summary


def crawl(arguments: Namespace) -> int:
    if arguments.dry_run:
        return asyncio.run(_dry_run(arguments))
    places = {
        "seeds": arguments.seeds,
        "out": arguments.out,
        "view": arguments.view,
        "config": arguments.config,
    }
    return _run(Crawl(arguments.urls, on_message=say, **places, **settings_in(arguments)), arguments)


def resume(arguments: Namespace) -> int:
    return _run(
        Crawl.resume(arguments.job, config=arguments.config, on_message=say, **settings_in(arguments)),
        arguments,
    )


def update(arguments: Namespace) -> int:
    return _run(
        Crawl.update(arguments.job, config=arguments.config, on_message=say, **settings_in(arguments)),
        arguments,
    )


async def _dry_run(arguments: Namespace) -> int:
    from crawler.api.dry_run import dry_run

    plan = make_plan(arguments.urls, arguments.seeds, arguments.out, arguments.config, settings_in(arguments), say)
    any_allowed = False
    async for seed in dry_run(plan):
        any_allowed |= seed.allowed
        verdict = "allowed" if seed.allowed else f"not allowed: {seed.reason}"
        windows = f", only {', '.join(seed.visit_times)} UTC" if seed.visit_times else ""
        show(f"{seed.url} | scope: {seed.scope} | {verdict} | gap: {show_duration(seed.gap)}{windows}")
    return 0 if any_allowed else 1


class _Interrupted(SystemExit):
    """A signal came while there was nothing to wind down, or came twice."""


def _run(job: Crawl, arguments: Namespace) -> int:
    _tune_process()
    loop = _new_loop()
    received: list[int] = []

    def on_signal(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if job.engine is None or len(received) > 1:
            raise _Interrupted  # every step is safe to break off
        loop.call_soon_threadsafe(job.stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    try:
        summary = loop.run_until_complete(_watched(job, quiet=arguments.quiet))
    except _Interrupted:
        say(f"Stopped. To go on, repeat the command or run: {resume_command(job.path)}")
        return 128 + received[0]
    status = 128 + received[0] if received else summary.exit_status
    if status or not arguments.quiet:
        for line in summary_lines(summary):
            say(line)
    return status


async def _watched(job: Crawl, *, quiet: bool) -> Summary:
    if quiet:
        return await job
    display = asyncio.create_task(show_progress(job))
    try:
        return await job
    finally:
        display.cancel()
        await asyncio.wait([display])


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def _tune_process() -> None:
    """What a library must leave alone, but the command may do."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(10_000, hard % 2**63)), hard))

"""What a crawl would do with each seed. Only robots.txt is fetched, and nothing is written."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator

from msgspec import Struct

from crawler.clock import Clock
from crawler.content.scope import prefix_of
from crawler.gate.results import Allowed
from crawler.gate.standalone import StandaloneGate
from crawler.inputs.credentials import bind_credentials
from crawler.inputs.plan import Plan
from crawler.model import Role
from crawler.settings import Settings
from crawler.store.folder import JobFolder
from crawler.urls import domain_of, host_of, origin_of

_AT_ONCE = 500


class Forecast(Struct, frozen=True):
    url: str
    scope: str
    allowed: bool
    reason: str | None  # the line of robots.txt that forbids it, or why that file cannot be read
    gap: float
    visit_times: list[str]


async def dry_run(plan: Plan) -> AsyncIterator[Forecast]:
    """One for each distinct seed, in order."""
    settings = Settings.layered(JobFolder(plan.out).saved_values(), plan.values)
    seeds = {seed.url: seed for seed in plan.seeds if seed.url}
    logins = {origin_of(url): seed.login for url, seed in seeds.items() if seed.login}
    credentials = bind_credentials(settings, logins, list({origin_of(url) for url in seeds}))
    gate = StandaloneGate(settings, Clock(), credentials)
    pending: deque[asyncio.Task[Forecast]] = deque()
    try:
        for url, seed in seeds.items():
            pending.append(asyncio.create_task(_forecast(url, Role.BARE if seed.bare else 0, gate, settings)))
            if len(pending) == _AT_ONCE:
                yield await pending.popleft()
        while pending:
            yield await pending.popleft()
    finally:
        for task in pending:
            task.cancel()
        await gate.close()


async def _forecast(seed: str, role: int, gate: StandaloneGate, settings: Settings) -> Forecast:
    result, _, _, pace = await gate.fetch(seed, role | Role.DRY_RUN)
    url, is_allowed, windows = result.request.url, isinstance(result, Allowed), [*map(str, pace.visit_times)]
    gap = max(settings.delay, pace.gap_at(time.time()))
    return Forecast(url, _scope_of(url, settings.scope), is_allowed, result.reason, gap, windows)


def _scope_of(url: str, scope: str) -> str:
    host = host_of(url)
    return {
        "page": "this page",
        "prefix": f"{host}{prefix_of(url)}",
        "host": f"all of {host}",
        "domain": f"all of {domain_of(host)} and its subdomains",
        "any": "any host",
    }[scope]

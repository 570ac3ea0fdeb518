"""What a crawl would do with each seed. Only robots.txt is fetched, and nothing is written."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator

from msgspec import Struct

from crawler.clock import Clock
from crawler.discover.scope import prefix_of
from crawler.engine.direct import DirectGate
from crawler.inputs.credentials import bind_credentials
from crawler.inputs.plan import Plan
from crawler.model import Seed
from crawler.robots.cache import RulesCache
from crawler.schedule.site import Site
from crawler.settings import Settings
from crawler.store.job import JobFolder
from crawler.urls import domain_of, host_of, origin_of, over_http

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
    gate, rules = DirectGate(settings, Clock(), credentials), RulesCache(settings.user_agent)
    pending: deque[asyncio.Task[Forecast]] = deque()
    try:
        for url, seed in seeds.items():
            pending.append(asyncio.create_task(_forecast(url, seed, gate, rules, settings)))
            if len(pending) == _AT_ONCE:
                yield await pending.popleft()
        while pending:
            yield await pending.popleft()
    finally:
        for task in pending:
            task.cancel()
        await gate.close()


async def _forecast(url: str, seed: Seed, gate: DirectGate, rules: RulesCache, settings: Settings) -> Forecast:
    copy = await gate.robots_copy(url)
    if copy.text is None and seed.bare:
        url = over_http(url)
        copy = await gate.robots_copy(url)
    scope = _scope_of(url, settings.scope)
    if copy.text is None:
        return Forecast(url, scope, False, f"robots.txt could not be read: {copy.error}", settings.delay, [])
    site = Site(copy, rules.parse(copy.text))
    refusal = site.rule_refusal(url, settings.purpose)
    gap = max(settings.delay, site.pace.gap_at(time.time()))
    return Forecast(url, scope, not refusal, refusal[1] if refusal else None, gap, [*map(str, site.pace.visit_times)])


def _scope_of(url: str, scope: str) -> str:
    host = host_of(url)
    return {
        "page": "this page",
        "prefix": f"{host}{prefix_of(url)}",
        "host": f"all of {host}",
        "domain": f"all of {domain_of(host)} and its subdomains",
        "any": "any host",
    }[scope]

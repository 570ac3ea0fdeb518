"""Bring URLs into the frontier: seeds, fresh links, and links read again from stored captures."""

import asyncio
from collections.abc import Iterable

from crawler.engine.admission import Admission, merged
from crawler.engine.digest import Recipe, read_contents
from crawler.engine.opening import OpenJob
from crawler.engine.window import Window
from crawler.model import Link, Now, Role, State
from crawler.store import captures, hosts, seeds, urls
from crawler.urls import host_of, origin_of

SEEDS_AT_ONCE = 2000


class Intake:
    """Its steps run inside the writer's transaction."""

    def __init__(self, job: OpenJob, admission: Admission, window: Window) -> None:
        self._job, self._store, self._admission, self._window = job, job.store, admission, window
        self.depth_matters = job.settings.max_depth is not None

    async def plant_seeds(self) -> None:
        """Seeds join the frontier a few at a time, so that a long list starts fetching early."""
        for url, bare in await seeds.take_unplanted(self._store, SEEDS_AT_ONCE):
            self._admission.offer_seed(url, bare=bare)

    async def reread(self) -> None:
        found = await urls.take_rereads(self._store)
        archive = await captures.archive_of(self._store, self._job.folder.path)
        recipe = Recipe.of(self._job.settings, None)
        for task, capture in found:
            stored = archive.open(capture)
            contents = read_contents(task.url, capture.status, stored.headers, stored.payload, task.role, recipe)
            self._admission.follow(task, contents)
            await asyncio.sleep(0)

    async def add_links(self, returns: Iterable[str], now: Now) -> list[str]:
        """`returns` are redirects to be asked again, with a cookie. Gives back those in our domains."""
        store = self._store
        # A return travels as a link in the state that it is meant to undo.
        again = [Link(url, origin_of(url), 0, 0, 0, 0, None, State.REDIRECTED) for url in returns]
        links = await store.team.exchange(await self._admission.judge(store) + again)
        returns = [link.url for link in links if link.state is State.REDIRECTED]
        await urls.return_to(store, returns)
        links = merged(link for link in links if link.state is not State.REDIRECTED)
        if store.team.size > 1 and any(link.role & Role.SEED and link.via for link in links):
            self._admission.forget_domains()  # another worker has found that a seed moved here
        queued = dict.fromkeys(link.origin for link in links if link.state is State.QUEUED)
        active = {origin for origin in queued if self._window.has_more(origin)}
        await hosts.add_origins(store, dict.fromkeys(link.origin for link in links if link.origin not in active))
        await self.wake([*(origin for origin in queued if origin not in active), *returns], now)
        await urls.add(store, links, depth_matters=self.depth_matters)
        return returns

    async def wake(self, urls: Iterable[str], now: Now) -> None:
        """The hosts of these URLs have something new to do."""
        names = dict.fromkeys(map(host_of, urls))
        outside = [name for name in names if name not in self._window.hosts and self._store.team.is_ours(name)]
        await hosts.wake(self._store, outside, now.utc)

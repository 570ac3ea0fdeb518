"""Connections from aiohttp's pool, to addresses that have been checked.

There is no `ClientSession`. It would repeat a request when a connection drops, past the gate, and the
redirects, cookies and timers that it sets up for each request cost more than the exchange itself.
"""

import asyncio
import socket
import ssl
from contextvars import ContextVar
from functools import cache

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection
from yarl import URL

from crawler.errors import UsageError
from crawler.fetch.addresses import Resolver
from crawler.fetch.sockets import MOST_KEPT
from crawler.lru import Lru
from crawler.model import Failure
from crawler.settings import Settings
from crawler.urls import name_of

_NO_TIMEOUT = aiohttp.ClientTimeout()  # the client keeps the time

_target: ContextVar[tuple[str, tuple[str, ...]]] = ContextVar("the origin being connected to, and its addresses")


class _PinnedResolver(AbstractResolver):
    """Answers with the addresses that the gate judged, so a name cannot change its answer in between."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        origin, pinned = _target.get()
        is_proxy = host.rstrip(".") != name_of(origin).rstrip(".") or not pinned
        addresses = await self._resolver.look_up(host) if is_proxy else pinned
        if isinstance(addresses, Failure):
            raise OSError(None, f"the proxy: {addresses}")
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        pass


class Connections:
    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self._pool = aiohttp.TCPConnector(limit=0, resolver=_PinnedResolver(resolver), use_dns_cache=False)
        self._routes: Lru[str, aiohttp.ClientRequest] = Lru(MOST_KEPT)
        self._tls = cache(lambda: _tls_context(settings.ca_file))  # slow, and plain http needs none
        # Replayers cope with gzip only.
        self._headers = {"User-Agent": settings.agent_header, "Accept": "*/*", "Accept-Encoding": "gzip"}

    async def close(self) -> None:
        await self._pool.close()

    async def open(
        self, origin: str, addresses: tuple[str, ...], proxy: str | None
    ) -> tuple[Connection, aiohttp.ClientRequest]:
        """A connection, and a request that holds the headers which all on that connection need."""
        route = self._routes.get(origin) or self._new_route(origin, proxy)
        _target.set((origin, addresses))
        connection = await self._pool.connect(route, [], _NO_TIMEOUT)
        # What a server sent while its connection was idle must not pass for the next answer.
        while len(connection.protocol or ()):
            connection.close()
            connection = await self._pool.connect(route, [], _NO_TIMEOUT)
        return connection, route

    def _new_route(self, origin: str, proxy: str | None) -> aiohttp.ClientRequest:
        route = aiohttp.ClientRequest(
            "GET",
            URL(origin, encoded=True),
            headers=self._headers,
            loop=asyncio.get_running_loop(),
            proxy=URL(proxy) if proxy else None,
            ssl=self._tls() if "https" in (origin[:5], (proxy or "")[:5].lower()) else True,
        )
        if proxy:  # for CONNECT. They include Host, which aiohttp would add, and so change the pool's key
            route.proxy_headers = route.headers.copy()
        self._routes.put(origin, route)
        return route


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    if ca_file:
        trust(ca_file, context)
    return context


def trust(ca_file: str, context: ssl.SSLContext) -> None:
    try:
        context.load_verify_locations(ca_file)
    except ssl.SSLError:
        raise UsageError(f"--ca-file {ca_file} holds no PEM certificate.") from None
    except OSError as error:
        raise UsageError(f"Cannot read --ca-file {ca_file}: {error.strerror}.") from None

"""All use of aiohttp's and uvloop's internals: pooled connections to checked addresses, and the loop under them.

There is no `ClientSession`. It would repeat a request when a connection drops, past the gate, and the
redirects, cookies and timers that it sets up for each request cost more than the exchange itself.
"""

import asyncio
import socket
import sys
from contextvars import ContextVar
from functools import cache
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.http import StreamWriter
from yarl import URL

from crawler.fetch.addresses import Resolver
from crawler.fetch.sockets import MOST_KEPT, SocketBudget
from crawler.fetch.tls import tls_context
from crawler.lru import Lru
from crawler.model import Failure
from crawler.settings import Settings
from crawler.urls import name_of, path_of

_NO_TIMEOUT = aiohttp.ClientTimeout()  # the transport keeps the time
_ONE_TLS_RECORD = 17_000  # bytes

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
        families = {each: socket.AF_INET6 if ":" in each else socket.AF_INET for each in addresses}
        return [
            ResolveResult(hostname=host, host=address, port=port, family=kind, proto=0, flags=socket.AI_NUMERICHOST)
            for address, kind in families.items()
        ]

    async def close(self) -> None:
        pass


class Connection:
    """One exchange's hold on a socket."""

    def __init__(self, held: aiohttp.connector.Connection, route: aiohttp.ClientRequest, sockets: SocketBudget) -> None:
        assert held.protocol is not None
        self._held, self._protocol, self._route = held, held.protocol, route
        self.headers = route.headers.copy()  # of the request, for the caller to add to
        peer = held.transport.get_extra_info("peername") if held.transport and not route.proxy else None
        self.address: str | None = peer[0] if peer else None
        if not sockets.may_keep(self._protocol):
            self.headers["Connection"] = "close"
            self._protocol.force_close()

    async def send(self, url: str) -> bytes:
        """Returns the request's head."""
        # Real sites exceed the default limits.
        self._protocol.set_response_params(
            read_until_eof=True, auto_decompress=False, max_line_size=65_536, max_field_size=65_536, max_headers=1000
        )
        route, first_line = self._route, f"GET {path_of(url)} HTTP/1.1"
        writer, is_proxied = StreamWriter(self._protocol, route.loop), route.proxy and not route.is_ssl()
        await writer.write_headers(f"GET {url} HTTP/1.1" if is_proxied else first_line, self.headers)
        writer.set_eof()
        return "\r\n".join([first_line, *map(": ".join, self.headers.items()), "\r\n"]).encode(errors="replace")

    async def receive(self) -> tuple[int, bytes, list[str], aiohttp.StreamReader]:
        """The status, the head, the cookies that it sets, and the body. Answers such as 103 are passed over."""
        answer, body = await self._protocol.read()
        while 100 <= answer.code < 200 and answer.code != 101:
            answer, body = await self._protocol.read()
        first_line = f"HTTP/{answer.version.major}.{answer.version.minor} {answer.code} {answer.reason}"
        lines = [first_line.encode(errors="surrogateescape"), *map(b": ".join, answer.raw_headers), b"\r\n"]
        return answer.code, b"\r\n".join(lines), answer.headers.getall("Set-Cookie", []), body

    def release(self, *, is_reusable: bool) -> None:
        self._held.release() if is_reusable else self._held.close()


class Connections:
    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self.sockets = SocketBudget(settings.concurrency)
        self._pool = aiohttp.TCPConnector(limit=0, resolver=_PinnedResolver(resolver), use_dns_cache=False)
        self._routes: Lru[str, aiohttp.ClientRequest] = Lru(MOST_KEPT)
        self._tls = cache(lambda: tls_context(settings.ca_file))  # slow, and plain http needs none
        # Replayers cope with gzip only.
        self._headers = {"User-Agent": settings.agent_header, "Accept": "*/*", "Accept-Encoding": "gzip"}

    async def close(self) -> None:
        await self._pool.close()

    async def open(self, origin: str, addresses: tuple[str, ...], proxy: str | None) -> Connection:
        route = self._routes.get(origin) or self._new_route(origin, proxy)
        _target.set((origin, addresses))
        connection = await self._pool.connect(route, [], _NO_TIMEOUT)
        # What a server sent while its connection was idle must not pass for the next answer.
        while len(connection.protocol or ()):
            connection.close()
            connection = await self._pool.connect(route, [], _NO_TIMEOUT)
        return Connection(connection, route, self.sockets)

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


class _OneRecordAtATime(asyncio.BufferedProtocol):
    """Stands between a socket and the loop's own TLS protocol. Requests are too small to need write flow control.

    Thousands of connections are idle between turns, each with buffers as large as the most that it ever read at once.
    """

    def __init__(self, tls: asyncio.BufferedProtocol) -> None:
        self._tls = tls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._tls.connection_made(transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return memoryview(self._tls.get_buffer(_ONE_TLS_RECORD))[:_ONE_TLS_RECORD]

    def buffer_updated(self, nbytes: int) -> None:
        self._tls.buffer_updated(nbytes)

    def eof_received(self) -> bool | None:
        return self._tls.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._tls.connection_lost(exc)


if sys.platform == "win32":
    new_loop = asyncio.new_event_loop
else:
    import uvloop
    from uvloop.loop import SSLProtocol  # type: ignore[attr-defined]

    class _Loop(uvloop.Loop):
        async def create_connection(self, protocol_factory: Any, *address: Any, **options: Any) -> Any:
            if not (options.get("ssl") and options.get("sock")):  # only aiohttp brings its own socket
                return await super().create_connection(protocol_factory, *address, **options)
            protocol, shaken = protocol_factory(), self.create_future()
            tls = SSLProtocol(self, protocol, options["ssl"], shaken, server_hostname=options["server_hostname"])
            plain: Any = (await super().create_connection(lambda: _OneRecordAtATime(tls), sock=options["sock"]))[0]
            try:
                await shaken
            except BaseException:
                plain.abort()
                raise
            return protocol.transport, protocol

    def new_loop() -> asyncio.AbstractEventLoop:
        return _Loop()

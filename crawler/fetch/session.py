"""An aiohttp session that does nothing by itself: no retry, no look-up, no cookie, no unpacking."""

import socket
import ssl
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection

from crawler.clock import Clock
from crawler.errors import UsageError
from crawler.fetch.addresses import Resolver
from crawler.fetch.sockets import SocketBudget
from crawler.model import Failure, Now
from crawler.settings import Settings


class TurnMissedError(Exception):
    """By the time the connection stood, the request was no longer permitted. Nothing was sent."""


@dataclass(slots=True)
class Attempt:
    """What passes between `Client.get` and the parts that aiohttp calls on its behalf."""

    name: str
    addresses: tuple[str, ...]
    may_send: Callable[[Now], bool]
    clock: Clock
    resolver: Resolver
    sockets: SocketBudget
    sent: Now | None = None
    peer: str | None = None


current_attempt: ContextVar[Attempt] = ContextVar("attempt")


class _PinnedResolver(AbstractResolver):
    """Answers with the addresses that the gate judged, so a name cannot change its answer in between."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        attempt = current_attempt.get()
        is_proxy = host.rstrip(".") != attempt.name.rstrip(".") or not attempt.addresses
        addresses = await attempt.resolver.look_up(host) if is_proxy else attempt.addresses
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


class _CheckedRequest(aiohttp.ClientRequest):
    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        attempt = current_attempt.get()
        now = attempt.clock.now()
        if not attempt.may_send(now):
            raise TurnMissedError
        attempt.sent = now
        if conn.transport and not self.proxy and (peer := conn.transport.get_extra_info("peername")):
            attempt.peer = peer[0]
        if conn.protocol is not None and not attempt.sockets.may_keep(conn.protocol):
            self.headers["Connection"] = "close"
            conn.protocol.force_close()
        return await super().send(conn)


class _NoRetryError(aiohttp.ClientError):
    """Hides a dropped connection from aiohttp, which would repeat the request at once, past the gate."""


async def _no_retry(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
        raise _NoRetryError from error


def new_session(settings: Settings) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            limit=0, resolver=_PinnedResolver(), use_dns_cache=False, ssl=tls_context(settings.ca_file)
        ),
        # Replayers cope with gzip only.
        headers={"User-Agent": settings.agent_header, "Accept": "*/*", "Accept-Encoding": "gzip"},
        request_class=_CheckedRequest,
        middlewares=(_no_retry,),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),  # the client keeps the time
        auto_decompress=False,
        max_line_size=65_536,  # real sites exceed the defaults
        max_field_size=65_536,
        max_headers=1000,
    )


def tls_context(ca_file: str | None) -> ssl.SSLContext | bool:
    if ca_file is None:
        return True
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_file)
    except ssl.SSLError:
        raise UsageError(f"--ca-file {ca_file} holds no PEM certificate.") from None
    except OSError as error:
        raise UsageError(f"Cannot read --ca-file {ca_file}: {error.strerror}.") from None
    return context

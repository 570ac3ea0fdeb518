"""Send one request, exactly once, to an address that has been checked, and spool the answer."""

import asyncio
import ssl
from collections.abc import Callable, Mapping
from pathlib import Path

from aiohttp import StreamReader

from crawler.clock import Clock
from crawler.content.formats import Format, content_type_of, format_of, media_type_of
from crawler.fetch.addresses import Resolver
from crawler.fetch.connections import Connection, Connections
from crawler.fetch.cookies import Cookies
from crawler.fetch.failures import NETWORK_ERRORS, describe
from crawler.fetch.proxies import Proxies
from crawler.fetch.tls import trust
from crawler.model import Credentials, Failure, Now, Response, Trouble
from crawler.settings import Settings
from crawler.urls import origin_of
from crawler.warc.blobs import Spool
from crawler.warc.heads import parse_head

SLOWEST = 1000  # bytes a second


class TurnMissedError(Exception):
    """By the time the connection stood, the request was no longer permitted. Nothing was sent."""


def check_settings(settings: Settings) -> None:
    """Raise now for what the gate would refuse, before it is saved in a job."""
    Resolver(settings.resolve).close()
    if settings.ca_file:
        trust(settings.ca_file, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    Cookies(None, settings.cookies)


class Transport:
    def __init__(
        self, settings: Settings, clock: Clock, cookies: Cookies, credentials: Credentials, spool: Path | None
    ) -> None:
        self._clock = clock
        self.resolver = Resolver(settings.resolve)
        self._settings = settings
        self._cookies = cookies
        self._credentials = credentials
        self._spool_folder = spool
        self.proxies = Proxies(settings.proxy)
        self._connections = Connections(settings, self.resolver)
        self.concurrency = self._connections.sockets.concurrency

    async def close(self) -> None:
        self.resolver.close()
        await self._connections.close()

    async def get(
        self,
        url: str,
        addresses: tuple[str, ...],
        may_send: Callable[[Now], bool],
        on_head: Callable[[int, dict[str, str]], None],
        headers: dict[str, str],
        limit: int | None = None,
    ) -> tuple[Response | None, Failure | None]:
        """Returns both a response and a failure when the body broke off."""
        spool, is_whole = Spool(self._spool_folder), False
        credentials = self._credentials.get(origin := origin_of(url), {})
        connection = sent = response_head = failure = truncated = None
        try:
            async with asyncio.timeout(self._settings.timeout) as deadline:
                connection = await self._connections.open(origin, addresses, self.proxies.for_url(url))
                if not may_send(now := self._clock.now()):
                    raise TurnMissedError
                sent = now
                self._add_headers(connection, url, headers, credentials)
                request_head = await connection.send(url)
                status, response_head, cookies, body = await connection.receive()
                began, fields = self._clock.now(), parse_head(response_head)[1]
                if cookies:
                    self._cookies.accept(url, cookies)
                on_head(status, fields)
                truncated = await self._read_body(body, fields, spool, deadline, limit)
                is_whole = not truncated
        except NETWORK_ERRORS as error:
            failure = describe(error, was_sent=sent is not None)
            truncated = "time" if isinstance(error, TimeoutError) else "disconnect"
        except BaseException:
            spool.finish().discard()
            raise
        finally:
            if connection:
                connection.release(is_reusable=is_whole)
        if response_head is None or sent is None or connection is None:
            return None, failure
        if truncated == "time" and not failure:
            failure = Failure(Trouble.TOO_SLOW, "--timeout, --max-fetch-time")
        ended = self._clock.now()
        response = Response(
            url=url,
            status=status,
            request_head=request_head,
            response_head=response_head,
            headers=fields,
            body=spool.finish(),
            address=connection.address,
            sent_at=sent.utc,
            latency=began.mono - sent.mono,
            # The two clocks are not read at one instant, and an audit adds this to the time in UTC.
            duration=max(min(ended.mono - sent.mono, ended.utc - sent.utc), 0.0),
            truncated=truncated,
            secrets=tuple(credentials),
        )
        return response, failure

    def _add_headers(self, connection: Connection, url: str, *more: Mapping[str, str]) -> None:
        headers = connection.headers
        for each in filter(None, more):
            headers.update(each)
        if cookies := self._cookies.header_for(url):
            headers["Cookie"] = f"{headers['Cookie']}; {cookies}" if "Cookie" in headers else cookies

    async def _read_body(
        self, body: StreamReader, fields: dict[str, str], spool: Spool, deadline: asyncio.Timeout, limit: int | None
    ) -> str | None:
        """Returns the reason if the body was cut off on purpose."""
        if body.at_eof():
            return None
        settings, loop, hopeless = self._settings, asyncio.get_running_loop(), False
        if limit is None:
            is_page = format_of(media_type_of(content_type_of(fields)), "") is Format.HTML
            limit = min(settings.max_file_size, settings.max_page_size) if is_page else settings.max_file_size
            # Then a first piece is enough. The parser has seen to it that this is a number.
            hopeless = int(fields.get("content-length", 0)) > limit
        start = loop.time()
        while not body.at_eof():
            if not body.is_eof():
                allowed = min(2 * settings.timeout + spool.size / SLOWEST, settings.max_fetch_time)
                if loop.time() - start > allowed:
                    return "time"
                deadline.reschedule(loop.time() + settings.timeout)
            chunk = await body.readany()
            room = limit - spool.size
            spool.write(chunk[:room])
            if len(chunk) > room or hopeless:
                return "length"
        return None

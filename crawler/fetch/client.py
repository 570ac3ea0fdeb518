"""Send one request, exactly once, to an address that has been checked, and spool the answer."""

import asyncio
import ssl
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path

from aiohttp import ClientRequest, StreamReader
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import RawResponseMessage, StreamWriter
from multidict import CIMultiDict

from crawler.clock import Clock
from crawler.discover.formats import Format, content_type_of, format_of, media_type_of
from crawler.fetch.addresses import Resolver
from crawler.fetch.connections import Connections, trust
from crawler.fetch.cookies import Cookies
from crawler.fetch.failures import NETWORK_ERRORS, describe
from crawler.fetch.sockets import SocketBudget
from crawler.model import Failure, Now, Response, Trouble
from crawler.settings import Settings
from crawler.urls import name_of, origin_of, path_of
from crawler.warc.blobs import Spool
from crawler.warc.heads import SECRET_HEADERS, http_head, parse_head

SLOWEST = 1000  # bytes a second

Credentials = Mapping[str, Mapping[str, str]]  # the user's headers, by origin


class TurnMissedError(Exception):
    """By the time the connection stood, the request was no longer permitted. Nothing was sent."""


def check_settings(settings: Settings) -> None:
    """Raise now for what `Client` would refuse, before it is saved in a job."""
    Resolver(settings.resolve).close()
    if settings.ca_file:
        trust(settings.ca_file, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    if settings.cookies:
        Cookies(None).add_file(settings.cookies)


class Client:
    def __init__(
        self, settings: Settings, clock: Clock, cookies: Cookies, credentials: Credentials, spool: Path | None
    ) -> None:
        self._clock = clock
        self.resolver = Resolver(settings.resolve)
        self.sockets = SocketBudget(settings.concurrency)
        self._settings = settings
        self._cookies = cookies
        self._credentials = credentials
        self._spool_folder = spool
        self._secret = SECRET_HEADERS | {name.lower().encode() for each in credentials.values() for name in each}
        self._proxies = urllib.request.getproxies()
        self._connections = Connections(settings, self.resolver)

    async def close(self) -> None:
        self.resolver.close()
        await self._connections.close()

    def proxy_for(self, url: str) -> str | None:
        if self._settings.proxy or not self._proxies:
            return self._settings.proxy
        proxy = self._proxies.get(url.partition(":")[0])
        if not proxy or urllib.request.proxy_bypass(name_of(url)):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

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
        connection = sent = response_head = failure = truncated = None
        try:
            async with asyncio.timeout(self._settings.timeout) as deadline:
                connection, route = await self._connections.open(origin_of(url), addresses, self.proxy_for(url))
                protocol = connection.protocol
                assert protocol is not None
                if not may_send(now := self._clock.now()):
                    raise TurnMissedError
                sent, address = now, None if route.proxy else _peer_of(protocol)
                request_head = await self._send(protocol, route, url, self._headers(protocol, route, url, headers))
                answer, body = await _final_answer(protocol)
                began = self._clock.now()
                response_head, fields = self._read_head(url, answer)
                on_head(answer.code, fields)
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
                connection.release() if is_whole else connection.close()
        if response_head is None or sent is None:
            return None, failure
        if truncated == "time" and not failure:
            failure = Failure(Trouble.TOO_SLOW, "--timeout, --max-fetch-time")
        ended = self._clock.now()
        response = Response(
            url=url,
            status=answer.code,
            request_head=request_head,
            response_head=response_head,
            headers=fields,
            body=spool.finish(),
            address=address,
            sent_at=sent.utc,
            latency=began.mono - sent.mono,
            # The two clocks are not read at one instant, and an audit adds this to the time in UTC.
            duration=max(min(ended.mono - sent.mono, ended.utc - sent.utc), 0.0),
            truncated=truncated,
        )
        return response, failure

    def _headers(
        self, protocol: ResponseHandler, route: ClientRequest, url: str, conditions: dict[str, str]
    ) -> CIMultiDict[str]:
        headers = route.headers.copy()
        headers.update(conditions)
        if self._credentials:
            headers.update(self._credentials.get(origin_of(url), {}))
        if cookies := self._cookies.header_for(url):
            headers["Cookie"] = f"{headers['Cookie']}; {cookies}" if "Cookie" in headers else cookies
        if not self.sockets.may_keep(protocol):
            headers["Connection"] = "close"
            protocol.force_close()
        return headers

    async def _send(
        self, protocol: ResponseHandler, route: ClientRequest, url: str, headers: CIMultiDict[str]
    ) -> bytes:
        """Returns the request's head, as it is archived."""
        # Real sites exceed the default limits.
        protocol.set_response_params(
            read_until_eof=True, auto_decompress=False, max_line_size=65_536, max_field_size=65_536, max_headers=1000
        )
        first_line, writer = f"GET {path_of(url)} HTTP/1.1", StreamWriter(protocol, route.loop)
        await writer.write_headers(f"GET {url} HTTP/1.1" if route.proxy and not route.is_ssl() else first_line, headers)
        writer.set_eof()
        fields = [(name.encode(), value.encode(errors="replace")) for name, value in headers.items()]
        return http_head(first_line.encode(), fields, self._secret)

    def _read_head(self, url: str, answer: RawResponseMessage) -> tuple[bytes, dict[str, str]]:
        """Returns the head as it is archived, and its fields."""
        if "Set-Cookie" in answer.headers:
            self._cookies.accept(url, answer.headers.getall("Set-Cookie"))
        first_line = f"HTTP/{answer.version.major}.{answer.version.minor} {answer.code} {answer.reason}"
        head = http_head(first_line.encode(errors="surrogateescape"), answer.raw_headers, self._secret)
        return head, parse_head(head)[1]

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


async def _final_answer(protocol: ResponseHandler) -> tuple[RawResponseMessage, StreamReader]:
    """Passes over interim answers, such as 103 Early Hints."""
    while True:
        answer, body = await protocol.read()
        if not 100 <= answer.code < 200 or answer.code == 101:
            return answer, body


def _peer_of(protocol: ResponseHandler) -> str | None:
    peer = protocol.transport and protocol.transport.get_extra_info("peername")
    return peer[0] if peer else None

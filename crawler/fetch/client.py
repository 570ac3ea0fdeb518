"""Send one request, exactly once, to an address that has been checked, and spool the answer."""

import asyncio
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path

import aiohttp
from yarl import URL

from crawler.clock import Clock
from crawler.discover.formats import Format, format_of, media_type_of
from crawler.fetch.addresses import Resolver
from crawler.fetch.cookies import Cookies
from crawler.fetch.failures import NETWORK_ERRORS, describe
from crawler.fetch.session import Attempt, current_attempt, new_session, tls_context
from crawler.fetch.sockets import SocketBudget
from crawler.model import Failure, Now, Response, Trouble
from crawler.settings import Settings
from crawler.urls import domain_of, host_of, name_of, origin_of, path_of
from crawler.warc.blobs import Spool
from crawler.warc.heads import SECRET_HEADERS, http_head, parse_head

SLOWEST = 1000  # bytes a second

Credentials = Mapping[str, Mapping[str, str]]  # the user's headers, by origin


def check_settings(settings: Settings) -> None:
    """Raise now for what `Client` would refuse, before it is saved in a job."""
    Resolver(settings.resolve).close()
    tls_context(settings.ca_file)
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
        self._session = new_session(settings)

    async def close(self) -> None:
        self.resolver.close()
        await self._session.close()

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
        attempt = Attempt(name_of(url), addresses, may_send, self._clock, self.resolver, self.sockets)
        current_attempt.set(attempt)
        spool, answer, failure, truncated = Spool(self._spool_folder), None, None, None
        try:
            async with asyncio.timeout(self._settings.timeout) as deadline:
                async with await self._request(url, headers) as answer:
                    began = self._clock.now()
                    request_head, response_head = self._heads(url, answer)
                    fields = parse_head(response_head)[1]
                    on_head(answer.status, fields)
                    truncated = await self._read_body(answer, spool, deadline, limit)
        except NETWORK_ERRORS as error:
            failure = describe(error, was_sent=attempt.sent is not None)
            truncated = "time" if isinstance(error, TimeoutError) else "disconnect"
        except BaseException:
            spool.finish().discard()
            raise
        if answer is None or attempt.sent is None:
            return None, failure
        if truncated == "time" and not failure:
            failure = Failure(Trouble.TOO_SLOW, "--timeout, --max-fetch-time")
        sent, ended = attempt.sent, self._clock.now()
        response = Response(
            url=url,
            status=answer.status,
            request_head=request_head,
            response_head=response_head,
            headers=fields,
            body=spool.finish(),
            address=attempt.peer,
            sent_at=sent.utc,
            latency=began.mono - sent.mono,
            # The two clocks are not read at one instant, and an audit adds this to the time in UTC.
            duration=max(min(ended.mono - sent.mono, ended.utc - sent.utc), 0.0),
            truncated=truncated,
        )
        return response, failure

    async def _request(self, url: str, headers: dict[str, str]) -> aiohttp.ClientResponse:
        target, domain = URL(url, encoded=True), domain_of(host_of(url))
        if self._credentials:
            headers |= self._credentials.get(origin_of(url), {})
        if cookies := self._cookies.header_for(domain, target):
            headers["Cookie"] = f"{headers['Cookie']}; {cookies}" if "Cookie" in headers else cookies
        answer = await self._session.get(target, headers=headers, allow_redirects=False, proxy=self.proxy_for(url))
        if "Set-Cookie" in answer.headers:
            self._cookies.accept(domain, target, answer.headers.getall("Set-Cookie"))
        return answer

    async def _read_body(
        self, answer: aiohttp.ClientResponse, spool: Spool, deadline: asyncio.Timeout, limit: int | None
    ) -> str | None:
        """Returns the reason if the body was cut off on purpose."""
        settings, content, loop = self._settings, answer.content, asyncio.get_running_loop()
        hopeless = False
        if limit is None:
            is_page = format_of(media_type_of(answer.headers.get("Content-Type")), "") is Format.HTML
            limit = min(settings.max_file_size, settings.max_page_size) if is_page else settings.max_file_size
            hopeless = (answer.content_length or 0) > limit  # then a first piece is enough
        start = loop.time()
        while not content.at_eof():
            if not content.is_eof():
                allowed = min(2 * settings.timeout + spool.size / SLOWEST, settings.max_fetch_time)
                if loop.time() - start > allowed:
                    return "time"
                deadline.reschedule(loop.time() + settings.timeout)
            chunk = await content.readany()
            room = limit - spool.size
            spool.write(chunk[:room])
            if len(chunk) > room or hopeless:
                return "length"
        return None

    def _heads(self, url: str, answer: aiohttp.ClientResponse) -> tuple[bytes, bytes]:
        sent = [(name.encode(), value.encode(errors="replace")) for name, value in answer.request_info.headers.items()]
        version = answer.version or aiohttp.HttpVersion11
        status_line = f"HTTP/{version.major}.{version.minor} {answer.status} {answer.reason or ''}"
        return (
            http_head(f"GET {path_of(url)} HTTP/1.1".encode(), sent, self._secret),
            http_head(status_line.encode(errors="surrogateescape"), answer.raw_headers, self._secret),
        )

"""Fetch single URLs politely, with no job folder."""

from dataclasses import dataclass, field
from typing import Any, Self

from crawler.clock import Clock
from crawler.discover.formats import charset_of
from crawler.discover.traps import MAX_HOPS
from crawler.engine.direct import DirectGate
from crawler.errors import DisallowedError, FetchError, UsageError
from crawler.inputs.credentials import bind_credentials, login_header
from crawler.inputs.seeds import parse_seed
from crawler.model import Response, Robots, State
from crawler.settings import Settings, checked
from crawler.units import show_size
from crawler.urls import origin_of, resolve
from crawler.warc.encoding import DamagedBodyError, decoded, read_up_to

_IN_MEMORY = {"max_file_size": 100 * 10**6}  # a lower default than for a crawl, which spools to disk
_FORBIDDEN = (State.DISALLOWED, State.OPTED_OUT, State.PRIVATE)


@dataclass(frozen=True)
class Fetched:
    url: str  # after redirects
    status: int
    headers: dict[str, str]  # by lower-case name
    body: bytes = field(repr=False)  # unpacked

    @property
    def text(self) -> str:
        """The body, decoded as its Content-Type says, and otherwise as UTF-8."""
        import webencodings

        encoding = webencodings.lookup(charset_of(self.headers.get("content-type")) or "")
        return str(webencodings.decode(self.body, encoding or webencodings.UTF8)[0])


class Client:
    """Obeys robots.txt and keeps every gap, however many tasks share it. Keyword arguments are settings.

    async with Client(contact="you@example.org") as client:
        page = await client.get("https://example.org/")
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings.layered(_IN_MEMORY, checked(settings))
        self.clock = Clock()
        self._credentials = bind_credentials(self.settings, {}, [])
        self._direct: DirectGate | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._direct:
            await self._direct.close()

    @property
    def direct(self) -> DirectGate:
        self._direct = self._direct or DirectGate(self.settings, self.clock, self._credentials)
        return self._direct

    async def get(self, url: str) -> Fetched:
        """Follows redirects. A 404 is a result; raises DisallowedError or FetchError where there is none."""
        url = self._checked(url)
        for hop in range(MAX_HOPS + 1):
            visit = await self.direct.visit(url, typed=hop == 0)
            if visit.state in _FORBIDDEN:
                raise DisallowedError(f"{url} may not be fetched: {visit.reason}.")
            if visit.response is None or visit.state in (State.FAILED, State.TOO_LARGE):
                raise FetchError(f"{url} could not be fetched: {visit.reason}.")
            if visit.response.location is None:
                return Fetched(url, visit.response.status, visit.response.headers, self._body(visit.response))
            if not (target := resolve(visit.response.location, url)):
                raise FetchError(f"{url} redirects to no http or https URL.")
            url = target
        raise FetchError(f"{url} is at the end of more than {MAX_HOPS} redirects.")

    async def robots_copy(self, url: str) -> Robots:
        """The robots.txt that governs a URL. Its `text` is None, and `error` says why, if it cannot be read."""
        return await self.direct.robots_copy(self._checked(url))

    def _checked(self, text: str) -> str:
        seed = parse_seed(str(text))
        if seed.url is None:
            raise UsageError(f'"{seed.text}" {seed.problem}.')
        if seed.login:
            self._credentials.setdefault(origin_of(seed.url), {}).update(login_header(seed.login))
        return seed.url

    def _body(self, response: Response) -> bytes:
        limit = self.settings.max_file_size
        try:
            body = read_up_to(decoded([response.body.data], response.headers.get("content-encoding")), limit)
        except DamagedBodyError as error:
            raise FetchError(f"{response.url} could not be fetched: {error}.") from None
        if len(body) > limit:
            raise FetchError(f"{response.url} unpacks to more than max_file_size, {show_size(limit)}.")
        return body

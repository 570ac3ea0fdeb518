"""Which proxy a request goes through."""

import ipaddress
import re
import urllib.request
from contextlib import suppress

from crawler.errors import UsageError
from crawler.lru import Lru
from crawler.urls import is_address, name_of, resolve


class _Variable:
    """One of the environment's that names a proxy."""

    def __init__(self, name: str, url: str) -> None:
        self._name, self._url, self._is_usable = name, url, bool(resolve(url))

    def proxy(self) -> str:
        """One that we cannot use is refused, since its user does not want requests to go direct."""
        if not self._is_usable:  # the message must not show its password
            raise UsageError(
                f"{self._name} (or {self._name.upper()}) is not the URL of an HTTP proxy, and SOCKS is not "
                "supported. Name an HTTP proxy there or with --proxy, or unset it to go direct."
            )
        return self._url


class Proxies:
    def __init__(self, chosen: str | None) -> None:
        """`chosen` is the user's setting, which beats the environment."""
        named = {} if chosen else urllib.request.getproxies()
        exceptions = named.get("no", "")
        self._chosen = chosen
        self._by_scheme = {} if exceptions == "*" else _by_scheme(named)
        self._direct_ranges = _ranges_in(exceptions)
        self._is_direct: Lru[str, bool] = Lru(5000)  # urllib reads the whole environment each time
        if not exceptions:  # no URL can avoid these, so a refusal need not wait for one
            for variable in self._by_scheme.values():
                variable.proxy()

    def for_url(self, url: str) -> str | None:
        """Takes an origin too. Raises UsageError if its proxy is one that we cannot use."""
        if not self._by_scheme:
            return self._chosen
        scheme, _, authority = url.split("/", 3)[:3]
        if (is_direct := self._is_direct.get(authority)) is None:
            is_direct = self._is_in_direct_range(name_of(url)) or bool(urllib.request.proxy_bypass(authority))
            self._is_direct.put(authority, is_direct)
        variable = self._by_scheme.get(scheme.removesuffix(":"))
        return variable.proxy() if variable and not is_direct else None

    def _is_in_direct_range(self, name: str) -> bool:
        return is_address(name) and any(ipaddress.ip_address(name) in each for each in self._direct_ranges)


def _by_scheme(named: dict[str, str]) -> dict[str, _Variable]:
    variables = {}
    for scheme in ("http", "https"):
        source = scheme if scheme in named else "all"
        if proxy := named.get(source):
            variables[scheme] = _Variable(f"{source}_proxy", proxy if "://" in proxy else f"http://{proxy}")
    return variables


def _ranges_in(no_proxy: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    ranges = []
    for entry in re.split(r"[\s,]+", re.sub(r"[\[\]]", "", no_proxy)):
        with suppress(ValueError):  # a name
            ranges.append(ipaddress.ip_network(entry, strict=False))
    return ranges

"""Which proxy a request goes through."""

import ipaddress
import re
import urllib.request
from contextlib import suppress

from crawler.errors import UsageError
from crawler.lru import Lru
from crawler.urls import is_address, name_of, resolve


class Proxies:
    def __init__(self, chosen: str | None) -> None:
        """`chosen` is the user's setting, which beats the environment."""
        named = {} if chosen else urllib.request.getproxies()
        exceptions = named.get("no", "")
        self._chosen = chosen
        self._by_scheme = {} if exceptions == "*" else _by_scheme(named)
        self._direct_ranges = _ranges_in(exceptions)
        self._is_direct: Lru[str, bool] = Lru(5000)  # urllib reads the whole environment each time

    def for_url(self, url: str) -> str | None:
        """Takes an origin too."""
        if not self._by_scheme:
            return self._chosen
        scheme, _, authority = url.split("/", 3)[:3]
        if (is_direct := self._is_direct.get(authority)) is None:
            is_direct = self._is_in_direct_range(name_of(url)) or bool(urllib.request.proxy_bypass(authority))
            self._is_direct.put(authority, is_direct)
        return None if is_direct else self._by_scheme.get(scheme.removesuffix(":"))

    def _is_in_direct_range(self, name: str) -> bool:
        return is_address(name) and any(ipaddress.ip_address(name) in each for each in self._direct_ranges)


def _by_scheme(named: dict[str, str]) -> dict[str, str]:
    """A proxy that we cannot use is refused, since its user does not want requests to go direct."""
    proxies = {}
    for scheme in ("http", "https"):
        source = scheme if scheme in named else "all"
        if proxy := named.get(source):
            proxies[scheme] = proxy if "://" in proxy else f"http://{proxy}"
            if not resolve(proxies[scheme]):  # the message must not show its password
                raise UsageError(
                    f"{source}_proxy (or {source.upper()}_PROXY) is not the URL of an HTTP proxy, and SOCKS is not "
                    "supported. Name an HTTP proxy there or with --proxy, or unset it to go direct."
                )
    return proxies


def _ranges_in(no_proxy: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    ranges = []
    for entry in re.split(r"[\s,]+", re.sub(r"[\[\]]", "", no_proxy)):
        with suppress(ValueError):  # a name
            ranges.append(ipaddress.ip_network(entry, strict=False))
    return ranges

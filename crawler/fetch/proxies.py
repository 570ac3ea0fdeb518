"""Which proxy a request goes through."""

import urllib.request

from crawler.urls import name_of


class Proxies:
    def __init__(self, chosen: str | None) -> None:
        """`chosen` is the user's setting, which beats the environment."""
        self._chosen, self._by_scheme = chosen, urllib.request.getproxies()

    def for_url(self, url: str) -> str | None:
        if self._chosen or not self._by_scheme:
            return self._chosen
        proxy = self._by_scheme.get(url.partition(":")[0])
        if not proxy or urllib.request.proxy_bypass(name_of(url)):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

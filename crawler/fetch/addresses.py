"""Look names up, and tell public addresses from private ones."""

import ipaddress
from collections.abc import Iterable

from crawler.errors import UsageError
from crawler.fetch.look_ups import LookUps, is_unanswered
from crawler.model import Failure, Trouble
from crawler.urls import is_address, name_of, resolve

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        inner = address.ipv4_mapped or address.sixtofour
        if address in _NAT64:
            inner = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        if inner:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast


class Resolver:
    def __init__(self, overrides: Iterable[str] = ()) -> None:
        self.overrides = dict(map(_parse_override, overrides))
        self._look_ups = LookUps()

    async def look_up(self, name: str) -> tuple[str, ...] | Failure:
        if name in self.overrides:
            return (self.overrides[name],)
        if is_address(name):
            return (name,)
        found = await self._look_ups.ask(name)
        if not isinstance(found, Exception):
            return found
        if is_unanswered(found):
            return Failure(Trouble.UNREACHABLE, "no name server answered")
        return Failure(Trouble.NO_NAME)

    def close(self) -> None:
        self._look_ups.close()


def _parse_override(text: str) -> tuple[str, str]:
    name, _, address = text.partition(":")
    port, _, rest = address.partition(":")
    if not is_address(address.strip("[]")) and port.isdigit():  # curl's NAME:PORT:ADDRESS
        address = rest
    url = resolve(f"http://{name}/")
    if url is None or not is_address(address.strip("[]")):
        raise UsageError(f"--resolve cannot be {text!r}: expected a name, a colon and an IP address.")
    return name_of(url), address.strip("[]")

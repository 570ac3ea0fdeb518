"""What a run needs of the network layer before it has a gate."""

import ssl

from crawler.fetch.addresses import Resolver
from crawler.fetch.connections import new_loop, trust
from crawler.fetch.cookies import Cookies
from crawler.settings import Settings

__all__ = ["check_settings", "new_loop"]


def check_settings(settings: Settings) -> None:
    """Raise now for what the gate would refuse, before it is saved in a job."""
    Resolver(settings.resolve).close()
    if settings.ca_file:
        trust(settings.ca_file, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    if settings.cookies:
        Cookies(None).add_file(settings.cookies)

"""Turn the many errors of aiohttp and the system into a few kinds of trouble."""

import errno
import os
import ssl

import aiohttp
from aiohttp.http import HttpProcessingError

from crawler.model import Failure, Trouble

# ValueError is what yarl and aiohttp raise for a name or a header that they cannot send.
NETWORK_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError)
_NOT_HTTP = "it is not valid HTTP"


class NotHttpError(ValueError):
    """Not even a browser would read the response. The message, if any, says why, and quotes nothing from it."""


class CutShortError(ConnectionError):
    """The connection was closed before the response was whole."""


class DroppedError(ConnectionError):
    """A reused connection ended with no answer: the server closed it as idle while the request was on its way."""


def describe(error: BaseException, *, was_sent: bool) -> Failure:
    """The details are ours or the system's: aiohttp's messages can hold a proxy's password."""
    if isinstance(error, DroppedError):
        return Failure(Trouble.DROPPED)
    if isinstance(error, NotHttpError):
        return Failure(Trouble.BROKEN, str(error) or _NOT_HTTP)
    causes = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    for cause in causes:
        if objection := getattr(cause, "verify_message", None):
            return Failure(Trouble.BAD_TLS, f"bad certificate: {objection}")
        if isinstance(cause, aiohttp.ClientHttpProxyError):
            return Failure(Trouble.REFUSED, f"the proxy answered {cause.status}")
    root = causes[-1]
    if isinstance(error, TimeoutError):
        return Failure(Trouble.BROKEN if was_sent else Trouble.UNREACHABLE, "timed out")
    if isinstance(root, ssl.SSLError) and not was_sent:
        reason = getattr(root, "reason", None) or ""
        return Failure(Trouble.BAD_TLS, "this port may speak only http" if reason == "WRONG_VERSION_NUMBER" else reason)
    if isinstance(error, HttpProcessingError | aiohttp.ClientResponseError):
        return Failure(Trouble.BROKEN, _NOT_HTTP)
    code = root.errno if isinstance(root, OSError) and not isinstance(root, ssl.SSLError) else None
    detail = os.strerror(code).lower() if code else ""
    if was_sent:
        return Failure(Trouble.BROKEN, detail)
    if code == errno.ECONNREFUSED or isinstance(root, ConnectionError | ValueError):
        through_proxy = any(isinstance(cause, aiohttp.ClientProxyConnectionError) for cause in causes)
        return Failure(Trouble.REFUSED, "by the proxy" if through_proxy else "")
    return Failure(Trouble.UNREACHABLE, detail)

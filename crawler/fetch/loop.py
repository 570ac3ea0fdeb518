"""The event loop of a crawl: uvloop where it exists, with TLS connections that are small while they wait.

A polite crawl keeps thousands of connections idle between turns, and each holds on to buffers as large
as the most that it ever read at once. So they read one TLS record at a time.
"""

import asyncio
import sys
from typing import Any

ONE_RECORD = 17_000  # bytes


class _InSips(asyncio.BufferedProtocol):
    """Stands between a socket and the loop's own TLS protocol. Requests are too small to need write flow control."""

    def __init__(self, tls: asyncio.BufferedProtocol) -> None:
        self._tls = tls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._tls.connection_made(transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return memoryview(self._tls.get_buffer(ONE_RECORD))[:ONE_RECORD]

    def buffer_updated(self, nbytes: int) -> None:
        self._tls.buffer_updated(nbytes)

    def eof_received(self) -> bool | None:
        return self._tls.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._tls.connection_lost(exc)


if sys.platform == "win32":
    new_loop = asyncio.new_event_loop
else:
    import uvloop
    from uvloop.loop import SSLProtocol  # type: ignore[attr-defined]

    class _Loop(uvloop.Loop):
        async def create_connection(self, protocol_factory: Any, *address: Any, **options: Any) -> Any:
            if not (options.get("ssl") and options.get("sock")):  # only aiohttp brings its own socket
                return await super().create_connection(protocol_factory, *address, **options)
            protocol, shaken = protocol_factory(), self.create_future()
            tls = SSLProtocol(self, protocol, options["ssl"], shaken, server_hostname=options["server_hostname"])
            plain: Any = (await super().create_connection(lambda: _InSips(tls), sock=options["sock"]))[0]
            try:
                await shaken
            except BaseException:
                plain.abort()
                raise
            return protocol.transport, protocol

    def new_loop() -> asyncio.AbstractEventLoop:
        return _Loop()

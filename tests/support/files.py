"""A file on a scripted site, served in ranges by a server that may drop, stall or lie."""

import asyncio
import random
from dataclasses import dataclass, field

from tests.support.web import Reply


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


@dataclass
class File:
    """A route. Change its fields between runs, or from `before`."""

    data: bytes
    headers: dict = field(default_factory=lambda: {"ETag": '"1"'})
    drops_after: int | None = None  # bytes of each answer
    stalls: bool = False  # instead of closing the connection there
    takes_ranges: bool = True
    heeds_if_range: bool = True
    states_length: bool = True
    in_206: dict = field(default_factory=dict)  # other headers for those; None leaves one out
    before: object = None  # function(hit), which may return a Reply of its own
    sent: int = 0
    starts: list = field(default_factory=list)  # of the range that each request asked for

    def __call__(self, hit):
        self.starts.append(start := int(hit.headers.get("range", "bytes=0-")[6:-1]))
        if self.before and (reply := self.before(hit)):
            return reply
        if hit.headers.get("if-none-match") in self.headers.values():
            return Reply(status=304)
        is_same = hit.headers.get("if-range") in self.headers.values() or not self.heeds_if_range
        start *= self.takes_ranges and is_same
        body, fields = self.data[start:], {"Content-Type": "application/zip", **self.headers}
        fields |= {"Content-Length": len(body)} if self.states_length else {"Transfer-Encoding": "chunked"}
        if start:
            fields |= {"Content-Range": f"bytes {start}-{len(self.data) - 1}/{len(self.data)}", **self.in_206}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
        head = f"HTTP/1.1 {206 if start else 200} X\r\nConnection: close\r\n{lines}\r\n".encode()
        return Reply(raw=lambda writer: self._send(writer, head, body))

    async def _send(self, writer, head, body):
        part, stalls = body[: self.drops_after], self.stalls
        writer.write(head)
        for at in range(0, len(part), 50_000):
            self.sent += len(piece := part[at : at + 50_000])
            writer.write(piece if self.states_length else b"%x\r\n%s\r\n" % (len(piece), piece))
            await writer.drain()
        if part == body and not self.states_length:
            writer.write(b"0\r\n\r\n")
        if part != body and stalls:
            await asyncio.sleep(600)

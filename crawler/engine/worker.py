"""A process that digests responses. Messages are MessagePack, each after its length in four bytes."""

import signal
import sys
from typing import TypeVar

import msgspec

from crawler.engine.digest import Digest, Recipe, TooHeavyError, digest
from crawler.errors import JobError
from crawler.model import Response
from crawler.units import KIB

Order = tuple[Response, int, bool]  # with the role, and whether heavy bodies are to be refused
Reply = Digest | str | None  # text for a fault of the disk; None for a heavy body, and for "ready"
Message = TypeVar("Message")

_AT_ONCE = 256 * KIB  # of orders, whose replies then go back in one write


def framed(message: object) -> tuple[bytes, bytes]:
    data = msgspec.msgpack.encode(message)
    return len(data).to_bytes(4), data


def unframed(buffer: bytearray, decoder: "msgspec.msgpack.Decoder[Message]") -> list[Message]:
    """Takes the whole messages off the front of the buffer."""
    messages, start = [], 0
    with memoryview(buffer) as view:
        while len(view) >= (end := start + 4 + int.from_bytes(view[start : start + 4])):
            messages.append(decoder.decode(view[start + 4 : end]))
            start = end
    del buffer[:start]
    return messages


def _reply(response: Response, role: int, recipe: Recipe, light: bool) -> Reply:
    try:
        return digest(response, role, recipe, light=light)
    except TooHeavyError:
        return None
    except JobError as error:
        return str(error)


def serve() -> None:
    """The first message is the recipe, and the rest are orders."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the crawl decides when to stop, and closes the pipe
        signal.signal(number, signal.SIG_IGN)
    buffer, decoder = bytearray(), msgspec.msgpack.Decoder(Recipe | Order)
    with open(sys.stdin.fileno(), "rb", buffering=0) as source:
        while data := source.read(_AT_ONCE):
            buffer += data
            replies: list[bytes] = []
            for message in unframed(buffer, decoder):
                if isinstance(message, Recipe):
                    recipe = message
                    replies += framed(None)
                else:
                    response, role, light = message
                    replies += framed(_reply(response, role, recipe, light))
            sys.stdout.buffer.write(b"".join(replies))
            sys.stdout.buffer.flush()

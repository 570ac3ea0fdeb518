"""A process that digests responses. Messages are MessagePack, each after its length in four bytes."""

import signal
import sys
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from crawler.engine.digest import Digest, Recipe, TooHeavyError, digest
from crawler.errors import JobError
from crawler.model import Response

Order = tuple[Response, int, bool]  # with the role, and whether heavy bodies are to be refused
Reply = Digest | str | None  # text for a fault of the disk; None for a heavy body, and for "ready"


def framed(message: object) -> tuple[bytes, bytes]:
    data = msgspec.msgpack.encode(message)
    return len(data).to_bytes(4), data


def _messages(source: BinaryIO) -> Iterator[bytes]:
    while len(size := source.read(4)) == 4 and len(data := source.read(int.from_bytes(size))) == int.from_bytes(size):
        yield data


def _replies(messages: Iterator[bytes]) -> Iterator[Reply]:
    recipe = msgspec.msgpack.decode(next(messages), type=Recipe)
    yield None
    for response, role, light in map(msgspec.msgpack.Decoder(Order).decode, messages):
        try:
            yield digest(response, role, recipe, light=light)
        except TooHeavyError:
            yield None
        except JobError as error:
            yield str(error)


def serve() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the crawl decides when to stop, and closes the pipe
        signal.signal(number, signal.SIG_IGN)
    for reply in _replies(_messages(sys.stdin.buffer)):
        sys.stdout.buffer.write(b"".join(framed(reply)))
        sys.stdout.buffer.flush()

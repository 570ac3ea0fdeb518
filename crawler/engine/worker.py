"""A process that digests responses. Messages are MessagePack, each after its length in four bytes."""

import gc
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


def framed(message: object) -> bytes:
    data = msgspec.msgpack.encode(message)
    return len(data).to_bytes(4) + data


def _messages(source: BinaryIO) -> Iterator[bytes]:
    while len(size := source.read(4)) == 4 and len(data := source.read(int.from_bytes(size))) == int.from_bytes(size):
        yield data


def serve(source: BinaryIO, sink: BinaryIO) -> None:
    messages, orders = _messages(source), msgspec.msgpack.Decoder(Order)
    recipe = msgspec.msgpack.decode(next(messages), type=Recipe)
    reply: Reply = None
    while True:
        sink.write(framed(reply))
        sink.flush()
        response, role, light = orders.decode(next(messages))
        try:
            reply = digest(response, role, recipe, light=light)
        except TooHeavyError:
            reply = None
        except JobError as error:
            reply = str(error)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # the crawl decides when to stop, and closes the pipe
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()
    try:
        serve(sys.stdin.buffer, sys.stdout.buffer)
    except (StopIteration, BrokenPipeError):
        sys.exit(0)

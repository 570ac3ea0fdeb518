"""A child process of the pool. It is apart from `pool.py` so that it starts without asyncio.

Each message follows its length in four bytes. The first is a pickle that says what work to do. Each later one is a list
of orders in MessagePack, answered by a list of as many replies, with None for an order that failed.
"""

import gc
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import Any

import msgspec


def framed(data: bytes) -> list[bytes]:
    return [len(data).to_bytes(4), data]


def serve() -> None:
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    messages = iter(lambda: source.read(int.from_bytes(source.read(4))), b"")
    work, order_type = pickle.loads(next(messages))
    decoder = msgspec.msgpack.Decoder(list[order_type])  # type: ignore[valid-type]
    gc.freeze()
    gc.enable()
    for message in messages:
        sink.writelines(framed(msgspec.msgpack.encode([_reply(work, order) for order in decoder.decode(message)])))
        sink.flush()


def _reply(work: Callable[[Any], Any], order: Any) -> Any:
    try:
        return work(order)
    except Exception:
        sys.stderr.write(traceback.format_exc())
        return None

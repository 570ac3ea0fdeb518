"""Data goes to standard output, and messages to standard error. Neither can steer a terminal."""

import sys
import time
from typing import Any

from crawler.units import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def log_json(event: str, **fields: Any) -> None:
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    print(_as_json({"time": stamp, "event": event, **fields}), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    print(printable(line).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def show_json(value: Any) -> None:
    print(_as_json(value))


def _as_json(value: Any) -> str:
    import json

    import msgspec

    return json.dumps(msgspec.to_builtins(value, enc_hook=str, str_keys=True))  # all ASCII, so all printable

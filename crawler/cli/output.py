"""Data goes to standard output, and messages to standard error. Neither can steer a terminal."""

import sys
from typing import Any

from crawler.units import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    print(printable(line).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def show_json(value: Any) -> None:
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(value, enc_hook=str, str_keys=True)))  # all ASCII, so all printable

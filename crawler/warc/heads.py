"""The heads of HTTP messages and WARC records, which share one syntax."""

from collections.abc import Container, Iterable
from urllib.parse import quote_from_bytes

SECRET_HEADERS = frozenset([b"authorization", b"proxy-authorization", b"cookie", b"set-cookie", b"set-cookie2"])
LONGEST_HEAD = 32_000  # FastWARC gives up on a whole file at the first head over 32 KiB
_NEEDED_TO_REPLAY = (b"content-type:", b"content-encoding:", b"content-length:", b"location:")
_ASCII = bytes(range(128))


def http_head(first_line: bytes, fields: Iterable[tuple[bytes, bytes]], secret: Container[bytes]) -> bytes:
    """A head as it is archived. `secret` holds lower-case names whose values are left out."""
    lines = [first_line]
    for name, value in fields:
        lower = name.lower()
        if lower in secret:
            # Under its own name, a replayer would set the placeholder as a cookie.
            name, value = b"X-Redacted-" + name, b"redacted"
        elif lower == b"transfer-encoding":  # the stored body is no longer chunked
            name = b"X-Original-" + name
        lines.append(name + b": " + value)
    return b"\r\n".join(lines) + b"\r\n\r\n"


def shortened(head: bytes) -> bytes:
    """A head without as many of its longest fields as readers cannot take, and with a note of that."""
    if len(head) <= LONGEST_HEAD:
        return head
    first_line, *lines = head.removesuffix(b"\r\n\r\n").split(b"\r\n")
    room, kept = LONGEST_HEAD - 300, set()
    for n, line in sorted(enumerate(lines), key=lambda f: (not f[1].lower().startswith(_NEEDED_TO_REPLAY), len(f[1]))):
        if len(line) + 2 <= room:
            room -= len(line) + 2
            kept.add(n)
    note = b"X-Head-Shortened: the metadata record holds all of it"
    return b"\r\n".join([first_line[:200], *(lines[n] for n in sorted(kept)), note, b"", b""])


def parse_head(head: bytes) -> tuple[str, dict[str, str]]:
    """The first line, and the fields by lower-case name. Repeated fields are joined with a line feed."""
    # Escaping keeps a Location's raw bytes, whatever their encoding.
    text = head.decode() if head.isascii() else quote_from_bytes(head, _ASCII)
    first_line, *lines = text.rstrip("\r\n").split("\r\n")
    fields: dict[str, str] = {}
    for line in lines:
        name, _, value = line.partition(":")
        name, value = name.lower(), value.strip()
        fields[name] = f"{fields[name]}\n{value}" if name in fields else value
    return first_line, fields

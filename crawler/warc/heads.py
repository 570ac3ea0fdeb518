"""The heads of HTTP messages and WARC records, which share one syntax."""

from collections.abc import Container, Iterable
from urllib.parse import quote_from_bytes

SECRET_HEADERS = frozenset([b"authorization", b"proxy-authorization", b"cookie", b"set-cookie", b"set-cookie2"])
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

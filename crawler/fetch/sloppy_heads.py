"""Spell a response's head strictly, with the meaning that a browser gives it. No I/O.

All that follows relies on the result: `parse_head`, the redaction of secrets, and the programs that replay an archive.
"""

import re
from collections.abc import Iterable

from crawler.fetch.failures import NotHttpError
from crawler.warc.heads import ALWAYS_SECRET

MOST_LINES = 5000
_NAME = rb"[-\w!#$%&'*+.^`|~]+"
STRICT_HEAD = re.compile(rb"HTTP/1\.[01] \d\d\d [^\r\n\0]*\r\n(?:%s:[^\r\n\0]*\r\n){0,%d}\r\n" % (_NAME, MOST_LINES))
# Junk may come first. After a word and a space it is no status line, but part of an error message that quotes one.
STATUS_LINE = re.compile(rb"(?i)(?:\AHTTP|\AICY|(?<!\S )HTTP/([\d.]{1,5}))[ \t]{1,20}(\d\d\d)(?!\d)")
_FIELD = re.compile(rb"(%s)[ \t]*:(.*)" % _NAME)
_HIDDEN = b"X-Redacted-Line: redacted"


def tidied(head: bytes, request_fields: Iterable[str]) -> bytes:
    """`head` starts at its status line. `request_fields` names what the server was sent, and so may echo."""
    first_line, *lines = filter(None, head.replace(b"\0", b" ").splitlines())
    if len(lines) > MOST_LINES:
        raise NotHttpError
    secrets = {_letters(name.encode()) for name in (*ALWAYS_SECRET, *request_fields)}
    return b"\r\n".join([_status_line(first_line), *_fields(lines, secrets), b"\r\n"])


def _status_line(line: bytes) -> bytes:
    found = STATUS_LINE.match(line)
    assert found
    version = b"1.1" if (found[1] or b"") >= b"1.1" else b"1.0"
    return b"HTTP/%s %s %s" % (version, found[2], line[found.end() :].strip())


def _fields(lines: list[bytes], secrets: set[bytes]) -> list[bytes]:
    """A line that is no field is kept as the value of one.

    Secrets are redacted by their field's name, so a line that may hold one under no proper name is dropped here.
    """
    fields: list[bytes] = []
    follows_secret = False
    for line in filter(bytes.strip, lines):
        name, colon, _ = line.partition(b":")
        is_secret = bool(colon) and _letters(name) in secrets
        if field := _FIELD.fullmatch(line):
            fields.append(b"%s:%s" % field.groups())
        elif line[0] in b" \t" and fields and not is_secret and not fields[-1].startswith(b"X-Original-Line:"):
            if fields[-1] != _HIDDEN:
                fields[-1] += b" " + line.strip()
            continue
        else:
            letters = _letters(line)
            is_secret = follows_secret or any(secret in letters for secret in secrets)
            fields.append(_HIDDEN if is_secret else b"X-Original-Line: " + line.strip())
        follows_secret = is_secret
    return fields


def _letters(text: bytes) -> bytes:
    """What stays the same however a name is misspelt."""
    return re.sub(rb"[^a-z0-9]+", b"", text.lower())

"""Cookies on disk: a job's file for each domain, and the user's cookies.txt."""

import hashlib
import json
import os
import re
import string
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from crawler.errors import JobError, UsageError
from crawler.fetch.cookies.cookie import CONTROL, Cookie, place_of, read_date
from crawler.inputs.text import read_text
from crawler.urls import is_address, resolve

# The standard library's reader refuses files that curl and browsers' add-ons write.
_COOKIE_LINE = re.compile(
    r"\.?(?P<domain>\S+)\t(?P<subdomains>\w+)\t(?P<path>[^\t]*)\t(?P<secure>\w+)\t"
    r"(?:(?P<expires>\d{1,19})(?:\.\d*)?|-1)?\t(?P<name>[^\t]*)(?:\t(?P<value>[^\t]*))?\t*"
)


def save_domain(folder: Path, domain: str, cookies: Iterable[Cookie]) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    path = _file_of(folder, domain)
    with open(draft := f"{path}.draft", "w", opener=partial(os.open, mode=0o600)) as file:
        # Unlike msgspec, this can write the surrogates that stand for bytes.
        file.write(json.dumps([msgspec.structs.asdict(cookie) for cookie in cookies]))
    os.replace(draft, path)


def load_domain(folder: Path, domain: str) -> list[Cookie]:
    if not (path := _file_of(folder, domain)).exists():
        return []
    try:
        saved = json.loads(path.read_bytes())
        cookies = msgspec.convert(list(_from_format_1(saved)) if isinstance(saved, dict) else saved, list[Cookie])
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise JobError(f"{path} is damaged. Delete it to go on without the cookies of {domain}.") from error
    return list(filter(_can_be_sent, cookies))


def read_cookies_txt(path: str) -> Iterator[Cookie]:
    """As browsers' add-ons, curl and wget write it."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.removeprefix("#HttpOnly_")
        if not line.strip() or line.startswith("#"):
            continue
        fields = _COOKIE_LINE.fullmatch(line)
        url = fields and resolve(f"https://{fields['domain']}/")
        if not fields or not url:  # the message must not show a cookie
            raise UsageError(f"{path}, line {number}: expected the seven fields of a cookies.txt, between tabs.")
        cookie = Cookie(
            fields["name"],
            fields["value"] or "",
            domain=(domain := place_of(url)[0]),
            path=fields["path"] if fields["path"].startswith("/") else "/",
            host_only=fields["subdomains"].upper() != "TRUE" or is_address(domain),
            secure=fields["secure"].upper() == "TRUE",
            expires=float(fields["expires"] or 0) or None,
        )
        if _can_be_sent(cookie):
            yield cookie


def _file_of(folder: Path, domain: str) -> Path:
    return folder / f"{hashlib.sha256(domain.encode()).hexdigest()[:32]}.json"


def _can_be_sent(cookie: Cookie) -> bool:
    return bool(cookie.pair) and not CONTROL.search(cookie.pair)


def _from_format_1(saved: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Jobs of format 1 have aiohttp's layout, which holds some paths with their escapes undone."""
    for place, by_name in saved.items():
        domain, _, path = place.partition("|")
        for name, fields in by_name.items():
            yield {
                "name": name,
                "value": fields["coded_value"],
                "domain": domain.removesuffix("."),
                "path": quote(fields.get("path") or path or "/", safe=string.punctuation, errors="surrogateescape"),
                "host_only": bool(fields.get("host_only")),
                "secure": bool(fields.get("secure")),
                "expires": fields.get("expires_timestamp") or read_date(fields.get("expires", "")),
            }

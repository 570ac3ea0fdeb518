"""Turn what a user typed for a seed into a URL."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from crawler.discover.traps import MAX_URL_LENGTH
from crawler.inputs.text import read_text, source_name
from crawler.model import Seed
from crawler.urls import absolute, name_of, resolve

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+-]*:(?!\d+(?:[/?#]|$))")
_LOGIN = re.compile(r"(?<=//)([^/?#]*)@")


def parse_seed(text: str, source: str = "", line: int = 0, columns: dict[str, str] | None = None) -> Seed:
    text = text.strip()
    bare = not _SCHEME.match(text)
    typed = f"https://{text}" if bare else text
    url = resolve(typed)
    shown = _LOGIN.sub("", text)
    if url is None or (bare and not re.search(r"[.:]|^localhost$", name_of(url))):
        return Seed(shown, None, source, line, columns=columns, problem="is not an http or https URL")
    if len(url) > MAX_URL_LENGTH:
        return Seed(shown[:200], None, source, line, columns=columns, problem="is too long")
    login = _LOGIN.search(absolute(typed) or "") if "@" in text else None
    return Seed(shown, url, source, line, bare, login and unquote(login[1]), columns)


def read_seed_file(path: str | Path, column: str | None = None) -> Iterator[Seed]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield parse_seed(line, source_name(path), number)

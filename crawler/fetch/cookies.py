"""Cookies, in a jar for each domain.

Apart, they cannot leak through a public suffix, and one busy site cannot push out another's login.
"""

import hashlib
import re
import time
from collections.abc import Sequence
from pathlib import Path

from aiohttp import CookieJar
from yarl import URL

from crawler.errors import JobError, UsageError
from crawler.inputs.text import read_text
from crawler.lru import Lru
from crawler.urls import domain_of, host_of, name_of, resolve

# The standard library's reader refuses files that curl and browsers' add-ons write.
_COOKIE_LINE = re.compile(
    r"\.?(?P<name>\S+)\t(?P<subdomains>\w+)\t(?P<path>[^\t]*)\t(?P<secure>\w+)\t"
    r"(?:(?P<expires>\d{1,19})(?:\.\d*)?|-1)?\t(?P<key>[^\t]*)(?:\t(?P<value>[^\t]*))?\t*"
)


class Cookies:
    def __init__(self, folder: Path | None, cookies_txt: str | None) -> None:
        """With no folder, nothing is saved."""
        self._folder = folder
        self._jars: Lru[str, tuple[CookieJar | None]] = Lru(5000)
        self._unsaved: dict[str, CookieJar] = {}
        if cookies_txt:
            self._add_file(cookies_txt)

    def header_for(self, url: str) -> str:
        if not (jar := self._jar(domain_of(host_of(url)))):
            return ""
        cookies = jar.filter_cookies(URL(url, encoded=True)).values()
        return "; ".join(f"{cookie.key}={cookie.coded_value}" for cookie in cookies)

    def accept(self, url: str, set_cookie_lines: Sequence[str]) -> None:
        domain = domain_of(host_of(url))
        jar = self._jar(domain) or _new_jar()
        jar.update_cookies_from_headers(set_cookie_lines, URL(url, encoded=True))
        self._jars.put(domain, (jar,))
        self._unsaved[domain] = jar

    def _add_file(self, path: str) -> None:
        """Take in a cookies.txt file, as browsers' add-ons, curl and wget write it."""
        for number, line in enumerate(read_text(path).splitlines(), 1):
            line = line.removeprefix("#HttpOnly_")
            if not line.strip() or line.startswith("#"):
                continue
            fields = _COOKIE_LINE.fullmatch(line)
            url = fields and resolve(f"https://{fields['name']}/")
            if not fields or not url:  # the message must not show a cookie
                raise UsageError(f"{path}, line {number}: expected the seven fields of a cookies.txt, between tabs.")
            cookie = f"{fields['key']}={fields['value'] or ''}; Path={fields['path']}"
            cookie += f"; Domain={name_of(url)}" if fields["subdomains"].upper() == "TRUE" else ""
            cookie += "; Secure" if fields["secure"].upper() == "TRUE" else ""
            if expires := int(fields["expires"] or 0):
                cookie += f"; Max-Age={expires - int(time.time())}"
            self.accept(url, [cookie])

    def save(self) -> None:
        while self._folder and self._unsaved:
            domain, jar = self._unsaved.popitem()
            self._folder.mkdir(mode=0o700, exist_ok=True)
            draft = self._folder / f"{_file_name(domain)}.draft"
            jar.save(draft)  # readable by its owner only
            draft.replace(self._folder / _file_name(domain))

    def forget(self) -> None:
        """Another process may have changed the files."""
        self._jars.clear()

    def _jar(self, domain: str) -> CookieJar | None:
        if domain in self._unsaved:
            return self._unsaved[domain]
        known = self._jars.get(domain)
        if known is None:
            known = (self._load(domain),)
            self._jars.put(domain, known)
        return known[0]

    def _load(self, domain: str) -> CookieJar | None:
        if not self._folder or not (path := self._folder / _file_name(domain)).exists():
            return None
        jar = _new_jar()
        try:
            jar.load(path)
        except Exception as error:  # aiohttp passes on whatever its two file formats raise
            raise JobError(f"{path} is damaged. Delete it to go on without the cookies of {domain}.") from error
        return jar


def _new_jar() -> CookieJar:
    return CookieJar(unsafe=True, quote_cookie=False)  # `unsafe` admits hosts that are IP addresses


def _file_name(domain: str) -> str:
    return hashlib.sha256(domain.encode()).hexdigest()[:32] + ".json"

"""Cookies, in a jar for each domain.

Apart, they cannot leak through a public suffix, and one busy site cannot push out another's login.
"""

import hashlib
import http.cookiejar
import io
import os
import time
from collections.abc import Sequence
from pathlib import Path

from aiohttp import CookieJar
from yarl import URL

from crawler.errors import JobError, UsageError
from crawler.inputs.text import read_text
from crawler.lru import Lru
from crawler.urls import domain_of, host_of


class Cookies:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is saved."""
        self._folder = folder
        self._jars: Lru[str, tuple[CookieJar | None]] = Lru(5000)
        self._unsaved: dict[str, CookieJar] = {}

    def header_for(self, domain: str, url: URL) -> str:
        jar = self._jar(domain)
        cookies = jar.filter_cookies(url).values() if jar else ()
        return "; ".join(f"{cookie.key}={cookie.coded_value}" for cookie in cookies)

    def accept(self, domain: str, url: URL, set_cookie_lines: Sequence[str]) -> None:
        jar = self._jar(domain) or _new_jar()
        jar.update_cookies_from_headers(set_cookie_lines, url)
        self._jars.put(domain, (jar,))
        self._unsaved[domain] = jar

    def add_file(self, path: str) -> None:
        """Take in a cookies.txt file, as browsers' add-ons, curl and wget write it."""
        lines = [line.strip("\r\n") for line in read_text(path).splitlines()]
        cookies = http.cookiejar.MozillaCookieJar()
        try:
            # Going through the file's text spares it the comment that `load` wants as a first line.
            source = io.StringIO("\n".join(["# Netscape HTTP Cookie File", *lines]))
            cookies._really_load(source, path, True, True)  # type: ignore[attr-defined]
        except http.cookiejar.LoadError:  # its message would show a cookie
            raise UsageError(f"{path} is not a cookies.txt file: seven fields to a line, between tabs.") from None
        for cookie in cookies:
            name = cookie.domain.lstrip(".")
            line = f"{cookie.name}={cookie.value or ''}; Path={cookie.path}"
            line += f"; Domain={name}" if cookie.domain_specified else ""
            line += f"; Max-Age={cookie.expires - int(time.time())}" if cookie.expires else ""
            line += "; Secure" if cookie.secure else ""
            self.accept(domain_of(host_of(f"https://{name}/")), URL(f"https://{name}/"), [line])

    def save(self) -> None:
        while self._folder and self._unsaved:
            domain, jar = self._unsaved.popitem()
            self._folder.mkdir(mode=0o700, exist_ok=True)
            draft = self._folder / f"draft-{os.getpid()}"
            jar.save(draft)  # readable by its owner only
            draft.replace(self._folder / _file_name(domain))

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

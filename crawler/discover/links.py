"""From a reference as written to the URL that the frontier knows it by."""

import re
from collections.abc import Iterable
from urllib.parse import quote_from_bytes

import webencodings
from turbohtml import Document

from crawler.discover.traps import without_session_id
from crawler.urls import resolve

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


class Base:
    """What the references of one document are relative to."""

    def __init__(self, url: str, encoding: str | None = None) -> None:
        self.url = url
        is_legacy = encoding and not encoding.lower().startswith("utf-")
        self._query_encoding = webencodings.lookup(encoding) if is_legacy else None

    @classmethod
    def of_page(cls, document: Document, url: str) -> "Base":
        return cls(document.base_url(url), document.encoding)

    @property
    def neighbourhood(self) -> tuple[str, object]:
        """Equal for two bases under which every reference that has a path means the same."""
        return self.url.partition("#")[0].partition("?")[0].rpartition("/")[0], self._query_encoding

    def locate(self, reference: str) -> str | None:
        if self._query_encoding and not reference.isascii():
            # Browsers send a path as UTF-8, but a query in the page's own encoding.
            path, mark, query = reference.partition("?")
            reference = path + mark + _NON_ASCII.sub(self._escape, query)
        url = resolve(reference, self.url)
        return url and without_session_id(url)

    def locate_all(self, references: Iterable[str]) -> list[str]:
        """The distinct URLs, in order. Links within the page itself lead nowhere new."""
        distinct = dict.fromkeys([reference.partition("#")[0] for reference in references])
        distinct.pop("", None)
        return list(dict.fromkeys(filter(None, map(self.locate, distinct))))

    def _escape(self, match: re.Match[str]) -> str:
        return quote_from_bytes(webencodings.encode(match[0], self._query_encoding, "xmlcharrefreplace"))

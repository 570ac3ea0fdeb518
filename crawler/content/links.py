"""From a reference as written to the URL that the frontier knows it by."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote_from_bytes

import webencodings
from turbohtml import Document

from crawler.content.traps import MAX_URL_LENGTH, without_session_id
from crawler.urls import resolve

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_SAME_DOCUMENT = re.compile(r"[\x00-\x20]*+(?:https?:)?[\x00-\x20]*+(?:[?#]|\Z)", re.IGNORECASE)
_FILE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
# What a template engine was to fill in. JSON and a GUID have braces too, but no lone name in the outer ones.
# In a query, formulas have them too, so there a placeholder must start a value or a part of a path.
_NAME_IN_BRACES = r"\{(?![0-9a-f-]{32})\s*+[$+?/:]?\w[\w.,|$-]*+\s*+\}"
_PLACEHOLDER = re.compile(
    rf"<\?(?:php|=)|[{{<]%(?![0-9a-f]{{2}})|\A[^{{\\^]*?(?:\$\{{|\{{\{{)|\A(?:[^{{?]*+|[^{{\\^]*[=/]){_NAME_IN_BRACES}",
    re.IGNORECASE,
)
_LONGEST_REMEMBERED = 500


def depends_on_document(reference: str) -> bool:
    """Whether it keeps the document's own name, so that its meaning differs within a folder."""
    return _SAME_DOCUMENT.match(reference) is not None


def _locate(reference: str, base: str | None) -> str | None:
    if ("{" in reference or "<" in reference) and _PLACEHOLDER.search(reference.partition("#")[0]):
        return None
    url = resolve(reference, base)
    return url and without_session_id(url)


_locate_again = lru_cache(10_000)(_locate)  # pages of one folder mostly hold the same links


class Base:
    """What the references of one document are relative to."""

    def __init__(self, url: str, encoding: str | None = None) -> None:
        self.url = url
        self._folder = url.partition("#")[0].partition("?")[0].rpartition("/")[0] + "/"
        self._plain_folder = (
            self._folder if _locate_again("./", self._folder[:_LONGEST_REMEMBERED]) == self._folder else None
        )
        is_legacy = encoding and not encoding.lower().startswith("utf-")
        self._query_encoding = webencodings.lookup(encoding) if is_legacy else None

    @classmethod
    def of_page(cls, document: Document, url: str) -> "Base":
        return cls(document.base_url(url) if document.select("base") else url, document.encoding)

    @property
    def neighbourhood(self) -> tuple[str, object]:
        """Equal for two bases under which every reference that has a path means the same."""
        return self._folder, self._query_encoding

    def locate(self, reference: str) -> str | None:
        if _FILE_NAME.fullmatch(reference) and self._plain_folder:  # most links, and no parser would change them
            return self._plain_folder + reference
        if self._query_encoding and not reference.isascii():
            # Browsers send a path as UTF-8, but a query in the page's own encoding.
            path, mark, query = reference.partition("?")
            reference = path + mark + _NON_ASCII.sub(self._escape, query)
        if len(reference) + len(self._folder) > _LONGEST_REMEMBERED or depends_on_document(reference):
            return _locate(reference, self.url)
        return _locate_again(reference, None if reference.startswith(("http://", "https://")) else self._folder)

    def locate_all(self, references: Iterable[str]) -> list[str]:
        """The distinct URLs, in order. Links within the page itself lead nowhere new."""
        distinct = dict.fromkeys([each.partition("#")[0] for each in references if each[:1] != "#"])
        distinct.pop("", None)
        # One character over the limit is enough to refuse a URL by.
        return list(dict.fromkeys([url[: MAX_URL_LENGTH + 1] for url in map(self.locate, distinct) if url]))

    def _escape(self, match: re.Match[str]) -> str:
        return quote_from_bytes(webencodings.encode(match[0], self._query_encoding, "xmlcharrefreplace"))

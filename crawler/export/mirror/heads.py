"""What only a capture's record tells: the type and name of a download, a redirect's fragment, a `Refresh` header.

Few captures can have such a thing, and each of those is read once: the manifest remembers what it said.
"""

import sqlite3
from collections import deque
from contextlib import suppress
from email.message import Message
from email.utils import collapse_rfc2231_value
from typing import NamedTuple
from urllib.parse import quote

from crawler.content.encoding import DamagedBodyError
from crawler.content.formats import Format, content_type_of, format_of, media_type_of
from crawler.content.headers import refresh_of
from crawler.errors import DamagedRecordError
from crawler.export.mirror.names import ending_of, is_in_doubt
from crawler.model import Capture
from crawler.store.archive import Archive
from crawler.units import MIB

_LONGEST_FIELD = 2000


class Head(NamedTuple):
    media_type: str
    ending: str = ""  # of the name that Content-Disposition gives
    fragment: str = ""  # of a redirect, with its `#`
    refresh: str = ""


class Heads:
    def __init__(self, archive: Archive, database: sqlite3.Connection) -> None:
        self._archive, self._execute = archive, database.execute
        self._execute(
            f"CREATE TABLE IF NOT EXISTS heads (url PRIMARY KEY, record_id, {', '.join(Head._fields)}) WITHOUT ROWID"
        )

    def of(self, capture: Capture) -> Head:
        if not (capture.location or is_in_doubt(capture.url, capture.media_type, has_title=bool(capture.title))):
            return Head(capture.media_type)
        known = self._execute("SELECT * FROM heads WHERE url = ?", (capture.url,)).fetchone()
        if not known or known[1] != capture.record_id:
            with suppress(DamagedRecordError):  # then the URL's last word stands, so that its file keeps its name
                known = (capture.url, capture.record_id, *self._read(capture))
                self._execute("REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?)", known)
        return Head(*known[2:]) if known else Head(capture.media_type)

    def _read(self, capture: Capture) -> Head:
        record, start = self._archive.open(capture), b""
        body = record.body
        with suppress(DamagedBodyError):
            start = next(body, b"")
        if capture.size < MIB:
            deque(record.payload, maxlen=0)  # on to its checksum
        if capture.location:
            return Head(capture.media_type, fragment=_fragment(record.headers.get("location", "").partition("\n")[0]))
        disposition, media_type = _disposition(record.headers), capture.media_type
        ending = ending_of(_filename(disposition))
        if format_of(media_type, capture.url) is not Format.HTML:
            return Head(media_type, ending)
        # Server programs label all their output HTML unless they are told otherwise.
        media_type = media_type_of(content_type_of(record.headers), start)
        is_download = disposition.get_content_disposition() == "attachment" and ending
        if is_download and "htm" not in ending.lower() and format_of(media_type, capture.url) is Format.HTML:
            media_type = media_type_of(None, start)
        return Head(media_type, ending, refresh=refresh_of(record.headers, capture.url))


def _fragment(location: str) -> str:
    """With nothing in it that could end a string or a `url()`."""
    _, mark, fragment = location.partition("#")
    return mark + quote(fragment[:_LONGEST_FIELD], safe="%/?:@!$&*+,;=", errors="surrogateescape")


def _disposition(headers: dict[str, str]) -> Message:
    message = Message()
    field = headers.get("content-disposition", "").partition("\n")[0][:_LONGEST_FIELD]
    message["Content-Disposition"] = field.encode("ascii", "replace").decode()  # only the ending is wanted
    return message


def _filename(disposition: Message) -> str:
    """`filename*` outranks `filename`, and comes after it in the list."""
    try:
        parameters = disposition.get_params([], "Content-Disposition")
        names = [collapse_rfc2231_value(value) for name, value in parameters if name == "filename"]
    except (ValueError, TypeError):
        return ""
    return names[-1].strip() if names else ""

"""Digest a response: bytes in; links, directives and compressed WARC records out.

It depends on nothing but its arguments, so it can run in any process.
"""

from msgspec import Struct

from crawler.content.reading import Contents, Effort, Reading, Recipe, TooHeavyError
from crawler.errors import JobError
from crawler.model import Blob, Mark, Response
from crawler.warc.blobs import chunks_of
from crawler.warc.write import digest_of, new_record_id, request_record, response_record


class Order(Struct, frozen=True, array_like=True):
    response: Response
    role: int  # with none, the body is archived but not read
    is_renewal: bool = False  # it is a 304, for a body that is in the job already
    earlier: str | None = None  # the digest of the payload that this one would displace
    effort: Effort = Effort.REFUSE


class Digest(Struct, frozen=True, array_like=True):
    contents: Contents
    digest: str
    record_id: str
    request_record: bytes
    response_record: Blob
    is_unread: bool = False  # every attempt to read the body failed


Digested = Digest | str | None  # text for a fault of the disk, and None for a body that was not read


def digest(recipe: Recipe, spool: str, order: Order) -> Digested:
    response, stored, record_id = order.response, order.response.stored, new_record_id()
    try:
        payload = stored.digest if stored else "" if order.is_renewal else digest_of(response.body)
        is_changed = bool(payload and order.earlier and payload != order.earlier)
        reading = Reading(response.url, order.role, recipe, order.effort, wants_likeness=is_changed)
        contents = reading.contents(response.status, response.headers, chunks_of(response.body))
        record = Blob(0) if stored or order.is_renewal else response_record(response, record_id, payload, spool)
    except TooHeavyError:
        return None
    except JobError as error:
        return str(error)
    contents.marks |= Mark.TRUNCATED if response.truncated or contents.is_damaged or contents.is_too_large else 0
    return Digest(contents, payload, record_id, b"" if stored else request_record(response, record_id), record)

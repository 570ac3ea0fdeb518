"""Tell a binary file by its first bytes. Scripts that serve downloads often leave their label at text/html."""

import re

from crawler.units import KIB

UNKNOWN = "application/octet-stream"

# Where a signature is also a word, the bytes after it keep a page that starts with that word a page.
_SIGNATURES = {
    "application/pdf": rb"%PDF-\d",
    "application/postscript": rb"%!PS-Adobe-",
    "application/rtf": rb"\{\\rtf1",
    "application/zip": rb"PK(?:\x03\x04|\x05\x06)",  # today's office files too
    "application/x-ole-storage": rb"\xd0\xcf\x11\xe0",  # older ones
    "application/gzip": rb"\x1f\x8b\x08",
    "application/x-7z-compressed": rb"7z\xbc\xaf",
    "application/x-rar-compressed": rb"Rar!\x1a\x07",
    "application/x-tar": rb".{257}ustar(?:\x00|  \x00)",
    "application/x-xz": rb"\xfd7zXZ",
    "application/x-bzip2": rb"BZh\d1AY&SY",
    "application/zstd": rb"\x28\xb5\x2f\xfd",
    "application/vnd.sqlite3": rb"SQLite format 3\x00",
    "application/wasm": rb"\x00asm",
    "application/ogg": rb"OggS\x00",
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a(?![ -~]{7})",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"\x00...ftypavi[fs]",
    "image/bmp": rb"BM....\x00{4}",
    "image/tiff": rb"II\*\x00|MM\x00\*",
    "image/x-icon": rb"\x00\x00[\x01\x02]\x00",
    "font/woff": rb"wOFF",
    "font/woff2": rb"wOF2",
    "font/ttf": rb"\x00\x01\x00\x00",
    "font/otf": rb"OTTO\x00",
    "font/collection": rb"ttcf\x00",
    "audio/mpeg": rb"ID3[\x02-\x04]",
    "audio/wav": rb"RIFF....WAVE",
    "video/mp4": rb"\x00...ftyp",
    "video/webm": rb"\x1a\x45\xdf\xa3",
}
# A script may print a byte-order mark or a blank line before the file.
_ANY_SIGNATURE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:(%s))" % b")|(".join(_SIGNATURES.values()), re.DOTALL)
_PDF_AFTER_WARNING = re.compile(rb"\s*+<br ?/?>.*?\n%PDF-\d\.\d[\r\n]", re.DOTALL)  # as PHP prints them
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_CONTROL = re.compile(rb"[\x01-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # the standard's "binary data bytes", less NUL
_MARKUP = re.compile(rb"\A\s*+<[a-z!?]|<(?:!doctype|html|head|body|meta|title|script|div|a href|br>|/[a-z]+>)", re.I)


def binary_type(start: bytes) -> str | None:
    """The media type of a body that starts so, or None if it may be a page."""
    head = start[:KIB]
    if _PDF_AFTER_WARNING.match(head):
        return "application/pdf"
    if head.startswith((b"<", *_UTF_16_MARKS)):
        return None
    if signature := _ANY_SIGNATURE.match(head):
        return list(_SIGNATURES)[(signature.lastindex or 1) - 1]
    # A tenth of random bytes are control characters. Without its NULs, UTF-16 shows its tags.
    text = head.replace(b"\0", b"")
    is_noise = len(_CONTROL.findall(text)) > max(len(text) // 32, 2)
    return UNKNOWN if is_noise and not _MARKUP.search(text) else None

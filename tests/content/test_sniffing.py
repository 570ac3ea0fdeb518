"""Files that are labelled as pages, and pages that look like files."""

import gzip
import random

import pytest

from crawler.content.formats import is_page, media_type_of

NOISE = random.Random(3).randbytes(2000)
PAGE = "<!doctype html><title>Чай</title><p>" + "Чай и кофе. " * 50


@pytest.mark.parametrize(
    ("start", "media_type"),
    [
        (b"\r\n%PDF-1.7\n1 0 obj <</Type /Catalog>>", "application/pdf"),
        (b"PK\3\4\0\0index.html<html><body>", "application/zip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "application/x-ole-storage"),
        (b"\0\1\0\0\0\x0c", "font/ttf"),
        (b"GIF89a\1\0\1\0\x80", "image/gif"),
        (b"RIFF\n\0\0\0WEBPVP8", "image/webp"),
        (b"\0\0\0\x1cftypavif", "image/avif"),
        (b"a.html".ljust(257, b"\0") + b"ustar\0<html>", "application/x-tar"),
        (b"<br />\n<b>Warning</b>: no such key<br />\n%PDF-1.4\n", "application/pdf"),
        (b"SQLite format 3\0", "application/vnd.sqlite3"),
        (NOISE, "application/octet-stream"),
    ],
)
def test_a_file_labelled_as_a_page_has_its_real_type(start, media_type):
    assert media_type_of("text/html; charset=utf-8", start) == media_type
    assert media_type_of("text/plain", start) == "text/plain"


@pytest.mark.parametrize(
    "start",
    [
        *(PAGE.encode(codec) for codec in ("utf-16", "utf-16-le", "utf-16-be", "utf-8-sig", "koi8-r")),
        b"\0" * 300 + b"\n<p>a\0b",
        b"\x01\x02\x03\x04 Warning<br><html>",
        ("お茶 tea " * 50).encode("iso2022_jp"),
        b"BMW, OTTO and ID3",
        b"GIF89a is a format",
        b"",
    ],
)
def test_a_page_stays_a_page(start):
    assert media_type_of("text/html", start) == "text/html"


def test_the_first_piece_of_a_download_tells_even_when_compressed():
    headers = {"content-type": "text/html", "content-encoding": "gzip"}
    assert not is_page(headers, gzip.compress(b"%PDF-1.4" + NOISE)[:500])
    assert is_page(headers, gzip.compress(PAGE.encode()))
    assert is_page(headers, gzip.compress(NOISE)[:5])

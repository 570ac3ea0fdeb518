"""The `wacz` export: the WARC files, an index and a page list in one zip, as WACZ 1.1.1 lays them out.

All but the WARC bytes comes from the database, and those are read once.
"""

import hashlib
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from crawler.content.text import blank_notes
from crawler.export.destination import shown_path, writing
from crawler.export.formats import ExportOptions
from crawler.export.pages import page_of
from crawler.export.wacz.cdxj import Index
from crawler.export.wacz.packing import PACKING_TABLES, Packing
from crawler.model import Exported, Role
from crawler.scratch import scratch
from crawler.store.catalog import Catalog
from crawler.store.folder import WITHHELD_FOLDER
from crawler.units import CHUNK, show_count
from crawler.version import VERSION
from crawler.warc.write import warc_date


class _Package:
    """A zip that notes the size and checksum of each file put into it."""

    def __init__(self, zip_file: zipfile.ZipFile) -> None:
        self.resources: list[dict[str, Any]] = []
        self._zip = zip_file

    def add(self, path: str, chunks: Iterable[bytes], size: int) -> str:
        """Returns the checksum. Nothing is compressed, so that a replayer can read any range."""
        entry, checksum = zipfile.ZipInfo(path, time.gmtime()[:6]), hashlib.sha256()
        entry.external_attr = 0o100644 << 16
        # ReplayWeb.page misreads a file that is ZIP64 in its own header but not in the directory.
        with self._zip.open(entry, "w", force_zip64=size > zipfile.ZIP64_LIMIT) as member:
            for chunk in chunks:
                checksum.update(chunk)
                member.write(chunk)
        digest = f"sha256:{checksum.hexdigest()}"
        self.resources.append({"name": PurePosixPath(path).name, "path": path, "hash": digest, "bytes": size})
        return digest

    def add_lines(self, path: str, lines: Iterator[bytes]) -> None:
        with tempfile.TemporaryFile() as file:  # to learn the size first
            file.writelines(lines)
            size = file.tell()
            file.seek(0)
            self.add(path, iter(lambda: file.read(CHUNK), b""), size)

    def add_json(self, path: str, value: dict[str, Any]) -> str:
        data = msgspec.json.format(msgspec.json.encode(value))
        return self.add(path, [data], len(data))


class _PageList:
    """The lines of pages.jsonl. Reading them tells the first page, and how many have no text."""

    def __init__(self, job: Catalog, packing: Packing, text: str | None) -> None:
        self.first: dict[str, Any] | None = None
        self.count = self.blanks = 0
        self._job, self._packing, self._text = job, packing, text

    def lines(self) -> Iterator[bytes]:
        header = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": bool(self._text)}
        yield msgspec.json.encode(header) + b"\n"
        for entry in self._entries():
            self.first = self.first or entry
            yield msgspec.json.encode(entry) + b"\n"

    def _entries(self) -> Iterator[dict[str, Any]]:
        job = self._job
        for item in job.items():
            row, capture, answer = item
            page = page_of(job, item) if row.role & Role.PAGE and not self._packing.leaves_out(row.url) else None
            if not (page and capture) or page.noindex or not (page.is_html or row.role & Role.SEED):
                continue
            # Opened at the time of its last 304, a page shows the styles and images of that pass.
            seen = answer if answer and answer.is_renewal else capture
            entry = {"id": str(row.id), "url": page.url, "ts": _iso(seen.at), "title": page.title or page.url}
            extras = {"signals": page.signals, "text": self._text and page.extract_text(self._text)}
            self.count += 1
            self.blanks += extras["text"] == ""
            yield entry | {name: value for name, value in extras.items() if value}


def write_wacz(job: Catalog, options: ExportOptions) -> Exported:
    to = options.to or job.folder.wacz
    with scratch(f"{PACKING_TABLES}; {Index.TABLES}") as database, tempfile.TemporaryDirectory() as spools:
        packing = Packing(job, database, spools)
        index, pages = Index(database, job, packing), _PageList(job, packing, options.text)
        if not index.has_content:
            if packing.withdrawn and options.to is None and job.as_of is None:
                to.unlink(missing_ok=True)  # the job's last archive holds what is now withdrawn
            return Exported("wacz", None, 0, "capture", _withheld_notes(job))
        with writing(job.folder, to) as file, zipfile.ZipFile(file, "w") as zip_file:
            package = _Package(zip_file)
            for warc in packing.warcs:
                package.add(f"archive/{PurePosixPath(warc.path).name}", packing.chunks(warc), packing.size(warc))
            package.add_lines("indexes/index.cdx", index.lines())
            package.add_lines("pages/pages.jsonl", pages.lines())
            checksum = package.add_json("datapackage.json", _manifest(job, package.resources, pages.first))
            package.add_json("datapackage-digest.json", {"path": "datapackage.json", "hash": checksum})
        notes = _withheld_notes(job) + blank_notes(options.text, pages.blanks, pages.count)
        return Exported("wacz", shown_path(to), len(index), "capture", notes)


def _withheld_notes(job: Catalog) -> list[str]:
    if not any(warc.path.startswith(WITHHELD_FOLDER) for warc in job.archive.warcs.values()):
        return []
    count = sum(job.withholds(capture) for _, capture, _ in job.items() if capture)
    return [f"It lacks {show_count(count, 'withheld URL')}, which the csv and jsonl exports list."] if count else []


def _manifest(job: Catalog, resources: list[dict[str, Any]], main_page: dict[str, Any] | None) -> dict[str, Any]:
    settings = job.settings
    fields = {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": settings.title or (main_page and main_page["title"]),
        "contributors": settings.operator and [{"title": settings.operator, "role": "author"}],
        "software": f"polite-crawler/{VERSION}",
        "created": _iso(time.time()),
        "mainPageUrl": main_page and main_page["url"],
        "mainPageDate": main_page and main_page["ts"],
        "resources": resources,
    }
    return {name: value for name, value in fields.items() if value}


def _iso(utc: float) -> str:
    return f"{warc_date(utc)[:23]}Z"  # to the millisecond, as in the index

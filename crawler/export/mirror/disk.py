"""The copy's folder.

Invariant: a file appears whole or not at all, and is left untouched if its bytes would stay the same.
Drafts have a folder of their own, so that those of a killed export are found without a search.
"""

import contextlib
import filecmp
import os
import shutil
from collections.abc import Iterable
from typing import NamedTuple

_DRAFTS = ".drafts"


class Stamp(NamedTuple):
    """Shows that a file is as it was left."""

    size: int
    modified: int  # nanoseconds


class Disk:
    def __init__(self, root: str) -> None:
        self._root = root
        self._draft = f"{root}/{_DRAFTS}/{os.getpid()}"
        self._folder = ""  # the last one made

    def stamp(self, path: str) -> Stamp | None:
        try:
            status = os.stat(f"{self._root}/{path}")
        except FileNotFoundError:
            return None
        return Stamp(status.st_size, status.st_mtime_ns)

    def put(self, path: str, chunks: Iterable[bytes], modified: float) -> Stamp | None:
        target = f"{self._root}/{path}"
        if (folder := target.rpartition("/")[0]) != self._folder:
            for each in (folder, f"{self._root}/{_DRAFTS}"):
                os.makedirs(each, exist_ok=True)
            self._folder = folder
        with open(self._draft, "wb") as draft:
            size = sum(map(draft.write, chunks))
        if (old := self.stamp(path)) and old.size == size:
            filecmp.clear_cache()
            if filecmp.cmp(self._draft, target, shallow=False):
                return old
            if old.modified // 10**9 == int(modified):
                modified += 2  # rsync would take the same size and time for the same file
        os.utime(self._draft, (modified, modified))
        os.replace(self._draft, target)
        return self.stamp(path)

    def remove(self, path: str) -> None:
        """Folders go with their last file."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{self._root}/{path}")
        with contextlib.suppress(OSError):
            while path := path.rpartition("/")[0]:
                os.rmdir(f"{self._root}/{path}")

    def sweep(self) -> None:
        shutil.rmtree(f"{self._root}/{_DRAFTS}", ignore_errors=True)
        self._folder = ""

"""Collect bytes in memory while they are few, and in a temporary file when they are not."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from crawler.errors import JobError
from crawler.model import Blob
from crawler.units import CHUNK, KIB

IN_MEMORY = 512 * KIB


class Spool:
    def __init__(self, folder: Path | str | None, start: Blob | None = None) -> None:
        """With no folder, everything stays in memory. It goes on from `start`, in the same file."""
        self.size = 0
        self._folder = folder
        self._chunks: list[bytes] = []
        self._file: IO[bytes] | None = None
        if start:
            self._go_on_from(start)

    def _go_on_from(self, start: Blob) -> None:
        self.size, self._chunks = start.size, [start.data]
        if start.file:
            self._file = open(start.file, "r+b")  # noqa: SIM115
            self._file.seek(start.size)

    def write(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        if self._file or (self._folder and self.size + len(chunk) > IN_MEMORY):
            try:
                if self._file is None:
                    self._file = tempfile.NamedTemporaryFile(dir=self._folder, delete=False)  # noqa: SIM115
                self._file.writelines(self._chunks)
                self._file.flush()
            except OSError as error:  # must not pass for the network's fault
                raise JobError(f"Cannot write in {self._folder}: {error.strerror}.") from error
            self._chunks.clear()
        self.size += len(chunk)

    def move_to(self, path: Path) -> None:
        """From now on, all the bytes are in this file."""
        if (blob := self.finish()).file:
            os.replace(blob.file, path)
        else:
            path.write_bytes(blob.data)
        self._go_on_from(Blob(blob.size, file=str(path)))

    def so_far(self) -> Blob:
        return Blob(self.size, file=self._file.name) if self._file else Blob(self.size, b"".join(self._chunks))

    def finish(self) -> Blob:
        if self._file:
            self._file.close()
        return self.so_far()


def chunks_of(blob: Blob) -> Iterator[bytes]:
    if blob.file is None:
        yield blob.data
        return
    with open(blob.file, "rb") as file:
        while chunk := file.read(min(CHUNK, blob.size - file.tell())):  # after a kill, the file may hold more
            yield chunk


def end_of(blob: Blob, size: int) -> bytes:
    """Its last bytes, or none if its file is gone or short."""
    if blob.file is None:
        return blob.data[-size:]
    with contextlib.suppress(OSError), open(blob.file, "r+b") as file:
        file.seek(blob.size - size)
        if len(end := file.read(size)) == size:
            return end
    return b""

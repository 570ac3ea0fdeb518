"""Collect bytes in memory while they are few, and in a temporary file when they are not."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from crawler.errors import JobError
from crawler.model import Blob
from crawler.units import CHUNK, KIB

IN_MEMORY = 512 * KIB


class Spool:
    def __init__(self, folder: Path | str | None) -> None:
        """With no folder, everything stays in memory."""
        self.size = 0
        self._folder = folder
        self._chunks: list[bytes] = []
        self._file: IO[bytes] | None = None

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._chunks.append(chunk)
        if self._folder and self.size > IN_MEMORY:
            try:
                if self._file is None:
                    self._file = tempfile.NamedTemporaryFile(dir=self._folder, delete=False)  # noqa: SIM115
                self._file.writelines(self._chunks)
                self._file.flush()
            except OSError as error:  # must not pass for the network's fault
                raise JobError(f"Cannot write in {self._folder}: {error.strerror}.") from error
            self._chunks.clear()

    def finish(self) -> Blob:
        if self._file is None:
            return Blob(self.size, b"".join(self._chunks))
        self._file.close()
        return Blob(self.size, file=self._file.name)


def chunks_of(blob: Blob) -> Iterator[bytes]:
    if blob.file is None:
        yield blob.data
        return
    with open(blob.file, "rb") as file:
        while chunk := file.read(CHUNK):
            yield chunk

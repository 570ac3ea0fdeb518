"""Where an export that is a single file goes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from crawler.errors import JobError, UsageError
from crawler.files import replacing
from crawler.store.folder import WARC_FOLDER, WITHHELD_FOLDER, JobFolder


def shown_path(to: Path | None) -> str | None:
    """None stands for standard output."""
    return None if to is None or str(to) == "-" else str(to)


@contextmanager
def writing(job: JobFolder, to: Path | None) -> Iterator[BinaryIO]:
    """A file appears only once it is whole."""
    if to is None or shown_path(to) is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if to.is_dir():
        raise UsageError(f"{to} is a folder. For this format, --to takes the name of a file.")
    target = outside_the_record(job, to)
    is_stream = to.exists() and not to.is_file()  # a pipe or a device must not be replaced
    try:
        if not is_stream:
            target.parent.mkdir(parents=True, exist_ok=True)
        with open(to, "wb") if is_stream else replacing(target) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise JobError(f"Cannot write {to}: {error.strerror}.") from error


def outside_the_record(job: JobFolder, to: Path) -> Path:
    """The real path, which must not be one of the files that views are made from."""
    target, folder = to.resolve(), job.path.resolve()
    name = target.relative_to(folder).parts[0] if folder in target.parents else ""
    kept = (WARC_FOLDER, WITHHELD_FOLDER, job.settings_file.name, job.store_file.name, job.cookies.name, job.torn.name)
    if name in kept or name.startswith(job.database.name):
        raise UsageError(f"{to} belongs to the job itself. Choose another --to.")
    return target

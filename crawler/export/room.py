"""Stop a view before it takes a disk below `--min-free`."""

import os
import shutil
import tempfile
from pathlib import Path

from crawler.errors import JobError
from crawler.store.catalog import Catalog
from crawler.units import MIB, show_size

_BETWEEN_LOOKS = 4 * MIB


class Room:
    """The space on the disk of one folder."""

    def __init__(self, folder: Path, min_free: int) -> None:
        self._folder, self._min_free = folder, min_free
        self._granted = 0

    def take(self, size: int) -> None:
        """Call it before writing that many bytes."""
        self._granted -= size
        if self._granted < 0:
            # Other processes write too, so the looks come more often as the room runs out.
            self._granted = min(self.require(size) // 16, _BETWEEN_LOOKS)

    def require(self, size: int) -> int:
        """Returns how much more would fit."""
        free = shutil.disk_usage(self._folder).free
        if size and free - size < self._min_free:
            raise JobError(
                f"The disk of {self._folder} has {show_size(free)} free, and this view would leave less than "
                f"{show_size(self._min_free)} (--min-free). Make room or lower that, then repeat the command."
            )
        return free - size - self._min_free


def temporary_room(job: Catalog) -> Room:
    """A disk that is only for temporary files may well be smaller than `--min-free`."""
    folder = Path(tempfile.gettempdir())
    is_shared = os.stat(folder).st_dev == os.stat(job.folder.path).st_dev
    return Room(folder, job.settings.min_free if is_shared else 0)

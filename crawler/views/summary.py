"""What a run came to, and the exit status that says so."""

from pathlib import Path

from msgspec import Struct

from crawler.model import Ending, Role, State
from crawler.store import meta
from crawler.store.doubts import DOUBTS
from crawler.views.export import Exported
from crawler.views.progress import Progress, progress_of
from crawler.views.snapshot import Snapshot

_AT_A_LIMIT = (Ending.MAX_PAGES, Ending.MAX_BYTES, Ending.MAX_TIME)
_FEW = 20_000  # examples are sought among this many URLs, the first found


class Summary(Struct, frozen=True):
    job: Path
    ending: Ending
    progress: Progress
    has_captures: bool  # from any pass
    is_bad_pass: bool  # most pages failed or became alike, so the views stay as they were
    doubted_origins: list[str]  # the same for single sites, in a pass that is otherwise good
    out_of_scope: int  # links seen in this run
    out_of_scope_example: str | None
    examples: dict[State, tuple[str, str | None]]  # a URL and its reason
    views: list[Exported] = []

    @property
    def exit_status(self) -> int:
        """0 done or at a limit, 1 failure, 3 pages are left."""
        if self.is_bad_pass or self.ending is Ending.MIN_FREE or any(not view.count for view in self.views):
            return 1
        if self.ending in _AT_A_LIMIT:
            return 0
        if self.ending is Ending.DONE and not self.progress.captured:
            return 1
        return 3 if self.progress.pages.get(State.QUEUED) else 0

    @property
    def wants_views(self) -> bool:
        return self.exit_status in (0, 3) and self.ending is not Ending.STOPPED and self.has_captures


def summary_of(job: Snapshot, ending: Ending) -> Summary:
    reader, progress = job.reader, progress_of(job)
    doubts = list(reader.rows(tuple[str, bool], f"WITH {DOUBTS} SELECT * FROM doubted LIMIT 10"))
    out_of_scope, example = meta.read(reader, "out_of_scope", [0, None])
    examples = reader.rows(
        tuple[State, str, str | None],
        f"""SELECT state, url, reason FROM (SELECT * FROM urls ORDER BY id LIMIT $1) AS first
        WHERE reason IS NOT NULL ORDER BY role & {Role.PAGE}, id DESC""",
        _FEW,
    )
    return Summary(
        job=job.folder.path,
        ending=ending,
        progress=progress,
        has_captures=bool(reader.value("SELECT 1 FROM captures WHERE good AND status < 300 LIMIT 1")),
        is_bad_pass=any(whole_pass for _, whole_pass in doubts),
        doubted_origins=[origin for origin, whole_pass in doubts if not whole_pass],
        out_of_scope=out_of_scope,
        out_of_scope_example=example,
        examples={state: (url, reason) for state, url, reason in examples},
    )

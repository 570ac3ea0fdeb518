"""Make a job whole again from its own files, with no network."""

from msgspec import Struct

from crawler.errors import JobError
from crawler.model import Say, State
from crawler.reports.progress import progress_of
from crawler.run.repair.exchanges import warc_paths
from crawler.run.repair.replay import rebuild
from crawler.store import facts, meta, passes, queries, recovery
from crawler.store.catalog import catalog_of
from crawler.store.folder import JobFolder
from crawler.store.migration import migrate
from crawler.warc.files import FILE_SPAN, place


class Repaired(Struct, frozen=True):
    was_rebuilt: bool
    pass_number: int
    urls: int
    queued: int  # of those, what a run has yet to fetch


async def repair(folder: JobFolder, say: Say) -> Repaired:
    if not warc_paths(folder):
        folder.require()
    with folder.locked():
        if folder.is_sound():
            if folder.has_workers():
                raise JobError(f"Workers are running on {folder.path}. Wait for them, or stop them.")
            await _write_off_losses(folder, say)
        if was_rebuilt := not folder.is_sound() or _has_uncounted_files(folder):
            async with folder.replacing_database() as draft:
                await rebuild(draft, say)
        recovery.forget_notes(folder)
        with catalog_of(folder) as job:
            counts = (progress := progress_of(job)).urls
            return Repaired(was_rebuilt, progress.pass_number, sum(counts.values()), counts.get(State.QUEUED, 0))


async def _write_off_losses(folder: JobFolder, say: Say) -> None:
    with catalog_of(folder) as job:
        for number in job.archive.warcs.keys() - {row.id for row in job.archive.missing()}:
            for capture in queries.captures_in_span(job.reader, place(number, 0), place(number, FILE_SPAN)):
                job.archive.is_whole(capture.id)  # which leaves a note of any damage
    async with folder.in_transaction() as store:
        await migrate(folder, store)
        if await recovery.give_up_lost(folder, store, say) and (last := await passes.last_pass(store)):
            await passes.reopen(store, last.number)
        await meta.put(store, "verdict", None)
        await facts.save(folder, store, facts.read(folder))


def _has_uncounted_files(folder: JobFolder) -> bool:
    """Those that were written off and are back, and those that are newer than a database from a backup."""
    with folder.reading() as reader:
        written_off = dict(queries.warcs_with_written_off_end(reader))
    return any(
        (name := path.relative_to(folder.path).as_posix()) not in written_off
        or 0 < written_off[name] <= path.stat().st_size
        for path in warc_paths(folder)
    )

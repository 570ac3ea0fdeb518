"""The `changes` command."""

import json
from argparse import Namespace
from collections import Counter

from msgspec.structs import asdict

from crawler.api.job import Job
from crawler.cli.output import say, show
from crawler.cli.wording import resume_command
from crawler.reports.changes import changes_of
from crawler.store.catalog import Catalog


def changes(arguments: Namespace) -> int:
    with Job(arguments.job).catalog() as job:
        (_show_json if arguments.json else _show_lines)(job)
    return 0


def _show_lines(job: Catalog) -> None:
    counts = Counter[str]()
    for each in changes_of(job):
        counts[each.change] += 1
        show(f"{each.change:<8}{each.url}" + (f" -> {each.location}" if each.location else ""))
    so_far = "" if job.current_pass.finished_at else ", so far"
    tally = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("new", "changed", "gone"))
    say(f"Pass {job.current_pass.number}{so_far}: {tally}.")
    if job.doubted:
        say(
            "Sites whose pages mostly failed or look alike are left out. "
            f"If the change is real, run: {resume_command(job.folder.path)} --accept-pass"
        )


def _show_json(job: Catalog) -> None:
    """One object, whose list is written as it is read: it may be a million long."""
    latest = job.current_pass
    head = {"pass_number": latest.number, "is_finished": bool(latest.finished_at), "is_in_doubt": bool(job.doubted)}
    print(json.dumps(head).removesuffix("}"), end=', "changes": [')
    for number, each in enumerate(changes_of(job)):
        print(", " if number else "", json.dumps(asdict(each)), sep="", end="")
    print("]}")

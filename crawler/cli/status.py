"""The `status` command."""

from argparse import Namespace

from crawler.api.job import Job
from crawler.cli.output import show, show_json
from crawler.cli.wording import count_lines, waiting_lines


def status(arguments: Namespace) -> int:
    job = Job(arguments.job)
    progress = job.progress()
    if arguments.json:
        show_json(progress)
        return 0
    state = "running" if job.is_running else "finished" if progress.is_finished else "not finished"
    show(f"Pass {progress.pass_number} is {state}.")
    for line in [*count_lines(progress), *waiting_lines(progress)]:
        show(line)
    return 0

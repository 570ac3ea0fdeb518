"""The `export` command."""

from argparse import Namespace

from crawler.api.job import Job
from crawler.cli.output import say
from crawler.cli.parser import settings_in
from crawler.cli.wording import export_lines


def export(arguments: Namespace) -> int:
    view = Job(arguments.job).export(
        arguments.format, arguments.to, text=arguments.text, as_of=arguments.as_of, **settings_in(arguments)
    )
    for line in export_lines(view):
        say(line)
    return 0 if view.count else 1

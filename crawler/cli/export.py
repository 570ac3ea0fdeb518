"""The `export` command."""

from argparse import Namespace
from datetime import UTC, date, datetime, time

from crawler.api.job import Job
from crawler.cli.output import say
from crawler.cli.parser import settings_in
from crawler.cli.wording import export_lines
from crawler.errors import UsageError


def export(arguments: Namespace) -> int:
    as_of = None if arguments.as_of is None else _moment(arguments.as_of)
    view = Job(arguments.job).export(
        arguments.format, arguments.to, text=arguments.text, as_of=as_of, **settings_in(arguments)
    )
    for line in export_lines(view):
        say(line)
    return 0 if view.count else 1


def _moment(text: str) -> float:
    try:
        moment = datetime.combine(date.fromisoformat(text), time.max)  # a day counts to its end
    except ValueError:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise UsageError(
                f"--as-of cannot be {text!r}: expected a date or time such as 2026-03-01 or 2026-03-01T14:30."
            ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

"""The `why` command."""

from argparse import Namespace

from crawler.api.job import Job
from crawler.cli.output import show, show_json

_ENDS = 10  # steps that are shown at each end of a long route


def why(arguments: Namespace) -> int:
    explanation = Job(arguments.job).why(arguments.url)
    if arguments.json:
        show_json(explanation)
        return 0
    for line in [explanation.url, explanation.outcome, *explanation.notes]:
        show(line)
    width = max((len(step.how) for step in explanation.route), default=0)
    steps = [f"{step.how:<{width}}  {step.url}" for step in explanation.route]
    if len(steps) > 3 * _ENDS:
        steps[_ENDS:-_ENDS] = [f"({len(steps) - 2 * _ENDS:,} more steps, which --json lists)"]
    for heading, lines in [("How it was found:", steps), ("The owner's wishes about use:", explanation.signals)]:
        if lines:
            show()
            show(heading)
        for line in lines:
            show(f"  {line}")
    return 0

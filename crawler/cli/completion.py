"""The `completion` command."""

from argparse import Namespace

import shtab

from crawler.cli.parser import build_parser


def completion(arguments: Namespace) -> int:
    print(shtab.complete(build_parser(), arguments.shell))
    return 0

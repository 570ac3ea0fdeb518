"""The `crawler` command: thin commands over the public API."""

from crawler.cli.main import main

__all__ = ["main"]

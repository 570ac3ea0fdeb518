"""The `crawler` command: thin commands over the public API."""

import signal
from typing import NoReturn


def main() -> NoReturn:
    # Until the imports are done there is nothing to tidy up, and Ctrl-C within one would show a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from crawler.cli.running import run_and_exit

    run_and_exit()

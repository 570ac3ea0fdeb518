"""What a library must leave alone, but a command that crawls may do to its process."""

import contextlib
import gc
import importlib
import os
import sys


def import_for_crawling() -> None:
    """Load a run's code, without the garbage collections and certificates that would take a fifth of that time."""
    # On import, aiohttp reads the system's certificates twice, for TLS contexts that we never use.
    named = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    gc.disable()
    try:
        importlib.import_module("crawler.api.crawl")
    finally:
        os.environ.pop("SSL_CERT_FILE")
        os.environ.update({} if named is None else {"SSL_CERT_FILE": named})
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)
        gc.enable()


def allow_many_sockets() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(10_000, hard % 2**63)), hard))

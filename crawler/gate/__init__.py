"""Requests go in, and results come out. No request leaves in any other way, and nothing else writes a host."""

from crawler.fetch.connections import new_loop
from crawler.fetch.transport import check_settings

__all__ = ["check_settings", "new_loop"]  # what a run needs of the network before it has a gate

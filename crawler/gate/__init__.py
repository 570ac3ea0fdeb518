"""Requests go in, and results come out. No request leaves in any other way, and nothing else writes a host."""

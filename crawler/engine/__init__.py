"""The loop of a crawl, and the gate that every request passes."""

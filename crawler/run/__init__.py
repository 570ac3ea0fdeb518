"""One run on a job. Start reading at `loop.py`."""

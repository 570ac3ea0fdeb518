"""Build, append and read WARC 1.1 records."""

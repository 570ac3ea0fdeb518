"""Everything that is computed from a job. Views read the database and the WARC files, never the network."""

"""One web page about a job: live under `crawler serve`, and as a single file with `export --format report`."""

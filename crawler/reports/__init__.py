"""Tell about a job: its progress, its URLs, its conduct. Nothing here reaches the network."""

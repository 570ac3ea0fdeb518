"""Who may be asked for what, and when. No I/O and no clock: `now` is always an argument."""

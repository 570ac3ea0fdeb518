"""Read what users hand in: seed lists, config files and credentials."""

"""The store on SQLite, which needs no set-up and serves one crawl at a time."""

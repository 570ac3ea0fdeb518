"""Links in pages, stylesheets, scripts and sitemaps, and which of them to follow. No I/O."""

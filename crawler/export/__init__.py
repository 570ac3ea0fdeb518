"""Write a job out: the offline copy, WACZ, tables and Markdown. Nothing here reaches the network."""

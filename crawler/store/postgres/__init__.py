"""The store on PostgreSQL, which any number of workers share. It needs the extra `postgres`."""

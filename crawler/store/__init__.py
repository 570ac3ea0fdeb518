"""The job's folder and database. SQL is written once, in the form that PostgreSQL and SQLite share."""

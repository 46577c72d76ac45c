"""The database. Each function takes a connection, and `Database` runs it as one transaction."""

"""Postgres: the server, the schema, and the records that make a run durable."""

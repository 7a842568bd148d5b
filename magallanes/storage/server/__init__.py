"""The embedded Postgres: finding its programs, and starting and stopping it."""

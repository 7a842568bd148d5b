"""Measurements beside the usual tools, on public data."""

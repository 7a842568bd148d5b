"""The report: its claims and citations, their checking, and its formats."""

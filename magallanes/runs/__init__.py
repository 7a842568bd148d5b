"""The life of a run: start, stop, resume and publish."""

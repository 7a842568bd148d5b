"""The model that needs no key: it plans, searches, reads and quotes by rule."""

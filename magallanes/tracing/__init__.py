"""Traces: derived from the event log, sent to Langfuse, and read back to count rework."""

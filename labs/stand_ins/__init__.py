"""Loopback servers that stand in for a model, the web and Langfuse, behind their real clients."""

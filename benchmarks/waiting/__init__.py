"""How long a person waits for a keyless report on a source never seen before, and for the next one on it."""

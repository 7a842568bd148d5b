"""The StateGraph: its nodes, notes, context window and prompts."""

"""What is remembered between runs, and how far it is trusted."""

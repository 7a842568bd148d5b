"""What the agent can do. A module here that lists tools in `TOOLS` gives them to every run."""

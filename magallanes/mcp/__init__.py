"""The MCP server: tools through which another agent starts research, follows it and reads the report."""

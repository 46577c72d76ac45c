"""The MCP front: councils for other agents."""

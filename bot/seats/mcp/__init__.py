"""The MCP servers whose tools seats use."""

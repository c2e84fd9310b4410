"""The MCP layer: tools, resources, prompts and transports."""

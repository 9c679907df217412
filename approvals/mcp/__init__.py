"""MCP health: the breaker in the gate, and reconnects for the servers that an admin registered."""

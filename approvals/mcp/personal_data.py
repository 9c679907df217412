"""What an erasure does to MCP servers."""

from approvals.mcp.models import McpServer
from audit.erasure.registry import covers

covers(McpServer, "organization_id")

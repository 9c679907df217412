name: mcp
description: Keeps an agent from spending its turns on an MCP server that is down.
rules:
  - id: mcp.health
    aliases: [pre:mcp-health-check, post:mcp-health-check]
    check: true
    effect: deny
    profiles: [standard]
    reason: This MCP server is unhealthy.
    instead: Go on with other tools meanwhile, or tell the user if the task needs this server.
    settings:
      backoff_seconds: 30.0
      max_backoff_seconds: 600.0
      per_developer: true
      trust_seconds: 120.0
      probe_seconds: 5.0

"""A real MCP server on loopback, from the official SDK, that a test can stop and start again."""

import threading

import uvicorn
from mcp.server.mcpserver import MCPServer

from tests.support.programs import eventually, free_port


class Mcp:
    def __init__(self, **tools):
        self.tools = tools
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        #: Answers every request with this status, if set.
        self.status = None
        self.requests = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        server = MCPServer("docs", log_level="WARNING")
        for name, tool in self.tools.items():
            server.add_tool(tool, name)
        real = server.streamable_http_app()

        async def app(scope, receive, send):
            if scope["type"] == "http":
                self.requests.append((scope["path"], dict(scope["headers"])))
                if status := 204 if scope["path"] == "/restart" else self.status:
                    await send({"type": "http.response.start", "status": status})
                    return await send({"type": "http.response.body"})
            return await real(scope, receive, send)

        options = {"loop": "asyncio", "log_config": None, "timeout_graceful_shutdown": 1}
        self.server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", self.port, **options))
        self.thread = threading.Thread(target=self.server.run)
        self.thread.start()
        eventually(lambda: self.server.started)

    def stop(self):
        self.server.should_exit = True
        self.thread.join()

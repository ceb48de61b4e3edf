"""An MCP server on the real SDK.

usage: mcp_server.py [sessions | stateless | sse]     With an argument it serves HTTP, and prints its port.
"""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("shop", log_level="ERROR")


@server.tool()
def list_orders(limit: int) -> str:
    # A long result is cut into several writes, which is what parallel calls can mix up.
    return f"none of the last {limit}".ljust(20_000)


if __name__ == "__main__" and len(sys.argv) == 1:
    server.run()
elif __name__ == "__main__":
    kind = sys.argv[1]
    app = server.sse_app() if kind == "sse" else server.streamable_http_app(stateless_http=kind == "stateless")
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])

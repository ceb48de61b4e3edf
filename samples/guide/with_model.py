"""Runs a command beside a scripted model on loopback, so that the guide needs no account and no network.

The model misnames a key in every fourth call, unless the tool is strict.

usage: with_model.py COMMAND...
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def reply_to(request: Json) -> Json:
    order = request["messages"][0]["content"].split()[1]
    head = {"type": "message", "id": f"msg_{order}_{len(request['messages'])}", "role": "assistant"}
    if len(request["messages"]) > 1:
        return head | {"content": [{"type": "text", "text": "Your refund is on its way."}], "stop_reason": "end_turn"}
    drifts = int(order[2:]) % 4 == 0 and not request["tools"][0].get("strict")
    arguments = {"order_id": order, "amountCents" if drifts else "amount_cents": 1250, "reason": "damaged"}
    call = {"type": "tool_use", "id": f"toolu_{order[2:]}", "name": "refund_order", "input": arguments}
    return head | {"content": [call], "stop_reason": "tool_use"}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        body = json.dumps(reply_to(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    variables = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
    sys.exit(subprocess.run(sys.argv[1:], env=os.environ | variables, check=False).returncode)

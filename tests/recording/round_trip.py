"""Runs samples/record.py for real: the openai package against a mock on loopback, with the inspector following.

usage: round_trip.py DRIFTGATE
"""

import json
import queue
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import openai

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "samples"), str(ROOT / "benches")]

from record import Recorder  # noqa: E402
from terminal import Terminal  # noqa: E402

Json = dict[str, Any]

SCHEMAS = ROOT / "samples" / "schemas"
TOOL = {"type": "function", "name": "lookup_order"}
AGENT = {
    "id": "agent_1",
    "model": "mock-model",
    "tools": [TOOL | {"parameters": json.loads((SCHEMAS / "lookup_order.schema.json").read_text())}],
    "text": {"format": {"type": "json_schema", "schema": json.loads((SCHEMAS / "card.schema.json").read_text())}},
}
SESSION = {"id": "sess_1", "object": "agent.session", "status": "idle", "required_actions": [], "agent": AGENT}
ARGUMENTS = [
    {"order_id": "A-1042", "include_lines": True},
    {"orderId": "A-1042", "include_lines": True},
    {"order_id": "A-1042", "include_lines": "yes"},
]
CARD = {"order_id": "A-1042", "status": "paid", "summary": "It is paid."}

inputs: queue.Queue[Json] = queue.Queue()


class Mock(BaseHTTPRequestHandler):
    sent = 0

    def log_message(self, *_: Any) -> None:
        pass

    def begin(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def do_POST(self) -> None:
        for event in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["events"]:
            inputs.put(event)
        self.begin(202, "application/json")

    def do_GET(self) -> None:
        if "/events" in self.path:
            self.begin(200, "text/event-stream")
            self.play_turn()
        else:
            self.begin(200, "application/json")
            self.wfile.write(json.dumps(SESSION).encode())

    def event(self, kind: str, **fields: Any) -> None:
        self.sent += 1
        event = {"type": f"agent.session.{kind}", "event_id": f"evt_{self.sent}", **fields}
        self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def play_turn(self) -> None:
        inputs.get(timeout=60)
        place = {"session_id": "sess_1", "turn_id": "turn_1"}
        turn = {"id": "turn_1", "object": "agent.session.turn", "session_id": "sess_1", "subagent_id": None}
        self.event("turn.created", **place, turn=turn | {"status": "queued"})
        self.event("in_progress", session=SESSION | {"status": "in_progress"})
        for number, arguments in enumerate(ARGUMENTS):
            ids = {"turn_id": "turn_1", "call_id": f"call_{number}"}
            call = {"type": "function_call", **ids, "name": "lookup_order", "arguments": arguments}
            self.event("turn.item.added", **place, item=call | {"id": f"fc_{number}", "status": "in_progress"})
            self.event("requires_action", session=SESSION | {"status": "requires_action", "required_actions": [call]})
            result = inputs.get(timeout=60)
            echo = {"type": "function_call_output", "id": f"fco_{number}", **ids, "error": result.get("error")}
            echo |= {"output": result.get("output"), "status": "completed" if result["success"] else "failed"}
            self.event("turn.item.added", **place, item=echo)
        message = {"type": "message", "id": "msg_1", "turn_id": "turn_1", "role": "assistant", "status": "completed"}
        content = [{"type": "output_text", "text": json.dumps(CARD)}]
        self.event("turn.item.done", **place, item=message | {"phase": "final_answer", "content": content})
        self.event("turn.completed", **place, turn=turn | {"status": "completed"})
        self.event("idle", session=SESSION)


def main(driftgate: str, path: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/v1"
    client = openai.OpenAI(api_key="mock", base_url=address, http_client=openai.DefaultHttpxClient(trust_env=False))

    with Terminal([driftgate, path]) as screen:
        screen.wait_for("Waiting")

        def lookup_order(arguments: Json) -> Json:
            # Each call must be on the screen, with its verdict, before the host has answered it.
            screen.wait_for("PASS" if arguments == ARGUMENTS[0] else "FAIL")
            return {"order": arguments["order_id"]}

        log = Recorder(str(path))
        log.watch_inputs(client)
        handlers = {"lookup_order": lookup_order}
        with client.beta.agents.sessions.stream(
            "sess_1", input="Is it paid?", tool_handlers=handlers, on_tool_error=log.tool_error
        ) as stream:
            kinds = [event.type for event in log.events(stream)]
        screen.wait_for("breach")
    assert kinds[-1] == "agent.session.idle", kinds

    command = [driftgate, "extract", "--format", "jsonl", "-p", "$.result", "-p", "$.output", str(path)]
    report = subprocess.run(command, capture_output=True, text=True, check=False)
    rows = [(row["gate"], *row["values"].values()) for row in map(json.loads, report.stdout.splitlines())]
    assert rows == [
        ("pass", ["success"], [{"order": "A-1042"}]),
        ("fail", ["error"], ["KeyError in execution: 'order_id'"]),
        ("fail", ["success"], [{"order": "A-1042"}]),
        ("pass", [None], [None]),
    ], rows
    print(f"recorded and followed {len(rows)} rows with openai {openai.__version__}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder) / "agent.jsonl")

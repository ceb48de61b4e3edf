"""A scripted model on loopback, which speaks Chat Completions, Responses and Anthropic Messages.

It calls `list_orders` with a limit of "20", where the schema wants a number, and answers once that has a result.
"""

import json
import threading
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

TOOL = "list_orders"
ARGUMENTS = json.dumps({"limit": "20"})
ANSWER = "There are no orders."


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def has_result(request: Json) -> bool:
    history = json.dumps(request.get("messages") or request["input"])
    return any(sign in history for sign in ('"tool_call_id"', '"function_call_output"', '"tool_result"'))


def chat(request: Json) -> Json | Iterator[Json]:
    call = {"index": 0, "id": new_id("call"), "type": "function", "function": {"name": TOOL, "arguments": ARGUMENTS}}
    message: Json = {"role": "assistant"} | ({"content": ANSWER} if has_result(request) else {"tool_calls": [call]})
    finish = {"index": 0, "finish_reason": "stop" if has_result(request) else "tool_calls"}
    head = {"id": new_id("chatcmpl"), "created": 1, "model": request["model"]}
    if not request.get("stream"):
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return head | {"object": "chat.completion", "choices": [finish | {"message": message}], "usage": usage}
    choices = [{"index": 0, "delta": message}, finish | {"delta": {}}]
    return (head | {"object": "chat.completion.chunk", "choices": [choice]} for choice in choices)


def responses(request: Json) -> Json:
    text = [{"type": "output_text", "text": ANSWER, "annotations": []}]
    answer = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": text}
    call = {"type": "function_call", "id": new_id("fc"), "call_id": new_id("call"), "name": TOOL}
    item: Json = answer if has_result(request) else call | {"arguments": ARGUMENTS}
    head = {"id": new_id("resp"), "object": "response", "created_at": 1, "model": request["model"]}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return head | {"status": "completed", "output": [item | {"status": "completed"}], "usage": usage}


def anthropic(request: Json) -> Json | Iterator[Json]:
    head = {"type": "message", "id": new_id("msg"), "role": "assistant", "model": request["model"], "content": []}
    head["usage"] = usage = {"input_tokens": 1, "output_tokens": 1}
    call = {"type": "tool_use", "id": new_id("toolu"), "name": TOOL, "input": json.loads(ARGUMENTS)}
    block: Json = {"type": "text", "text": ANSWER} if has_result(request) else call
    stop = {"stop_reason": "end_turn" if has_result(request) else "tool_use"}
    if not request.get("stream"):
        return head | stop | {"content": [block]}
    events: list[Json] = [
        {"type": "message_start", "message": head},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return iter(events)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        apis = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": anthropic}
        reply = apis[self.path.split("?")[0]](request)
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if isinstance(reply, dict) else "text/event-stream")
        self.end_headers()
        if isinstance(reply, dict):
            self.wfile.write(json.dumps(reply).encode())
            return
        for event in reply:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def start() -> dict[str, str]:
    """Starts the model, and returns the variables that point the SDKs at it and nowhere else."""
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    keys = {"OPENAI_API_KEY": "synthetic-key", "ANTHROPIC_API_KEY": "synthetic-key", "NO_PROXY": "127.0.0.1"}
    return keys | {"OPENAI_BASE_URL": f"{address}/v1", "ANTHROPIC_BASE_URL": address}

"""One conversation as each coding agent and framework saves it."""

from collections.abc import Iterator

from author import Author, Json
from exchanges import chat_messages, user
from sessions import text_items

TIME = "2027-01-01T09:00:00.000Z"


def claude_code(author: Author) -> Iterator[Json]:
    head = {"sessionId": author.id("session"), "isSidechain": False, "timestamp": TIME}
    yield head | {"type": "api-request-shape", "shape": {"tools": author.mcp_tools()}}
    for call in author.calls():
        use = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        yield head | {"type": "assistant", "message": {"id": author.id("msg"), "role": "assistant", "content": [use]}}
        result = {"type": "tool_result", "tool_use_id": call.id, "content": call.output, "is_error": not call.ran}
        yield head | {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": call.output}


def codex(author: Author) -> Iterator[Json]:
    meta = {"id": author.id("session"), "dynamic_tools": author.mcp_tools()}
    yield {"timestamp": TIME, "type": "session_meta", "payload": meta}
    for call in author.calls():
        yield from ({"timestamp": TIME, "type": "response_item", "payload": item} for item in text_items(call))


def codex_exec(author: Author) -> Iterator[Json]:
    yield {"type": "thread.started", "thread_id": author.id("thread")}
    for number, call in enumerate(author.calls()):
        item: Json = {"id": f"item_{number}", "type": "mcp_tool_call", "server": "shop", "tool": call.name}
        item |= {"arguments": call.arguments, "status": "in_progress"}
        yield {"type": "item.started", "item": item}
        result = {"content": [{"type": "text", "text": call.output}]}
        yield {"type": "item.completed", "item": item | {"status": "completed", "result": result}}


def langchain(author: Author) -> Iterator[Json]:
    def message(kind: str, data: Json) -> Json:
        return {"type": kind, "data": {"content": "", "additional_kwargs": {}} | data}

    yield message("human", {"content": author.words(30)})
    for call in author.calls():
        made = {"name": call.name, "args": call.arguments, "id": call.id, "type": "tool_call"}
        yield message("ai", {"id": author.id("run"), "tool_calls": [made], "invalid_tool_calls": []})
        status = "success" if call.ran else "error"
        yield message("tool", {"content": call.output, "tool_call_id": call.id, "status": status})


def pydantic_ai(author: Author) -> Iterator[Json]:
    yield {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": author.words(30)}]}
    for call in author.calls():
        head = {"tool_name": call.name, "tool_call_id": call.id}
        yield {"kind": "response", "timestamp": TIME, "parts": [head | {"part_kind": "tool-call", "args": call.text}]}
        kind = "tool-return" if call.ran else "retry-prompt"
        yield {"kind": "request", "parts": [head | {"part_kind": kind, "content": call.output}]}


def vercel(author: Author) -> Iterator[Json]:
    history, tools = [user(author)], author.chat_tools()
    for call in author.calls():
        head = {"toolCallId": call.id, "toolName": call.name}
        yield {
            "content": [
                head | {"type": "tool-call", "input": call.arguments},
                head | {"type": "tool-result", "output": call.output},
            ],
            "finishReason": "tool-calls",
            "request": {"body": {"model": "model-a", "messages": list(history), "tools": tools}},
            "response": {"id": author.id("r"), "modelId": "model-a"},
        }
        history += chat_messages(call)

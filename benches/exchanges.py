"""One conversation in each API whose requests replay the whole history."""

import json
from collections.abc import Callable, Iterator

from author import Author, Call, Json, pieces

Step = tuple[list[Json], list[Json]]
"""The records of one response, and the messages that it and its result add to the history."""


def replayed(author: Author, head: Json, key: str, first: Json, step: Callable[[Call], Step]) -> Iterator[Json]:
    history = [first]
    for call in author.calls():
        records, messages = step(call)
        yield head | {key: list(history)}
        yield from records
        history += messages


def user(author: Author) -> Json:
    return {"role": "user", "content": author.words(30)}


def chat_call(call: Call) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.text}}


def chat_messages(call: Call) -> list[Json]:
    result = {"role": "tool", "tool_call_id": call.id, "content": call.output}
    return [{"role": "assistant", "content": None, "tool_calls": [chat_call(call)]}, result]


def chat(author: Author, version: int = 0) -> Iterator[Json]:
    def step(call: Call) -> Step:
        messages = chat_messages(call)
        choice = {"index": 0, "message": messages[0], "finish_reason": "tool_calls"}
        return [{"id": author.id("chatcmpl"), "object": "chat.completion", "choices": [choice]}], messages

    return replayed(author, {"model": "model-a", "tools": author.chat_tools(version)}, "messages", user(author), step)


def chat_exchanges(author: Author) -> Iterator[tuple[Json, Json]]:
    records = chat(author)
    return zip(records, records, strict=True)


def new_schemas(author: Author) -> Iterator[Json]:
    """No two conversations share a schema."""
    return chat(author, version=author.tool_count * (author.next_second() % 10**7))


def overlapping(author: Author) -> Iterator[Json]:
    """Many conversations send their requests at once, and the responses come in any order, with no key."""
    for exchanges in zip(*(chat_exchanges(author) for _ in range(8 * author.steps)), strict=True):
        yield from (request for request, _ in exchanges)
        yield from (response for _, response in author.chance.sample(exchanges, len(exchanges)))


def anthropic(author: Author) -> Iterator[Json]:
    def step(call: Call) -> Step:
        use = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        deltas = ({"type": "input_json_delta", "partial_json": piece} for piece in pieces(call.text, 12))
        events: list[Json] = [
            {"type": "message_start", "message": {"id": author.id("msg"), "content": []}},
            {"type": "content_block_start", "index": 0, "content_block": use | {"input": {}}},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        ]
        result = {"type": "tool_result", "tool_use_id": call.id, "content": call.output, "is_error": not call.ran}
        return events, [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]

    tools = [{"name": tool["name"], "input_schema": tool["parameters"]} for tool in author.tools()]
    return replayed(author, {"model": "model-a", "max_tokens": 999, "tools": tools}, "messages", user(author), step)


def gemini(author: Author) -> Iterator[Json]:
    def step(call: Call) -> Step:
        content = {"role": "model", "parts": [{"functionCall": {"name": call.name, "args": call.arguments}}]}
        result = {"functionResponse": {"name": call.name, "response": {"output": call.output}}}
        response = {"candidates": [{"content": content, "finishReason": "STOP"}], "responseId": author.id("r")}
        return [response], [content, {"role": "user", "parts": [result]}]

    first = {"role": "user", "parts": [{"text": author.words(30)}]}
    return replayed(author, {"tools": [{"functionDeclarations": author.tools()}]}, "contents", first, step)


def bedrock(author: Author) -> Iterator[Json]:
    def step(call: Call) -> Step:
        use = {"toolUseId": call.id, "name": call.name, "input": call.arguments}
        message = {"role": "assistant", "content": [{"toolUse": use}]}
        result = {"toolResult": {"toolUseId": call.id, "content": [{"text": call.output}]}}
        response = {"output": {"message": message}, "stopReason": "tool_use"}
        return [response], [message, {"role": "user", "content": [result]}]

    specs = ({"name": tool["name"], "inputSchema": {"json": tool["parameters"]}} for tool in author.tools())
    head = {"toolConfig": {"tools": [{"toolSpec": spec} for spec in specs]}}
    return replayed(author, head, "messages", {"role": "user", "content": [{"text": author.words(30)}]}, step)


def cohere(author: Author) -> Iterator[Json]:
    def step(call: Call) -> Step:
        messages = chat_messages(call)
        return [{"id": author.id("r"), "finish_reason": "TOOL_CALL", "message": messages[0]}], messages

    return replayed(author, {"model": "model-a", "tools": author.chat_tools()}, "messages", user(author), step)


def ollama(author: Author) -> Iterator[Json]:
    def step(call: Call) -> Step:
        calls = [{"function": {"name": call.name, "arguments": call.arguments}}]
        message = {"role": "assistant", "content": "", "tool_calls": calls}
        result = {"role": "tool", "tool_name": call.name, "content": call.output}
        return [{"model": "model-a", "message": message, "done": True, "done_reason": "stop"}], [message, result]

    return replayed(author, {"model": "model-a", "tools": author.chat_tools()}, "messages", user(author), step)


def xai(author: Author) -> Iterator[Json]:
    def step(call: Call) -> Step:
        calls = [chat_call(call) | {"type": "TOOL_CALL_TYPE_CLIENT_SIDE_TOOL"}]
        message = {"role": "ROLE_ASSISTANT", "tool_calls": calls}
        result = {"role": "ROLE_TOOL", "tool_call_id": call.id, "content": [{"text": call.output}]}
        output = {"finish_reason": "REASON_TOOL_CALLS", "message": message}
        return [{"id": author.id("r"), "outputs": [output]}], [message, result]

    tools = [{"function": tool | {"parameters": json.dumps(tool["parameters"])}} for tool in author.tools()]
    first = {"role": "ROLE_USER", "content": [{"text": author.words(30)}]}
    return replayed(author, {"model": "model-a", "tools": tools}, "messages", first, step)


def recording(author: Author) -> Iterator[Json]:
    for request, response in chat_exchanges(author):
        head = {"driftgate": 1, "time": "2027-01-01T09:00:00.000Z", "exchange": author.id("x")}
        yield head | {"path": "/v1/chat/completions", "request": request}
        yield head | {"status": 200, "response": response}


def har(author: Author) -> Iterator[Json]:
    def body(value: Json) -> Json:
        return {"mimeType": "application/json", "text": json.dumps(value)}

    for request, response in chat_exchanges(author):
        sent = {"method": "POST", "url": "https://models.example/v1/chat/completions", "postData": body(request)}
        got = {"status": 200, "content": body(response)}
        yield {"startedDateTime": "2027-01-01T09:00:00Z", "request": sent, "response": got}


def cassette_entry(exchange: Json) -> str:
    """An entry of a HAR file, as an interaction of a VCR cassette."""
    sent, got = exchange["request"], exchange["response"]
    return (
        f"- request:\n    body: '{sent['postData']['text']}'\n    method: POST\n    uri: {sent['url']}\n"
        f"  response:\n    body:\n      string: '{got['content']['text']}'\n    status:\n      code: 200\n"
    )

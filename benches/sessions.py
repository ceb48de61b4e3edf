"""One conversation in each API whose service, or connection, keeps the history."""

from collections.abc import Iterator
from itertools import zip_longest

from author import CARD, Author, Call, Json, pieces
from exchanges import chat_call


def session(author: Author) -> Json:
    text = {"format": {"type": "json_schema", "schema": CARD}, "verbosity": "low"}
    agent: Json = {"id": author.id("agent"), "model": "model-a", "instructions": author.words(64), "text": text}
    agent |= {"reasoning": {"effort": "low"}, "service_tier": "auto", "tools": author.flat_tools()}
    times = {"created_at": author.clock, "last_active_at": author.clock}
    return {"id": author.id("sess"), "object": "agent.session", **times, "required_actions": [], "agent": agent}


def call_and_output(author: Author, turn: str) -> tuple[Json, Json]:
    call = author.call()
    ids = {"turn_id": turn, "call_id": call.id}
    item = {"type": "function_call", "id": author.id("fc"), **ids, "name": call.name, "arguments": call.arguments}
    result = {"output": call.output, "status": "completed"} if call.ran else {"error": call.output, "status": "failed"}
    return item | {"status": "completed"}, {"type": "function_call_output", "id": author.id("fco"), **ids, **result}


def final_answer(author: Author, turn: str) -> Json:
    head = {"type": "message", "id": author.id("msg"), "turn_id": turn, "role": "assistant", "phase": "final_answer"}
    return head | {"status": "completed", "content": [{"type": "output_text", "text": author.card()}]}


def items(author: Author) -> Iterator[Json]:
    yield session(author)
    for turn in (author.id("turn") for _ in range(author.steps)):
        for _ in range(author.chance.randint(1, 5)):
            yield from call_and_output(author, turn)
        yield final_answer(author, turn)


def stream(author: Author) -> Iterator[Json]:
    own = session(author)

    def event(kind: str, fields: Json) -> Json:
        return {"type": f"agent.session.{kind}", "event_id": author.id("evt"), **fields}

    def snapshot(status: str, *actions: Json) -> Json:
        return event(status, {"session": own | {"status": status, "required_actions": actions}})

    yield event("created", {"session": own})
    for turn in (author.id("turn") for _ in range(min(6, author.steps))):
        place = {"session_id": own["id"], "turn_id": turn}
        about = {"id": turn, "object": "agent.session.turn", "session_id": own["id"], "subagent_id": None}
        yield event("turn.created", place | {"turn": about | {"status": "queued"}})
        yield snapshot("in_progress")
        for _ in range(author.chance.randint(1, min(5, author.steps))):
            call, output = call_and_output(author, turn)
            yield event("turn.item.added", place | {"item": call | {"status": "in_progress"}})
            yield snapshot("requires_action", {key: call[key] for key in call if key not in ("id", "status")})
            sent = {key: output[key] for key in output if key not in ("id", "status")}
            yield sent | {"type": "agent.session.input.tool_result", "success": "output" in output}
            yield event("turn.item.added", place | {"item": output})
            yield event("turn.item.done", place | {"item": call})
            yield snapshot("in_progress")
        message = final_answer(author, turn)
        part = place | {"item_id": message["id"], "content_index": 0, "output_index": 0}
        for delta in pieces(message["content"][0]["text"], 4):
            yield event("turn.output_text.delta", part | {"delta": delta})
        yield event("turn.item.done", place | {"item": message})
        yield event("turn.completed", place | {"turn": about | {"status": "completed"}})
        yield snapshot("idle")


def interleaved(author: Author) -> Iterator[Json]:
    for records in zip_longest(*(stream(author) for _ in range(author.steps))):
        yield from (record for record in records if record)


def text_items(call: Call) -> tuple[Json, Json]:
    item = {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.text}
    return item, {"type": "function_call_output", "call_id": call.id, "output": call.output}


def responses(author: Author) -> Iterator[Json]:
    call, output = text_items(author.call())
    call["id"] = author.id("fc")
    response = {"id": author.id("resp"), "object": "response", "model": "model-a", "tools": author.flat_tools()}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
    yield {"type": "response.output_item.added", "item": call | {"arguments": ""}}
    for delta in pieces(call["arguments"], 6):
        yield {"type": "response.function_call_arguments.delta", "item_id": call["id"], "delta": delta}
    yield {"type": "response.output_item.done", "item": call}
    yield {"type": "response.completed", "response": response | {"status": "completed", "output": [call]}}
    yield {"model": "model-a", "previous_response_id": response["id"], "input": [output]}


def realtime(author: Author) -> Iterator[Json]:
    yield {"type": "session.update", "session": {"type": "realtime", "tools": author.flat_tools()}}
    for call, output in map(text_items, author.calls()):
        call["id"] = author.id("item")
        begun = call | {"status": "in_progress", "arguments": ""}
        yield {"type": "response.output_item.added", "response_id": author.id("resp"), "item": begun}
        yield {"type": "response.output_item.done", "item": call | {"status": "completed"}}
        yield {"type": "conversation.item.create", "item": output}


def assistants(author: Author) -> Iterator[Json]:
    run = {"id": author.id("run"), "object": "thread.run", "thread_id": author.id("thread"), "model": "model-a"}
    tools = author.chat_tools()
    for call in author.calls():
        action = {"type": "submit_tool_outputs", "submit_tool_outputs": {"tool_calls": [chat_call(call)]}}
        yield run | {"status": "requires_action", "tools": tools, "required_action": action}
        yield {"tool_outputs": [{"tool_call_id": call.id, "output": call.output}]}


def gemini_live(author: Author) -> Iterator[Json]:
    yield {"setup": {"model": "model-a", "tools": [{"functionDeclarations": author.tools()}]}}
    for call in author.calls():
        head = {"id": call.id, "name": call.name}
        yield {"toolCall": {"functionCalls": [head | {"args": call.arguments}]}}
        yield {"toolResponse": {"functionResponses": [head | {"response": {"output": call.output}}]}}


def gemini_interactions(author: Author) -> Iterator[Json]:
    head = {"model": "model-a", "tools": author.flat_tools()}
    request: Json = {"input": author.words(30)}
    for call in author.calls():
        yield head | request
        step = {"type": "function_call", "id": call.id, "name": call.name, "arguments": call.arguments}
        interaction = author.id("interaction")
        yield {"id": interaction, "object": "interaction", "status": "requires_action", "steps": [step]}
        result = {"type": "function_result", "call_id": call.id, "is_error": not call.ran, "result": call.output}
        request = {"previous_interaction_id": interaction, "input": [result]}


def mcp(author: Author) -> Iterator[Json]:
    yield {"jsonrpc": "2.0", "id": 0, "result": {"tools": author.mcp_tools()}}
    for number, call in enumerate(author.calls(), 1):
        head = {"jsonrpc": "2.0", "id": number}
        yield head | {"method": "tools/call", "params": {"name": call.name, "arguments": call.arguments}}
        yield head | {"result": {"content": [{"type": "text", "text": call.output}], "isError": not call.ran}}

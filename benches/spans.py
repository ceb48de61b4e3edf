"""One trace in each convention for spans."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from author import Author, Json


def otlp_span(author: Author, trace: str, attributes: dict[str, str], is_ok: bool = True) -> Json:
    start = author.next_second() * 10**9
    return {
        "traceId": trace,
        "spanId": author.chance.randbytes(8).hex(),
        "name": "step",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 10**8),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
        "status": {"code": 1 if is_ok else 2},
    }


def otlp_batch(spans: list[Json]) -> Json:
    return {"resourceSpans": [{"resource": {"attributes": []}, "scopeSpans": [{"spans": spans}]}]}


def genai_spans(author: Author) -> Iterator[Json]:
    trace, tools = author.chance.randbytes(16).hex(), json.dumps(author.flat_tools())
    history: list[Json] = [{"role": "user", "parts": [{"type": "text", "content": author.words(30)}]}]
    for call in author.calls():
        part = {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
        message = {"role": "assistant", "parts": [part]}
        chat = {"operation.name": "chat", "request.model": "model-a", "tool.definitions": tools}
        chat |= {"input.messages": json.dumps(history), "output.messages": json.dumps([message])}
        run = {"operation.name": "execute_tool", "tool.name": call.name, "tool.call.id": call.id}
        run |= {"tool.call.arguments": call.text, "tool.call.result": call.output}
        for attributes, is_ok in ((chat, True), (run, call.ran)):
            yield otlp_span(author, trace, {f"gen_ai.{key}": value for key, value in attributes.items()}, is_ok)
        result = {"type": "tool_call_response", "id": call.id, "response": call.output}
        history += [message, {"role": "tool", "parts": [result]}]


def genai(author: Author) -> Iterator[Json]:
    return (otlp_batch([span]) for span in genai_spans(author))


def out_of_order(author: Author) -> Iterator[Json]:
    spans = [span for _ in range(author.steps) for span in genai_spans(author)]
    author.chance.shuffle(spans)
    return (otlp_batch([span]) for span in spans)


def openinference(author: Author) -> Iterator[Json]:
    trace, spans = author.chance.randbytes(16).hex(), []
    sent = {f"llm.tools.{place}.tool.json_schema": json.dumps(tool) for place, tool in enumerate(author.chat_tools())}
    sent |= {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": author.words(30)}

    def message(prefix: str, fields: dict[str, str]) -> dict[str, str]:
        return {f"llm.{prefix}.message.{key}": value for key, value in fields.items()}

    for number, call in enumerate(author.calls()):
        made = {"id": call.id, "function.name": call.name, "function.arguments": call.text}
        made = {"role": "assistant"} | {f"tool_calls.0.tool_call.{key}": value for key, value in made.items()}
        model = {"openinference.span.kind": "LLM", "llm.model_name": "model-a"}
        run = {"openinference.span.kind": "TOOL", "tool.name": call.name}
        run |= {"input.value": call.text, "output.value": call.output}
        spans.append(otlp_span(author, trace, model | sent | message("output_messages.0", made)))
        spans.append(otlp_span(author, trace, run, call.ran))
        result = {"role": "tool", "tool_call_id": call.id, "content": call.output}
        sent |= message(f"input_messages.{2 * number + 1}", made) | message(f"input_messages.{2 * number + 2}", result)
    yield otlp_batch(spans)


def agents_sdk(author: Author) -> Iterator[Json]:
    head = {"object": "trace.span", "trace_id": author.id("trace")}
    for call in author.calls():
        time = datetime.fromtimestamp(author.next_second(), UTC).isoformat()
        data = {"type": "function", "name": call.name, "input": call.text, "output": call.output}
        error = None if call.ran else {"message": "Error running tool"}
        yield head | {"id": author.id("span"), "started_at": time, "ended_at": time, "span_data": data, "error": error}

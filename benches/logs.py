"""Synthetic logs of any size, in each API and shape that the benchmark times."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

Json = dict[str, Any]

WORDS = [
    *("a", "box", "of", "mugs", "was", "sent", "to", "Malmö", "by", "night", "train", "and", "came"),
    *("back", "with", "two", "chipped", "so", "please", "credit", "it"),
]
CODE = {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{5}$", "description": "The code on the packing slip."}


def tight(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


CARD = tight(
    {
        "reference": CODE,
        "state": {"type": "string", "enum": ["open", "sent", "credited"]},
        "due_cents": {"type": "integer", "minimum": 0},
        "message": {"type": "string"},
    }
)


def parameters(number: int) -> Json:
    item = tight({"code": {"type": "string", "minLength": 4}, "count": {"type": "integer", "minimum": 1}})
    return tight(
        {
            "reference": CODE,
            "speed": {"type": "string", "enum": ["slow", "usual", "express"]},
            "insured": {"type": "boolean", "description": "Whether the carrier covers a loss."},
            "remark": {"anyOf": [{"type": "string", "maxLength": 2_000_000 + number}, {"type": "null"}]},
            "items": {"type": "array", "minItems": 1, "items": item},
        }
    )


DRIFTS: list[Callable[[Json], Json]] = [
    lambda value: value | {"reference": value["reference"][3:]},
    lambda value: value | {"gift": True},
    lambda value: {key: each for key, each in value.items() if key != "insured"},
    lambda value: value | {"speed": value["speed"].title()},
    lambda value: value | {"items": json.dumps(value["items"])},
    lambda value: value | {"items": [value["items"][0] | {"count": "2"}]},
]


@dataclass
class Author:
    """Makes up sessions, and counts the calls that it made to fail."""

    tool_count: int = 8
    drift: float = 0.05
    remark_words: int = 12
    chance: random.Random = field(default_factory=lambda: random.Random(7))
    failed_calls: int = 0

    def __post_init__(self) -> None:
        about = "Changes one parcel, given its code. Ask the customer before anything is sent."
        self.tools = [
            {"name": f"parcel_step_{number}", "description": about, "parameters": parameters(number)}
            for number in range(self.tool_count)
        ]
        self.flat_tools = [{"type": "function", **tool, "defer_loading": False} for tool in self.tools]

    def id(self, kind: str) -> str:
        return f"{kind}_{self.chance.randbytes(12).hex()}"

    def words(self, count: int) -> str:
        return " ".join(self.chance.choices(WORDS, k=count))

    def code(self) -> str:
        return f"PK-{self.chance.randrange(10_000, 100_000)}"

    def call(self) -> tuple[str, Json, bool, str]:
        """A tool's name, its arguments, whether the host ran it, and what the host said."""
        chance = self.chance
        items = [{"code": f"IT{chance.randrange(10**5):05}", "count": chance.randint(1, 8)} for _ in range(2)]
        value: Json = {
            "reference": self.code(),
            "speed": chance.choice(["slow", "usual", "express"]),
            "insured": chance.random() < 0.5,
            "remark": self.words(self.remark_words) if chance.random() < 0.6 else None,
            "items": items,
        }
        name = str(chance.choice(self.tools)["name"])
        drifts = chance.random() < self.drift
        self.failed_calls += drifts
        ran = not drifts or chance.random() < 0.1
        said = json.dumps({"ok": True, "note": self.words(26)}) if ran else "these arguments are not valid"
        return name, chance.choice(DRIFTS)(value) if drifts else value, ran, said

    def card(self) -> str:
        state = "Sent" if self.chance.random() < self.drift else "sent"
        card = {"reference": self.code(), "state": state, "due_cents": 1250, "message": self.words(19)}
        return json.dumps(card, ensure_ascii=False)

    def session(self) -> Json:
        text = {"format": {"type": "json_schema", "schema": CARD}, "verbosity": "low"}
        agent: Json = {"id": self.id("agent"), "model": "model-a", "instructions": self.words(64), "text": text}
        agent |= {"reasoning": {"effort": "low"}, "service_tier": "auto", "tools": self.flat_tools}
        times = {"created_at": 1_798_000_000, "last_active_at": 1_798_000_000}
        return {"id": self.id("sess"), "object": "agent.session", **times, "required_actions": [], "agent": agent}

    def exchange(self, turn: str) -> tuple[Json, Json]:
        name, arguments, ran, said = self.call()
        ids = {"turn_id": turn, "call_id": self.id("call")}
        call = {"type": "function_call", "id": self.id("fc"), **ids, "name": name, "arguments": arguments}
        result = {"output": said, "status": "completed"} if ran else {"error": said, "status": "failed"}
        return call | {"status": "completed"}, {"type": "function_call_output", "id": self.id("fco"), **ids, **result}

    def message(self, turn: str) -> Json:
        head = {"type": "message", "id": self.id("msg"), "turn_id": turn, "role": "assistant", "phase": "final_answer"}
        return head | {"status": "completed", "content": [{"type": "output_text", "text": self.card()}]}

    def items(self) -> Iterator[Json]:
        yield self.session()
        for turn in (self.id("turn") for _ in range(40 if self.remark_words < 1000 else 1)):
            for _ in range(self.chance.randint(1, 5)):
                yield from self.exchange(turn)
            yield self.message(turn)

    def stream(self) -> Iterator[Json]:
        session = self.session()

        def event(kind: str, fields: Json) -> Json:
            return {"type": f"agent.session.{kind}", "event_id": self.id("evt"), **fields}

        def snapshot(status: str, *actions: Json) -> Json:
            return event(status, {"session": session | {"status": status, "required_actions": actions}})

        yield event("created", {"session": session})
        for turn in (self.id("turn") for _ in range(6)):
            place = {"session_id": session["id"], "turn_id": turn}
            about = {"id": turn, "object": "agent.session.turn", "session_id": session["id"], "subagent_id": None}
            yield event("turn.created", place | {"turn": about | {"status": "queued"}})
            yield snapshot("in_progress")
            for _ in range(self.chance.randint(1, 5)):
                call, output = self.exchange(turn)
                yield event("turn.item.added", place | {"item": call | {"status": "in_progress"}})
                yield snapshot("requires_action", {key: call[key] for key in call if key not in ("id", "status")})
                sent = {key: output[key] for key in output if key not in ("id", "status")}
                yield sent | {"type": "agent.session.input.tool_result", "success": "output" in output}
                yield event("turn.item.added", place | {"item": output})
                yield event("turn.item.done", place | {"item": call})
                yield snapshot("in_progress")
            message = self.message(turn)
            text, part = message["content"][0]["text"], place | {"item_id": message["id"], "content_index": 0}
            for at in range(0, len(text), 4):
                yield event("turn.output_text.delta", part | {"output_index": 0, "delta": text[at : at + 4]})
            yield event("turn.item.done", place | {"item": message})
            yield event("turn.completed", place | {"turn": about | {"status": "completed"}})
            yield snapshot("idle")

    def interleaved(self) -> Iterator[Json]:
        for records in zip_longest(*(self.stream() for _ in range(40))):
            yield from (record for record in records if record)

    def chat(self) -> Iterator[Json]:
        """Each request replays the whole conversation."""
        tools = [{"type": "function", "function": tool} for tool in self.tools]
        messages: list[Json] = [{"role": "user", "content": self.words(30)}]
        for _ in range(40):
            name, arguments, _, said = self.call()
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"id": self.id("call"), "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            yield {"model": "model-a", "tools": tools, "messages": list(messages)}
            choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
            yield {"id": self.id("chatcmpl"), "object": "chat.completion", "choices": [choice]}
            messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": said}]

    def anthropic(self) -> Iterator[Json]:
        """Requests that replay the conversation, and streamed responses."""
        tools = [{"name": tool["name"], "input_schema": tool["parameters"]} for tool in self.tools]
        messages: list[Json] = [{"role": "user", "content": self.words(30)}]
        for _ in range(20):
            name, arguments, ran, said = self.call()
            use = {"type": "tool_use", "id": self.id("toolu"), "name": name, "input": arguments}
            yield {"model": "model-a", "max_tokens": 999, "tools": tools, "messages": list(messages)}
            yield {"type": "message_start", "message": {"id": self.id("msg"), "content": []}}
            yield {"type": "content_block_start", "index": 0, "content_block": use | {"input": {}}}
            text = json.dumps(arguments)
            for at in range(0, len(text), 12):
                delta = {"type": "input_json_delta", "partial_json": text[at : at + 12]}
                yield {"type": "content_block_delta", "index": 0, "delta": delta}
            yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": said, "is_error": not ran}
            messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]

    def text_call(self) -> tuple[Json, Json]:
        name, arguments, _, said = self.call()
        ids = {"call_id": self.id("call")}
        call = {"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)}
        return call, {"type": "function_call_output", **ids, "output": said}

    def responses(self) -> Iterator[Json]:
        call, output = self.text_call()
        call["id"] = self.id("fc")
        response = {"id": self.id("resp"), "object": "response", "model": "model-a", "tools": self.flat_tools}
        yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
        yield {"type": "response.output_item.added", "item": call | {"arguments": ""}}
        for at in range(0, len(call["arguments"]), 6):
            delta = call["arguments"][at : at + 6]
            yield {"type": "response.function_call_arguments.delta", "item_id": call["id"], "delta": delta}
        yield {"type": "response.output_item.done", "item": call}
        yield {"type": "response.completed", "response": response | {"status": "completed", "output": [call]}}
        yield {"model": "model-a", "previous_response_id": response["id"], "input": [output]}

    def mcp_tools(self) -> list[Json]:
        return [{"name": tool["name"], "inputSchema": tool["parameters"]} for tool in self.tools]

    def mcp(self) -> Iterator[Json]:
        yield {"jsonrpc": "2.0", "id": 0, "result": {"tools": self.mcp_tools()}}
        for number in range(1, 100):
            name, arguments, ran, said = self.call()
            head = {"jsonrpc": "2.0", "id": number}
            yield head | {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
            yield head | {"result": {"content": [{"type": "text", "text": said}], "isError": not ran}}

    def claude_code(self) -> Iterator[Json]:
        head = {"sessionId": self.id("session"), "isSidechain": False, "timestamp": "2027-01-01T09:00:00.000Z"}
        yield head | {"type": "api-request-shape", "shape": {"tools": self.mcp_tools()}}
        for _ in range(100):
            name, arguments, ran, said = self.call()
            use = {"type": "tool_use", "id": self.id("toolu"), "name": name, "input": arguments}
            yield head | {"type": "assistant", "message": {"id": self.id("msg"), "role": "assistant", "content": [use]}}
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": said, "is_error": not ran}
            yield head | {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": said}

    def codex(self) -> Iterator[Json]:
        head = {"timestamp": "2027-01-01T09:00:00.000Z"}
        yield head | {"type": "session_meta", "payload": {"id": self.id("session"), "dynamic_tools": self.mcp_tools()}}
        for _ in range(100):
            yield from (head | {"type": "response_item", "payload": item} for item in self.text_call())


def compact(record: Json) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def line(record: Json) -> str:
    return compact(record) + "\n"


@dataclass(frozen=True)
class Shape:
    records: Callable[[Author], Iterator[Json]]
    encode: Callable[[Json], str] = line
    author: Callable[[], Author] = Author
    around: tuple[str, str] = ("", "")


SHAPES = {
    "items": Shape(Author.items),
    "stream": Shape(Author.stream),
    "sorted keys, spaces": Shape(Author.items, lambda record: json.dumps(record, sort_keys=True) + "\n"),
    "100 tools": Shape(Author.items, author=lambda: Author(tool_count=100)),
    "interleaved sessions": Shape(Author.interleaved),
    "20% drift": Shape(Author.items, author=lambda: Author(drift=0.2)),
    "megabyte strings": Shape(Author.items, author=lambda: Author(remark_words=200_000)),
    "indented": Shape(Author.items, lambda record: json.dumps(record, indent=2) + "\n"),
    "one array, one line": Shape(Author.items, lambda record: compact(record) + ",", around=("[", "{}]")),
    "SSE": Shape(Author.stream, lambda record: f"event: {record['type']}\ndata: {compact(record)}\n\n"),
    "logger prefix": Shape(Author.items, lambda record: f"2027-01-01 09:00:00,120 INFO agent: {line(record)}"),
    "event as a string": Shape(Author.items, lambda record: line({"level": "info", "message": compact(record)})),
    "Responses": Shape(Author.responses),
    "Chat Completions": Shape(Author.chat),
    "Anthropic": Shape(Author.anthropic),
    "Claude Code": Shape(Author.claude_code),
    "MCP": Shape(Author.mcp),
    "Codex": Shape(Author.codex),
}


def write(path: Path, shape: Shape, size: int) -> int:
    """Writes whole sessions up to `size` bytes, unless that was done before, and returns how many calls fail."""
    note = path.with_suffix(".failed")
    if not note.exists():
        author = shape.author()
        with path.open("wb") as log:
            log.write(shape.around[0].encode())
            while log.tell() < size:
                log.write("".join(map(shape.encode, shape.records(author))).encode())
            log.write(shape.around[1].encode())
        note.write_text(str(author.failed_calls))
    return int(note.read_text())

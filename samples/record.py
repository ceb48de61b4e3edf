"""Records from inside a process what `driftgate record` cannot see. Copy this file into your application.

    log = Recorder("agent.jsonl")
    exchange = log.request(request)    # any API's request, as the keywords that you pass to its SDK
    exchange.write(response)           # or, for a stream: for event in exchange.events(stream)
    log.result(call_id, ok=True)       # whether you ran a call, which most APIs cannot say

It needs Python 3.10, and works with asynchronous clients too.
The log holds prompts, outputs and any credentials in the agent's tools, so only its owner can read it.
"""

import copy
import json
import os
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from datetime import datetime, timezone
from typing import Any, TypeVar, overload

Event = TypeVar("Event")

FORMAT_VERSION = 1


class Recorder:
    def __init__(self, path: str) -> None:
        self.file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self.errors: dict[str, str] = {}
        self.labels: dict[str, str] = {}

    def write(self, record: Any) -> None:
        """Appends an event, a request or a response."""
        self._append(record=record)

    def request(self, request: Any) -> "Recorder":
        """Appends a request, and returns a recorder whose records belong to it, however many others are under way."""
        exchange = copy.copy(self)
        exchange.labels = {"exchange": uuid.uuid4().hex}
        exchange.write(request)
        return exchange

    def result(self, call_id: str, ok: bool, output: Any = "") -> None:
        """Says whether a call ran. Write it before the request that carries the call's output."""
        self._append(result={"call_id": call_id, "ok": ok, "output": output})

    @overload
    def events(self, stream: AsyncIterable[Event]) -> AsyncIterator[Event]: ...
    @overload
    def events(self, stream: Iterable[Event]) -> Iterator[Event]: ...
    def events(self, stream: AsyncIterable[Event] | Iterable[Event]) -> AsyncIterator[Event] | Iterator[Event]:
        """Appends each event as it passes."""
        if isinstance(stream, AsyncIterable):
            return (self._passing(event) async for event in stream)
        return (self._passing(event) for event in stream)

    def tool_error(self, failure: Any) -> None:
        """Keeps why a tool of the Agents API failed. The SDK itself sends only "Tool handler failed."."""
        self.errors[failure.call_id] = f"{type(failure.error).__name__} in {failure.stage}: {failure.error}"

    def watch_inputs(self, client: Any) -> None:
        """Records what the host sends to the Agents API, tool results included, which the event stream leaves out."""
        resource = client.beta.agents.sessions.events
        send = resource.create

        def record_and_send(session_id: str, *, events: Iterable[Any], **options: Any) -> Any:
            events = list(events)
            for event in events:
                why = self.errors.pop(event.get("call_id"), None)
                self.write({**event, "session_id": session_id} | ({"error": why} if why else {}))
            return send(session_id, events=events, **options)

        resource.create = record_and_send

    def _passing(self, event: Event) -> Event:
        self.write(event)
        return event

    def _append(self, **members: Any) -> None:
        head = {"driftgate": FORMAT_VERSION, "time": datetime.now(timezone.utc).isoformat()}
        line = json.dumps(head | self.labels | members, default=as_json)
        # One write keeps the line whole when several processes share the log.
        os.write(self.file, f"{line}\n".encode())


def as_json(value: Any) -> Any:
    """The JSON of what SDKs take and give: Pydantic objects, Pydantic classes as formats, and decorated tools."""
    if isinstance(value, type):
        make_schema = getattr(value, "model_json_schema", None)
        return {"type": "json_schema", "schema": make_schema()} if make_schema else str(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    # The SDKs mark an argument that was left out with an object that is false.
    return str(value) if value else None

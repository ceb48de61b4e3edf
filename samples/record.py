"""Records an agent's session for driftgate. Copy this file into your application. With the Agents API:

    log = Recorder("agent.jsonl")
    log.watch_inputs(client)
    with client.beta.agents.sessions.stream(
        session_id, input=text, tool_handlers=handlers, on_tool_error=log.tool_error
    ) as stream:
        for event in log.events(stream):
            ...

With any other API, give each request and response to `log.write`.
The log holds prompts, outputs and any credentials in the agent's tools, so only its owner can read it.
"""

import json
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

Event = TypeVar("Event")


class Recorder:
    def __init__(self, path: str) -> None:
        self.file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self.errors: dict[str, str] = {}

    def write(self, record: Any) -> None:
        """Appends an event, request or response at once, in one write, so that writers can share a log."""
        line = json.dumps({"time": datetime.now(UTC).isoformat(), "record": record}, default=as_json)
        os.write(self.file, f"{line}\n".encode())

    def events(self, stream: Iterable[Event]) -> Iterator[Event]:
        for event in stream:
            self.write(event)
            yield event

    def tool_error(self, failure: Any) -> None:
        """Keeps why a tool failed. The SDK itself sends only "Tool handler failed."."""
        self.errors[failure.call_id] = f"{type(failure.error).__name__} in {failure.stage}: {failure.error}"

    def watch_inputs(self, client: Any) -> None:
        """Records what the host sends, tool results included, which the event stream leaves out."""
        resource = client.beta.agents.sessions.events
        send = resource.create

        def record_and_send(session_id: str, *, events: Iterable[Any], **options: Any) -> Any:
            events = list(events)
            for event in events:
                why = self.errors.pop(event.get("call_id"), None)
                self.write({**event, "session_id": session_id} | ({"error": why} if why else {}))
            return send(session_id, events=events, **options)

        resource.create = record_and_send


def as_json(value: Any) -> Any:
    if isinstance(value, type) or not hasattr(value, "model_dump"):
        return str(value)
    return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)

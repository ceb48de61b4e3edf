"""Writes synthetic logs of any size, in each API, container and shape that the benchmark times."""

import gzip
import json
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import exchanges
import sessions
import spans
import transcripts
import zstandard
from author import Author, Json

SMALL = 10_000


def compact(record: Json) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def line(record: Json) -> str:
    return compact(record) + "\n"


@dataclass(frozen=True)
class Shape:
    conversation: Callable[[Author], Iterator[Json]]
    encode: Callable[[Json], str] = line
    author: dict[str, Any] = field(default_factory=dict)
    around: tuple[str, str] = ("", "")
    compress: Callable[[bytes], bytes] | None = None
    schemas: str | None = None
    """For a log with no schemas: what goes before the file's name in `--schema`."""
    file_size: int | None = None
    """With this, the log is a folder of files of at least this size."""


SHAPES = {
    "items": Shape(sessions.items),
    "stream": Shape(sessions.stream),
    "Responses": Shape(sessions.responses),
    "Chat Completions": Shape(exchanges.chat),
    "Realtime": Shape(sessions.realtime),
    "Assistants": Shape(sessions.assistants),
    "Anthropic": Shape(exchanges.anthropic, author={"steps": 20}),
    "Gemini": Shape(exchanges.gemini),
    "Gemini Live": Shape(sessions.gemini_live),
    "Gemini Interactions": Shape(sessions.gemini_interactions),
    "Bedrock": Shape(exchanges.bedrock),
    "Cohere": Shape(exchanges.cohere),
    "Ollama": Shape(exchanges.ollama),
    "xAI": Shape(exchanges.xai),
    "MCP": Shape(sessions.mcp),
    "Claude Code": Shape(transcripts.claude_code),
    "Codex": Shape(transcripts.codex),
    "codex exec": Shape(transcripts.codex_exec, schemas="shop="),
    "LangChain": Shape(transcripts.langchain, schemas=""),
    "pydantic-ai": Shape(transcripts.pydantic_ai, schemas=""),
    "Vercel AI SDK": Shape(transcripts.vercel),
    "Agents SDK spans": Shape(spans.agents_sdk, schemas=""),
    "GenAI spans": Shape(spans.genai, author={"steps": 8}),
    "OpenInference spans": Shape(spans.openinference, author={"steps": 8}),
    "a log from record": Shape(exchanges.recording),
    "HAR": Shape(exchanges.har, lambda entry: compact(entry) + ",\n", around=('{"log":{"entries":[\n', "{}]}}")),
    "VCR cassette": Shape(exchanges.har, exchanges.cassette_entry, around=("interactions:\n", "version: 1\n")),
    "gzip": Shape(sessions.items, compress=lambda text: gzip.compress(text, 6)),
    "zstd": Shape(sessions.items, compress=zstandard.compress),
    "SSE": Shape(sessions.stream, lambda record: f"event: {record['type']}\ndata: {compact(record)}\n\n"),
    "sorted keys, spaces": Shape(sessions.items, lambda record: json.dumps(record, sort_keys=True) + "\n"),
    "indented": Shape(sessions.items, lambda record: json.dumps(record, indent=2) + "\n"),
    "one array, one line": Shape(sessions.items, lambda record: compact(record) + ",", around=("[", "{}]")),
    "logger prefix": Shape(sessions.items, lambda record: f"2027-01-01 09:00:00,120 INFO agent: {line(record)}"),
    "event as a string": Shape(sessions.items, lambda record: line({"level": "info", "message": compact(record)})),
    "100 tools": Shape(sessions.items, author={"tool_count": 100}),
    "megabyte strings": Shape(sessions.items, author={"remark_words": 200_000, "steps": 1}),
    "interleaved sessions": Shape(sessions.interleaved),
    "long histories": Shape(exchanges.chat, author={"steps": 250}),
    "a schema for each request": Shape(exchanges.new_schemas, author={"steps": 1, "tool_count": 2}),
    "heavy overlap": Shape(exchanges.overlapping, author={"steps": 6}),
    "spans out of order": Shape(spans.out_of_order, author={"steps": 8}),
    "20% failing": Shape(sessions.items, author={"drift": 0.2}),
    "all failing": Shape(sessions.items, author={"drift": 1}),
    "files of 4 KB": Shape(sessions.items, author={"steps": 1, "tool_count": 2}, file_size=4000),
}


@dataclass(frozen=True)
class Log:
    path: Path
    size: int
    """The bytes of its text, before any compression."""
    failed_calls: int


def write_file(path: Path, shape: Shape, author: Author, size: int) -> int:
    with path.open("wb") as file:
        file.write(shape.around[0].encode())
        while file.tell() < size:
            file.write("".join(map(shape.encode, shape.conversation(author))).encode())
        file.write(shape.around[1].encode())
        written = file.tell()
    if shape.compress:
        path.write_bytes(shape.compress(path.read_bytes()))
    return written


def write(folder: Path, name: str, size: int) -> Log:
    """Writes whole conversations until the log has `size` bytes, unless that was done before."""
    shape, path = SHAPES[name], folder / f"{re.sub('[^a-z0-9]+', '-', name.lower())}-{size}.jsonl"
    note = path.with_suffix(".totals")
    if not note.exists():
        short: dict[str, Any] = {"steps": 1, "tool_count": 2, "remark_words": 12} if size <= SMALL else {}
        author, written = Author(**shape.author | short), 0
        if shape.file_size:
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            for _ in range(size // shape.file_size):
                written += write_file(path / f"{author.id('run')}.jsonl", shape, author, 1)
        else:
            written = write_file(path, shape, author, size)
        note.write_text(f"{written} {author.failed_calls}")
    return Log(path, *map(int, note.read_text().split()))

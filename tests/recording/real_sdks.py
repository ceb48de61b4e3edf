"""Records the real SDKs with `driftgate record` and with samples/record.py, against mocks on loopback.

usage: real_sdks.py DRIFTGATE
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anthropic
import mock_model
import openai
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from pydantic import BaseModel

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "samples"))

from record import Recorder  # noqa: E402

DRIFTGATE = str(Path(sys.argv[1]).resolve())
MCP_SERVER = [sys.executable, str(HERE / "apps" / "mcp_server.py")]


def verdicts(log: Path) -> dict[str, int]:
    """How many rows have each gate status and result."""
    report = subprocess.run([DRIFTGATE, "check", "--format", "jsonl", log], capture_output=True, text=True, check=False)
    assert not report.stderr, report.stderr
    assert "synthetic-key" not in log.read_text()
    return Counter(f"{row['gate']} {row['result']}" for row in map(json.loads, report.stdout.splitlines()))


def record_application(name: str, folder: Path, model: dict[str, str]) -> tuple[dict[str, int], str]:
    log = folder / f"{name}.jsonl"
    command = [DRIFTGATE, "record", "-o", str(log), "--", sys.executable, str(HERE / "apps" / f"{name}.py")]
    done = subprocess.run(command, env=model, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return verdicts(log), done.stderr


def applications(folder: Path, model: dict[str, str]) -> None:
    found, summary = record_application("with_sdks", folder, model)
    assert found == {"pass None": 10, "fail None": 10, "pass success": 10, "fail success": 10, "unchecked None": 20}
    assert "40 calls: 20 pass, 20 fail · 10 breaches" in summary, summary
    assert record_application("with_pydantic_ai", folder, model)[0] == {"fail unknown": 1, "unchecked None": 1}


async def call_in_parallel(server: Any, rounds: int, mode: str = "auto") -> None:
    async with Client(server, mode=mode) as client:
        await client.list_tools()
        await asyncio.gather(*(client.call_tool("list_orders", {"limit": limit}) for limit in [5, "20", "x"] * rounds))


@contextmanager
def running(command: list[str], **pipes: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


async def mcp(folder: Path) -> None:
    log = folder / "stdio.jsonl"
    server = StdioServerParameters(command=DRIFTGATE, args=["record", "--mcp", "-o", str(log), "--", *MCP_SERVER])
    await asyncio.gather(call_in_parallel(server, 84), call_in_parallel(server, 84, "legacy"))
    assert verdicts(log) == {"pass success": 168, "fail success": 168, "fail error": 168}, verdicts(log)

    for kind, mode in [("sessions", "legacy"), ("stateless", "legacy"), ("stateless", "auto"), ("sse", "legacy")]:
        log = folder / f"{kind}-{mode}.jsonl"
        with running([*MCP_SERVER, kind], stdout=subprocess.PIPE) as http:
            assert http.stdout
            upstream = f"http://127.0.0.1:{http.stdout.readline().strip()}"
            command = [DRIFTGATE, "record", "--listen", "0", "--upstream", upstream, "-o", str(log)]
            with running(command, stderr=subprocess.PIPE) as proxy:
                assert proxy.stderr
                address = next(line.split()[2] for line in proxy.stderr if "forwarding" in line)
                clients = [sse_client(f"{address}/sse") if kind == "sse" else f"{address}/mcp" for _ in range(3)]
                await asyncio.gather(*(call_in_parallel(client, 5, mode) for client in clients))
        assert verdicts(log) == {"pass success": 15, "fail success": 15, "fail error": 15}, (kind, verdicts(log))


class Answer(BaseModel):
    orders: int


@anthropic.beta_tool
def list_orders(limit: int) -> str:
    """Lists orders."""
    return f"none of the last {limit}"


async def in_process(folder: Path) -> None:
    path = folder / "own.jsonl"
    log, user = Recorder(str(path)), {"role": "user", "content": "List my orders."}

    async def chat(client: openai.AsyncOpenAI, kind: str) -> None:
        function = {"name": "list_orders", "parameters": {"properties": {"limit": {"type": kind}}}}
        request: Any = {"model": "m", "messages": [user], "tools": [{"type": "function", "function": function}]}
        exchange = log.request(request)
        chunks = [
            chunk async for chunk in exchange.events(await client.chat.completions.create(**request, stream=True))
        ]
        log.result(chunks[0].choices[0].delta.tool_calls[0].id, ok=True)

    async with openai.AsyncOpenAI() as client:
        await asyncio.gather(*(chat(client, kind) for kind in ["string", "integer"] * 3))
        history = [user, {"role": "tool", "tool_call_id": "none", "content": "none"}]
        request: Any = {"model": "m", "messages": history, "tools": openai.omit}
        log.request(request | {"response_format": Answer}).write(await client.chat.completions.create(**request))
    request = {"model": "m", "max_tokens": 99, "messages": [user], "tools": [list_orders]}
    log.request(request).write(anthropic.Anthropic().messages.create(**request | {"tools": [list_orders.to_dict()]}))
    assert verdicts(path) == {"pass success": 3, "fail success": 3, "fail None": 2}, verdicts(path)


if __name__ == "__main__":
    variables = mock_model.start()
    os.environ.update(variables)
    with tempfile.TemporaryDirectory() as name:
        applications(Path(name), variables)
        asyncio.run(asyncio.wait_for(mcp(Path(name)), 240))
        asyncio.run(in_process(Path(name)))
    print("recorded the openai, anthropic and mcp SDKs, and pydantic-ai")

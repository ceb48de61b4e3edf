"""Times the delay that a recording proxy adds to a request, and the time that `gate` takes to answer."""

import json
import multiprocessing
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

ROUNDS = 40
REQUESTS_IN_A_ROUND = 50
END = b"}\n"


def serve(listener: socket.socket, reply: bytes) -> None:
    """Answers each request on one connection. It does no parsing, so that the proxies' share of the time is plain."""
    connection, _ = listener.accept()
    while read_message(connection):
        connection.sendall(reply)


def read_message(connection: socket.socket) -> bool:
    tail = b""
    while not tail.endswith(END):
        if not (piece := connection.recv(1 << 20)):
            return False
        tail = tail[-1:] + piece
    return True


def message(start: str, body: object) -> bytes:
    text = json.dumps(body) + "\n"
    return f"{start}\r\nContent-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


def connect(port: int) -> socket.socket:
    for _ in range(600):
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise TimeoutError(f"nothing listens on port {port}")


def added_by(proxies: Sequence[str], kilobytes: int) -> list[float]:
    """The median milliseconds that each command adds. It has `{port}` and `{upstream}` in place of those."""
    call = {"id": "call_1", "function": {"name": "lookup", "arguments": '{"id": 1}'}}
    reply = message("HTTP/1.1 200 OK", {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]})
    body = {"model": "m", "messages": [{"role": "user", "content": "word " * 200}] * kilobytes}
    with ExitStack() as stack:
        routes = []
        for command in [None, *proxies]:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = multiprocessing.Process(target=serve, args=(listener, reply))
            server.start()
            stack.callback(server.kill)
            port = listener.getsockname()[1]
            if command:
                with socket.create_server(("127.0.0.1", 0)) as free:
                    upstream, port = f"http://127.0.0.1:{port}", free.getsockname()[1]
                words = command.format(port=port, upstream=upstream).split()
                stack.callback(subprocess.Popen(words, stderr=subprocess.DEVNULL).kill)
            routes.append((port, message(f"POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1:{port}", body)))
        connections = [stack.enter_context(connect(port)) for port, _ in routes]
        times: list[list[float]] = [[] for _ in routes]
        for _ in range(ROUNDS):
            for connection, (_, request), own in zip(connections, routes, times, strict=True):
                for _ in range(REQUESTS_IN_A_ROUND):
                    start = time.perf_counter()
                    connection.sendall(request)
                    assert read_message(connection)
                    own.append(1000 * (time.perf_counter() - start))
    return [median(own) - median(times[0]) for own in times[1:]]


def gate_answer(driftgate: str, tools: Path, call: object) -> float:
    """The median milliseconds from a call to its answer."""
    times = []
    with subprocess.Popen([driftgate, "gate", "-s", tools], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as gate:
        assert gate.stdin and gate.stdout
        for _ in range(ROUNDS * REQUESTS_IN_A_ROUND):
            start = time.perf_counter()
            gate.stdin.write(json.dumps(call).encode() + b"\n")
            gate.stdin.flush()
            assert gate.stdout.readline()
            times.append(1000 * (time.perf_counter() - start))
    return median(times)

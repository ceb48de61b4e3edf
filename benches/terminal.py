"""Runs a full-screen program in a pseudo-terminal, and times what it draws. Linux only."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

ESCAPES = re.compile(rb"\x1b(?:\[[0-9;?<=>]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\(B)")
# Some programs ask the terminal about itself, and wait for the answer before they draw.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c", b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\"}


class Terminal:
    def __init__(self, command: Sequence[str | Path], folder: Path | None = None) -> None:
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.since = time.perf_counter()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave, env=environment, cwd=folder
        )
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def read(self, patience: float) -> bytes:
        if not select.select([self.master], [], [], patience)[0]:
            return b""
        data = os.read(self.master, 1 << 20)
        os.write(self.master, b"".join(answer for question, answer in ANSWERS.items() if question in data))
        return data

    def restart_clock(self) -> None:
        while self.read(0):
            pass
        self.since = time.perf_counter()

    def press(self, keys: str) -> None:
        self.restart_clock()
        os.write(self.master, keys.encode())

    def wait_for(self, *words: str) -> float:
        """Milliseconds on the clock until any of the words is drawn. With none, until anything is."""
        drawn = b""
        while time.perf_counter() - self.since < 120:
            drawn = drawn[-4000:] + self.read(1)
            now = time.perf_counter()
            if drawn and (not words or any(word.encode() in ESCAPES.sub(b"", drawn) for word in words)):
                return 1000 * (now - self.since)
        raise TimeoutError(f"{self.process.args!r} never drew {words}")

    def cpu_ms(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads if thread.exists()) / 1e6

    def busy_share(self, seconds: float) -> float:
        """The share of one core that it uses over the next seconds."""
        before, end = self.cpu_ms(), time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self.read(left)
        return abs(self.cpu_ms() - before) / (1000 * seconds)

    def settle(self) -> None:
        for _ in range(200):
            if self.busy_share(0.5) < 0.15:
                return

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

"""What the parts of the benchmark share: its logs, a fair way to time commands, and Markdown tables."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import logs
from author import Author

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "bench"
DRIFTGATE = os.environ.get("DRIFTGATE", str(ROOT / "target" / "release" / "driftgate"))
MB = 1_000_000

Command = Sequence[str | Path]


def tools_file() -> Path:
    path = WORK / "tools.json"
    path.write_text(json.dumps(Author().flat_tools()))
    return path


def check_command(shape: str, path: Path) -> Command:
    label = logs.SHAPES[shape].schemas
    return [DRIFTGATE, "check", path, *([] if label is None else ["--schema", f"{label}{tools_file()}"])]


def checked_log(shape: str, size: int) -> logs.Log:
    """A log of this shape, once driftgate has been seen to find exactly the calls that were made to fail."""
    made = logs.write(WORK, shape, size)
    report = subprocess.run(check_command(shape, made.path), capture_output=True, text=True, check=False)
    counts = re.search(r"calls?: (?:[\d,]+ pass)?(?:, )?(?:([\d,]+) fail)?( ·|$)", report.stdout[-1000:].rstrip())
    if not counts or made.failed_calls != int((counts[1] or "0").replace(",", "")):
        said = report.stdout[-300:] + report.stderr[-300:]
        sys.exit(f"{made.path} has {made.failed_calls} failed calls, and driftgate says: {said}")
    return made


def log(shape: str, megabytes: int) -> Path:
    return checked_log(shape, megabytes * MB).path


def race(commands: Sequence[Command], rounds: int = 7, statuses: Sequence[int] = (0, 1, 3)) -> list[float]:
    """The median milliseconds of each command. They take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, own in zip(commands, times, strict=True):
            start = time.perf_counter()
            ended = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
            own.append(1000 * (time.perf_counter() - start))
            if ended.returncode not in statuses:
                sys.exit(f"{command} ended with {ended.returncode}: {ended.stderr}")
    return [median(own) for own in times]


def peak_mb(command: Command) -> float:
    """GNU time starts the command, since a child of this process would be charged with its parent's memory."""
    timed: Command = ["time", "--format", "%M", *command]
    ended = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    return int(ended.stderr.split()[-1]) * 1024 / MB


def table(title: str, *headings: str) -> None:
    print(f"\n## {title}\n")
    row(*headings)
    row(*("---" for _ in headings))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def amount(value: float, unit: str = "ms") -> str:
    return f"{value:,.0f} {unit}" if value >= 20 else f"{value:.1f} {unit}"


def versus(what: str, ours: float, peer: str, theirs: float, unit: str = "ms") -> None:
    row(what, amount(ours, unit), f"{peer}, {amount(theirs, unit)}", f"{theirs / ours:.1f}x")

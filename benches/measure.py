"""Times driftgate and its peers side by side, and prints Markdown tables. `benches/run` sets it up."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

import delay
import logs
from terminal import Terminal

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "bench"
DRIFTGATE = os.environ.get("DRIFTGATE", str(ROOT / "target" / "release" / "driftgate"))
SMALL = ROOT / "samples" / "apis" / "anthropic.jsonl"
MB = 1_000_000

Command = Sequence[str | Path]


def log(shape: str, megabytes: int) -> Path:
    """A log of this shape, once driftgate has been seen to find exactly the calls that were made to fail."""
    path = WORK / f"{re.sub('[^a-z0-9]+', '-', shape.lower())}-{megabytes}.jsonl"
    made = logs.write(path, logs.SHAPES[shape], megabytes * MB)
    summary = subprocess.run([DRIFTGATE, "check", path], capture_output=True, text=True, check=False).stdout[-300:]
    found = re.search(r"calls: [\d,]+ pass, ([\d,]+) fail", summary)
    if made != (int(found[1].replace(",", "")) if found else 0):
        sys.exit(f"{path} has {made} failed calls, and driftgate says: {summary}")
    return path


def race(commands: Sequence[Command], rounds: int = 7) -> list[float]:
    """The median milliseconds of each command. They take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, own in zip(commands, times, strict=True):
            start = time.perf_counter()
            status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
            own.append(1000 * (time.perf_counter() - start))
            if status not in (0, 1, 3):
                sys.exit(f"{command} ended with {status}")
    return [median(own) for own in times]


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


def first_rows(command: Command, word: str) -> float:
    with Terminal(command) as terminal:
        return terminal.wait_for(word)


def appended(program: str, keys: str) -> float:
    path = WORK / "growing.jsonl"
    shutil.copy(ROOT / "samples" / "shop.jsonl", path)
    times = []
    with Terminal([program, path]) as terminal, path.open("a") as file:
        terminal.wait_for("_order")
        terminal.settle()
        terminal.press(keys)
        for number, letter in enumerate("BDFHJKMQVWXYZ"):
            # The wait varies, so that a program that polls is not always caught at the same moment.
            terminal.busy_share(0.2 + 0.013 * number)
            call = {"type": "function_call", "name": "lookup_order", "arguments": {"order_id": letter * 12}}
            terminal.restart_clock()
            print(json.dumps(call | {"turn_id": "turn_5", "call_id": letter}), file=file, flush=True)
            times.append(terminal.wait_for(letter * 8))
    return median(times)


def peak_memory(command: Command) -> float:
    with Terminal(command) as terminal:
        terminal.busy_share(1)
        terminal.settle()
        return terminal.peak_mb()


def peers() -> None:
    stream, items = log("stream", 512), log("items", 256)
    table("Against the peers", "what", "driftgate", "best peer", "ratio")
    peer = [sys.executable, str(ROOT / "benches" / "peer.py")]
    for name, path in (("stream", stream), ("items", items)):
        ours, theirs = race([[DRIFTGATE, "check", path], [*peer, path]], 11)
        versus(f"`check`, {name}", ours, "DuckDB and jsonschema-rs", theirs)
    starts = [(first_rows([DRIFTGATE, stream], "PASS"), first_rows(["fx", stream], "event_id")) for _ in range(11)]
    versus("First rows on screen, stream", median(pair[0] for pair in starts), "fx", median(p[1] for p in starts))
    versus("Appended call on screen", appended(DRIFTGATE, "G"), "toolong", appended("tl", ""))
    ours, theirs = peak_memory([DRIFTGATE, stream]), peak_memory(["lnav", stream])
    versus("Inspector's peak memory, stream", ours, "lnav", theirs, "MB")
    theirs = os.wait4(subprocess.Popen([*peer, items], stdout=subprocess.DEVNULL).pid, 0)[2].ru_maxrss * 1024 / MB
    versus("Inspector's peak memory, items", peak_memory([DRIFTGATE, items]), "DuckDB and jsonschema-rs", theirs, "MB")


def help_key(terminal: Terminal) -> float:
    """Frames come by themselves during other work, so the key is one whose frame can be told apart."""
    terminal.press("?")
    taken = terminal.wait_for("PageDown", "Shift-Tab")
    terminal.press("?")
    terminal.wait_for("JSONPath")
    return taken


def screen() -> None:
    items, schemas = log("items", 256), WORK / "tools.json"
    tools = logs.Author().flat_tools
    schemas.write_text(json.dumps(tools))
    table("The screen, on the items log", "from a key to its frame", "median", "worst")

    def report(what: str, times: list[float]) -> None:
        row(what, amount(median(times)), amount(max(times)))

    def repeat(count: int, keys: str, *words: str, then: str = "") -> list[float]:
        times = []
        for _ in range(count):
            terminal.press(keys)
            times.append(terminal.wait_for(*words))
            terminal.press(then)
            terminal.busy_share(0.15 if then else 0.01)
        return times

    def during(start: Callable[[int], object]) -> list[float]:
        times = []
        for number in range(4):
            start(number)
            terminal.busy_share(0.04)
            times += [help_key(terminal) for _ in range(8)]
            terminal.settle()
        return times

    def save_schemas(number: int) -> None:
        schemas.write_text(json.dumps(tools).replace('"minLength": 4', f'"minLength": {number}'))

    with Terminal([DRIFTGATE, items, "--schema", schemas]) as terminal:
        terminal.wait_for("PASS")
        report("while loading", [help_key(terminal) for _ in range(30)])
        terminal.settle()
        report("`j`", repeat(100, "j"))
        report("`n`", repeat(100, "n"))
        report("while validating every row again", during(save_schemas))
        report("while filtering by text", during(lambda number: terminal.press(f"\x1b[A/-zz{number}\r")))
        terminal.press("\x1b")
        terminal.settle()
        report("`d`, to the finished diff", repeat(5, "nd", "difference", then="q"))
        report("`r`, to the records", repeat(5, "nr", "masked", then="q"))
        report("`2`, to the finished Drift view", repeat(1, "2", "Recovered", then="1"))
        report("`$` on all rows, to the first matches", repeat(1, "$\t", "listed", then="\x1b"))
        report("`3`, to the finished Schemas view", repeat(1, "3", "tight", then="1"))
        report("`4`, to the finished Conversations view", repeat(1, "4", "First", then="1"))
        report("`c`, to the timeline", repeat(5, "c", "Timeline", then="\x1b"))
        report("while `t` proposes a schema", during(lambda _: terminal.press("t")))
        terminal.settle()
        print(f"\nIdle, it used {100 * terminal.busy_share(5):.2f}% of a core.")


def commands() -> None:
    paths = [SMALL, log("items", 26), log("items", 256)]
    table("Every command", "command", f"{SMALL.stat().st_size / 1000:.0f} KB", "26 MB of items", "256 MB of items")
    extract = "extract -p $.arguments.reference --format"
    for words in (
        *("check", "check --format jsonl", "check --format junit", "check --filter chipped"),
        *("drift", "drift --by model --format jsonl", f"{extract} text", f"{extract} jsonl", f"{extract} csv", "lint"),
    ):
        quiet = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh", DRIFTGATE, *words.split()]
        row(f"`{words}`", *map(amount, race([[*quiet, path] for path in paths], 5)))


def shapes() -> None:
    size = 100
    items = log("items", size)
    packed, folder = items.with_suffix(".gz"), WORK / "folder"
    if not packed.exists():
        packed.write_bytes(gzip.compress(items.read_bytes(), 6))
    if not folder.exists():
        folder.mkdir()
        author = logs.Author()
        for number in range(5000):
            turn = author.id("turn")
            records = [author.session(), *(record for _ in range(16) for record in author.exchange(turn))]
            (folder / f"{number}.jsonl").write_text("".join(map(logs.line, records)))
    runs: dict[str, tuple[Command, int]] = {}
    for shape in logs.SHAPES:
        path = log(shape, size)
        runs[shape] = [DRIFTGATE, "check", path], path.stat().st_size
    runs["gzip, by its text's size"] = [DRIFTGATE, "check", packed], items.stat().st_size
    runs["standard input"] = ["sh", "-c", 'cat "$1" | "$0" check -', DRIFTGATE, items], items.stat().st_size
    runs["a folder of 5,000 logs"] = [DRIFTGATE, "check", folder], sum(file.stat().st_size for file in folder.iterdir())
    times = race([command for command, _ in runs.values()], 5)
    costs = [taken / length for taken, (_, length) in zip(times, runs.values(), strict=True)]
    table(f"`check` on other shapes, at about {size} MB", "shape", "MB a second", "time per byte, against items")
    for name, cost in zip(runs, costs, strict=True):
        row(name, f"{1000 / cost / MB:,.0f}", f"{cost / costs[0]:.1f}x")


def record() -> None:
    ours, theirs = WORK / "recorded.jsonl", WORK / "recorded.mitm"
    mitmdump = f"{WORK}/mitm/bin/mitmdump --quiet --set confdir={WORK}/mitm/settings -w {theirs}"
    proxies = [
        f"{DRIFTGATE} record --listen {{port}} --upstream {{upstream}} -o {ours}",
        f"{mitmdump} --mode reverse:{{upstream}}@127.0.0.1:{{port}}",
    ]
    table("The delay that recording adds to a request", "request", "driftgate", "mitmproxy", "ratio")
    for kilobytes in (2, 200):
        own, peer = delay.added_by(proxies, kilobytes)
        row(f"{kilobytes} KB", f"{own:.3f} ms", f"{peer:.2f} ms", f"{peer / own:.1f}x")
        ours.unlink()
        theirs.unlink()
    calls = [{"name": "lookup_order", "arguments": {"order_id": order}} for order in ("A-1042", "1042")]
    passing, failing = (delay.gate_answer(DRIFTGATE, ROOT / "samples/frameworks/tools.json", call) for call in calls)
    print(f"\n`gate` answers a call that passes in {passing:.3f} ms, and one that fails in {failing:.3f} ms.")


def setting() -> None:
    def said(*command: str) -> str:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]

    processor = Path("/proc/cpuinfo").read_text().split("model name")[1].split(":")[1].split("\n")[0].strip()
    packages = ", ".join(f"{name} {version(name)}" for name in ("duckdb", "jsonschema-rs", "orjson", "toolong"))
    print(f"{os.cpu_count()} cores of {processor}; {packages}, fx {said('fx', '--version')}, lnav {said('lnav', '-V')}")


PARTS = {"peers": peers, "screen": screen, "commands": commands, "shapes": shapes, "record": record}

if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    setting()
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

"""Times driftgate and its peers side by side, and prints Markdown tables. `benches/run` sets it up."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from itertools import product, repeat
from multiprocessing import Pool
from pathlib import Path
from statistics import median

import delay
import logs
import screen
from author import Author
from timing import (
    DRIFTGATE,
    MB,
    ROOT,
    WORK,
    Command,
    amount,
    check_command,
    checked_log,
    log,
    peak_mb,
    race,
    row,
    table,
    versus,
)

DUCKDB: Command = [sys.executable, ROOT / "benches" / "peer.py"]
SIZES = (logs.SMALL, 20 * MB, 200 * MB)
SIZE_HEADINGS = ("10 KB", "20 MB", "200 MB")


def peers() -> None:
    stream, items = log("stream", 512), log("items", 256)
    table("Against the peers", "what", "driftgate", "best peer", "ratio")
    for name, path in (("stream", stream), ("items", items)):
        ours, theirs = race([[DRIFTGATE, "check", path], [*DUCKDB, path]], 11)
        versus(f"`check`, {name}", ours, "DuckDB", theirs)
    against_tracelint()
    against_genson()
    viewers: list[tuple[Command, str]] = [([DRIFTGATE, stream], "PASS"), (["fx", stream], "event_id")]
    starts = [[screen.first_rows(*viewer) for viewer in viewers] for _ in range(11)]
    versus("First rows on screen, stream", median(pair[0] for pair in starts), "fx", median(p[1] for p in starts))
    versus("Appended call on screen", screen.appended(DRIFTGATE, "G"), "toolong", screen.appended("tl", ""))
    ours, theirs = screen.peak_memory([DRIFTGATE, stream]), screen.peak_memory(["lnav", stream])
    versus("Inspector's peak memory, stream", ours, "lnav", theirs, "MB")


def against_tracelint() -> None:
    spans, tools = log("OpenInference spans", 20), WORK / "tracelint-tools.json"
    tools.write_text(json.dumps({"tools": {tool["name"]: {"schema": tool["parameters"]} for tool in Author().tools()}}))
    # R1 is its rule that validates arguments, and it ends with 2 when that finds a failure.
    tracelint: Command = ["tracelint", "check", "--format", "openinference", "--rules", "R1", "--tools", tools, spans]
    ours, theirs = race([[DRIFTGATE, "check", spans], tracelint], 3, statuses=(1, 2))
    versus("`check`, 20 MB of OpenInference spans", ours, "tracelint", theirs)


def against_genson() -> None:
    """genson cannot read a log, so it gets the arguments alone. `tighten` gets the calls with no schemas."""
    calls, arguments = log("LangChain", 20), WORK / "arguments.jsonl"
    made = (call for line in calls.open() for call in json.loads(line)["data"].get("tool_calls", []))
    arguments.write_text("".join(logs.line(call["args"]) for call in made))
    ours, theirs = race([[DRIFTGATE, "tighten", calls], ["genson", "--delimiter", "newline", arguments]], 3)
    versus("`tighten`, 20 MB of calls with no schemas", ours, "genson", theirs)


def memory() -> None:
    items, schemas = log("items", 1024), log("a schema for each request", 200)
    table("Peak memory", "what", "MB")
    row("DuckDB, 1 GB of items", f"{peak_mb([*DUCKDB, items]):.0f}")
    for form in ("text", "jsonl", "junit", "github", "sarif", "markdown"):
        row(f"`check --format {form}`, the same", f"{peak_mb([DRIFTGATE, 'check', '--format', form, items]):.0f}")
    row("`check`, 200 MB with a schema for each request", f"{peak_mb([DRIFTGATE, 'check', schemas]):.0f}")
    row("The inspector, 256 MB of items", f"{screen.peak_memory([DRIFTGATE, log('items', 256)]):.0f}")


def commands() -> None:
    paths = [checked_log("items", size).path for size in SIZES]
    table("Every command, on items", "command", *SIZE_HEADINGS)
    forms = ("jsonl", "junit", "github", "sarif", "markdown")
    for words in (
        *("check", *(f"check --format {form}" for form in forms), "check --filter chipped"),
        *("drift", "drift --by model --format jsonl"),
        *(f"extract -p $.arguments.reference --format {form}" for form in ("text", "jsonl", "csv")),
        *("lint", "tighten", "repro", "compare LOG"),
    ):
        runs: list[Command] = [[DRIFTGATE, *words.replace("LOG", str(path)).split(), path] for path in paths]
        # A small log may have no failure for `repro`, which then ends with 2.
        row(f"`{words}`", *map(amount, race(runs, 5, statuses=(0, 1, 2) if words == "repro" else (0, 1))))


def shapes() -> None:
    with Pool() as pool:
        pool.starmap(logs.write, product([WORK], logs.SHAPES, SIZES), chunksize=1)
    table("`check` on each API, container and shape", "shape", *SIZE_HEADINGS, "time per byte, against items")
    items = checked_log("items", SIZES[-1])
    for shape in logs.SHAPES:
        made = list(map(checked_log, repeat(shape), SIZES))
        *times, of_items = race(
            [*(check_command(shape, each.path) for each in made), [DRIFTGATE, "check", items.path]], 3
        )
        row(shape, *map(amount, times), f"{times[-1] / made[-1].size / (of_items / items.size):.1f}x")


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
    names = ("duckdb", "jsonschema-rs", "orjson", "tracelint", "genson", "toolong")
    packages = ", ".join(f"{name} {version(name)}" for name in names)
    print(f"{os.cpu_count()} cores of {processor}; {packages}, fx {said('fx', '--version')}, lnav {said('lnav', '-V')}")


PARTS = {
    "peers": peers,
    "memory": memory,
    "screen": screen.key_times,
    "commands": commands,
    "shapes": shapes,
    "record": record,
}

if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    setting()
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

"""Times the inspector, and the viewers that it is compared with."""

import json
import shutil
from collections.abc import Callable
from statistics import median

from author import Author
from terminal import Terminal
from timing import DRIFTGATE, ROOT, WORK, Command, amount, log, row, table


def first_rows(command: Command, word: str) -> float:
    with Terminal(command) as terminal:
        return terminal.wait_for(word)


def appended(program: str, first_keys: str) -> float:
    path = WORK / "growing.jsonl"
    shutil.copy(ROOT / "samples" / "shop.jsonl", path)
    times = []
    with Terminal([program, path]) as terminal, path.open("a") as file:
        terminal.wait_for("_order")
        terminal.settle()
        terminal.press(first_keys)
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


def help_key(terminal: Terminal) -> float:
    """Frames come by themselves during other work, so the key is one whose frame can be told apart."""
    terminal.press("?")
    taken = terminal.wait_for("PageDown", "Shift-Tab")
    terminal.press("?")
    terminal.wait_for("JSONPath")
    return taken


def key_times() -> None:
    items, schemas = log("items", 256), WORK / "edited.json"
    tools = Author().flat_tools()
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
        report("`3`, to the finished Schemas view", repeat(1, "3", "✓ tight", then="1"))
        report("`4`, to the finished Conversations view", repeat(1, "4", "First", then="1"))
        report("`c`, to the timeline", repeat(5, "c", "Timeline", then="\x1b"))
        report("while `t` proposes a schema", during(lambda _: terminal.press("t")))
        terminal.settle()
        print(f"\nIdle, it used {100 * terminal.busy_share(5):.2f}% of a core.")

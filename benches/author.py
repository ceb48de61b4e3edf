"""Makes up the tools, calls and results that every synthetic log is written from."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

WORDS = [
    *("a", "box", "of", "mugs", "was", "sent", "to", "Malmö", "by", "night", "train", "and", "came"),
    *("back", "with", "two", "chipped", "so", "please", "credit", "it"),
]
CODE = {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{5}$", "description": "The code on the packing slip."}


def tight(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


CARD = tight(
    {
        "reference": CODE,
        "state": {"type": "string", "enum": ["open", "sent", "credited"]},
        "due_cents": {"type": "integer", "minimum": 0},
        "message": {"type": "string"},
    }
)


def parameters(number: int) -> Json:
    item = tight({"code": {"type": "string", "minLength": 4}, "count": {"type": "integer", "minimum": 1}})
    return tight(
        {
            "reference": CODE,
            "speed": {"type": "string", "enum": ["slow", "usual", "express"]},
            "insured": {"type": "boolean", "description": "Whether the carrier covers a loss."},
            "remark": {"anyOf": [{"type": "string", "maxLength": 2_000_000 + number}, {"type": "null"}]},
            "items": {"type": "array", "minItems": 1, "items": item},
        }
    )


DRIFTS: list[Callable[[Json], Json]] = [
    lambda value: value | {"reference": value["reference"][3:]},
    lambda value: value | {"gift": True},
    lambda value: {key: each for key, each in value.items() if key != "insured"},
    lambda value: value | {"speed": value["speed"].title()},
    lambda value: value | {"items": json.dumps(value["items"])},
    lambda value: value | {"items": [value["items"][0] | {"count": "2"}]},
]


@dataclass
class Call:
    id: str
    name: str
    arguments: Json
    ran: bool
    """Whether the host ran it."""
    output: str

    @property
    def text(self) -> str:
        return json.dumps(self.arguments)


@dataclass
class Author:
    """Counts the calls that it made to fail, so that a validator can be checked without another."""

    tool_count: int = 8
    drift: float = 0.05
    remark_words: int = 12
    steps: int = 40
    """How many turns or calls a conversation has."""
    chance: random.Random = field(default_factory=lambda: random.Random(7))
    failed_calls: int = 0
    clock: int = 1_798_000_000

    def tools(self, version: int = 0) -> list[Json]:
        about = "Changes one parcel, given its code. Ask the customer before anything is sent."
        return [
            {"name": f"parcel_step_{number}", "description": about, "parameters": parameters(version + number)}
            for number in range(self.tool_count)
        ]

    def flat_tools(self) -> list[Json]:
        return [{"type": "function", **tool} for tool in self.tools()]

    def chat_tools(self, version: int = 0) -> list[Json]:
        return [{"type": "function", "function": tool} for tool in self.tools(version)]

    def mcp_tools(self) -> list[Json]:
        return [{"name": tool["name"], "inputSchema": tool["parameters"]} for tool in self.tools()]

    def id(self, kind: str) -> str:
        return f"{kind}_{self.chance.randbytes(12).hex()}"

    def next_second(self) -> int:
        self.clock += 1
        return self.clock

    def words(self, count: int) -> str:
        return " ".join(self.chance.choices(WORDS, k=count))

    def code(self) -> str:
        return f"PK-{self.chance.randrange(10_000, 100_000)}"

    def call(self) -> Call:
        chance = self.chance
        items = [{"code": f"IT{chance.randrange(10**5):05}", "count": chance.randint(1, 8)} for _ in range(2)]
        value: Json = {
            "reference": self.code(),
            "speed": chance.choice(["slow", "usual", "express"]),
            "insured": chance.random() < 0.5,
            "remark": self.words(self.remark_words) if chance.random() < 0.6 else None,
            "items": items,
        }
        name = f"parcel_step_{chance.randrange(self.tool_count)}"
        drifts = chance.random() < self.drift
        self.failed_calls += drifts
        ran = not drifts or chance.random() < 0.1
        output = json.dumps({"ok": True, "note": self.words(26)}) if ran else "these arguments are not valid"
        return Call(self.id("call"), name, chance.choice(DRIFTS)(value) if drifts else value, ran, output)

    def calls(self) -> list[Call]:
        return [self.call() for _ in range(self.steps)]

    def card(self) -> str:
        state = "Sent" if self.chance.random() < self.drift else "sent"
        card = {"reference": self.code(), "state": state, "due_cents": 1250, "message": self.words(19)}
        return json.dumps(card, ensure_ascii=False)


def pieces(text: str, length: int) -> list[str]:
    return [text[at : at + length] for at in range(0, len(text), length)]

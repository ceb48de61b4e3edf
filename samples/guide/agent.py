"""A small support agent for the guide. It runs whatever call the model makes, without validating it.

usage: agent.py TOOLS_FILE
"""

import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

Json = dict[str, Any]


def ask_model(tools: list[Json], messages: list[Json]) -> Json:
    body = json.dumps({"model": "shop-model-1", "max_tokens": 500, "tools": tools, "messages": messages}).encode()
    request = Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, {"Content-Type": "application/json"})
    with urlopen(request) as response:
        reply: Json = json.load(response)
    return reply


def refund_order(arguments: Json) -> str:
    return f"Refunded {arguments.get('amount_cents', 0)} cents."


def help_customer(tools: list[Json], order: str) -> None:
    messages: list[Json] = [{"role": "user", "content": f"Order {order} arrived damaged. Please refund the $12.50."}]
    while (reply := ask_model(tools, messages))["stop_reason"] == "tool_use":
        call = reply["content"][0]
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": refund_order(call["input"])}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


if __name__ == "__main__":
    for number in range(1001, 1041):
        help_customer(json.loads(Path(sys.argv[1]).read_text()), f"A-{number}")

"""Runs the manual's recipes as they are written there, each with the real framework and a scripted model.

usage: recipes.py DRIFTGATE NODE_MODULES
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mock_model

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MANUAL = (ROOT / "docs" / "logs.md").read_text()

# For each heading: the code before and after its recipe.
APPLICATIONS = {
    "pydantic-ai": ("from with_pydantic_ai import *", "agent.run_sync(prompt)"),
    "LangChain": ("from with_langchain import *", ""),
    "OpenAI Agents SDK": ("from with_agents_sdk import *", "import agents; agents.Runner.run_sync(agent, prompt)"),
    "Vercel AI SDK": ('import { model, tools } from "./with_vercel.mjs"; const prompt = "List my orders.";', ""),
}


def follow(heading: str, driftgate: Path, node_modules: Path, variables: dict[str, str]) -> str:
    section = MANUAL.split(f"### {heading}\n")[1].split("\n#")[0]
    (language, recipe), (_, command) = re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)
    before, after = APPLICATIONS[heading]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(HERE / "apps", name, dirs_exist_ok=True))
        (folder / "node_modules").symlink_to(node_modules)
        program, file = (sys.executable, "main.py") if language == "python" else ("node", "main.mjs")
        prompt = 'prompt = "List my orders."' if language == "python" else ""
        (folder / file).write_text("\n".join([before, prompt, recipe, after]))
        environment = {"PATH": os.environ["PATH"]} | variables
        subprocess.run([program, file], cwd=folder, env=environment, check=True, timeout=120)
        check = [str(driftgate), "check", *shlex.split(command)[1:]]
        report = subprocess.run(check, cwd=folder, capture_output=True, text=True, check=False)
    assert "1 call: 1 fail · 1 breach" in report.stdout and "coerced" in report.stdout, (heading, report)
    return f"the recipe for {heading} shows that a failing call ran"


def gate_calls(driftgate: Path) -> str:
    """Runs the host in docs/recording.md."""
    section = (ROOT / "docs" / "recording.md").read_text().split("## Gating calls")[1]
    host = section.split("```python\n")[1].split("```")[0]
    calls = [{"type": "tool_use", "id": "t", "name": "lookup_order", "input": {"order_id": id}} for id in ("A-1042", 7)]
    script = f"{host}\nprint(json.dumps([handle(call, lambda call: 'ran') for call in {calls}]))"
    folder, path = ROOT / "samples" / "frameworks", {"PATH": str(driftgate.parent)}
    ran, refused = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=path, timeout=60))
    assert (ran, refused["tool_use_id"], refused["is_error"]) == ("ran", "t", True), refused
    return "the host that uses the gate runs a good call and refuses a bad one"


if __name__ == "__main__":
    binary, modules = (Path(argument).resolve() for argument in sys.argv[1:])
    model = mock_model.start()
    with ThreadPoolExecutor(2) as pool:
        print(*pool.map(lambda heading: follow(heading, binary, modules, model), APPLICATIONS), sep="\n")
    print(gate_calls(binary))

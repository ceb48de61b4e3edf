"""The parts of an ordinary application on the OpenAI Agents SDK."""

from agents import Agent, function_tool, set_trace_processors

# The default processor would send traces to OpenAI.
set_trace_processors([])


@function_tool
def list_orders(limit: int) -> str:
    return f"none of the last {limit}"


agent = Agent(name="shop", model="mock-model", tools=[list_orders])

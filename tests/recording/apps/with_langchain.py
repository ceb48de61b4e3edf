"""The parts of an ordinary LangChain application."""

from langchain.agents import create_agent
from langchain_core.tools import tool


@tool
def list_orders(limit: int) -> str:
    """Lists orders."""
    return f"none of the last {limit}"


tools = [list_orders]
agent = create_agent("openai:mock-model", tools)

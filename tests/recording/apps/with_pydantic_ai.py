"""An ordinary pydantic-ai application."""

from pydantic_ai import Agent

agent = Agent("openai-chat:mock-model")


@agent.tool_plain
def list_orders(limit: int) -> str:
    return f"none of the last {limit}"


if __name__ == "__main__":
    print(agent.run_sync("List my orders.").output)

"""Talks to the model through the openai and anthropic SDKs, in many conversations at once, half of them streamed."""

import asyncio
from typing import Any

import anthropic
import openai

USER: Any = {"role": "user", "content": "List my orders."}


def schema(number: int) -> dict[str, Any]:
    """Each conversation differs only in its schema, so a response that got another's request would show."""
    return {"type": "object", "properties": {"limit": {"type": "string" if number % 2 else "integer"}}}


async def chat(client: openai.AsyncOpenAI, number: int) -> None:
    tools: Any = [{"type": "function", "function": {"name": "list_orders", "parameters": schema(number)}}]
    if number % 4 < 2:
        await client.chat.completions.create(model="mock-model", messages=[USER], tools=tools)
    else:
        stream = await client.chat.completions.create(model="mock-model", messages=[USER], tools=tools, stream=True)
        assert [chunk async for chunk in stream]


async def messages(client: anthropic.AsyncAnthropic, number: int) -> None:
    tools = [{"name": "list_orders", "input_schema": schema(number)}]
    settings: Any = {"model": "mock-model", "max_tokens": 99, "tools": tools}
    async with client.messages.stream(messages=[USER], **settings) as stream:
        reply = await stream.get_final_message()
    call: Any = reply.content[0]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": "none"}]}
    history: Any = [USER, {"role": "assistant", "content": reply.content}, result]
    await client.messages.create(messages=history, **settings)


async def main() -> None:
    async with openai.AsyncOpenAI() as first, anthropic.AsyncAnthropic() as second:
        await asyncio.gather(*(talk for n in range(20) for talk in (chat(first, n), messages(second, n))))


if __name__ == "__main__":
    asyncio.run(main())

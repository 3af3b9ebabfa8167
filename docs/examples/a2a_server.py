"""An agent as an A2A service, which calls the episode's tools over MCP.

python a2a_server.py 9999 &
seatau-harness sweep --agent-url http://127.0.0.1:9999 --domains retail --sample 5
"""

import json
import os
import sys

import mcp
import uvicorn
from a2a import types
from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from openai import AsyncOpenAI
from starlette.applications import Starlette

MODEL = os.environ.get("AGENT_MODEL", "gpt-5.4-mini")


class CustomerService(AgentExecutor):
    def __init__(self):
        self.client, self.chats = AsyncOpenAI(), {}

    async def execute(self, context, event_queue):
        told = context.message.metadata
        if told["turn"] == 0:
            self.chats[context.context_id] = [{"role": "system", "content": told["system_prompt"]}]
        if (chat := self.chats.get(context.context_id)) is None:
            raise types.TaskNotFoundError  # a restart has lost it, so the episode starts over
        chat.append({"role": "user", "content": context.message.parts[-1].text})
        async with mcp.Client(told["mcp_url"]) as server:
            text = await self.answer(chat, server)
        await event_queue.enqueue_event(new_text_message(text, context_id=context.context_id))

    async def answer(self, chat, server):
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for tool in (await server.list_tools()).tools
        ]
        offered = [{"type": "function", "function": tool} for tool in tools]
        while True:
            reply = await self.client.chat.completions.create(
                model=MODEL, messages=chat, tools=offered
            )
            chat.append(said := reply.choices[0].message)
            if not said.tool_calls:
                return said.content
            for call in said.tool_calls:
                result = await server.call_tool(
                    call.function.name, json.loads(call.function.arguments)
                )
                text = result.content[0].text
                chat.append({"role": "tool", "tool_call_id": call.id, "content": text})

    async def cancel(self, context, event_queue):
        self.chats.pop(context.context_id, None)


def app(executor, url):
    address = types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")
    about = {"name": "Customer service", "description": "Helps customers, within a policy."}
    card = types.AgentCard(
        **about,
        version="1",
        supported_interfaces=[address],
        capabilities={"streaming": False},
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[{**about, "id": "help", "tags": ["support"]}],
    )
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
    return Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])


if __name__ == "__main__":
    port = int(sys.argv[1])
    service = app(CustomerService(), f"http://127.0.0.1:{port}/")
    uvicorn.run(service, host="127.0.0.1", port=port, log_level="warning")

"""An agent on the OpenAI Agents SDK, with the episode's tools over MCP.

seatau-harness sweep --agent openai_agents_agent:agent --domains retail --sample 5
"""

import os

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI

set_tracing_disabled(True)  # or the SDK uploads every conversation
MODEL = os.environ.get("AGENT_MODEL", "gpt-5.4-mini")


async def agent(session):
    async with (
        AsyncOpenAI() as client,
        session.mcp() as url,
        MCPServerStreamableHttp(
            {"url": url}, cache_tools_list=True, client_session_timeout_seconds=600
        ) as tools,
    ):
        assistant = Agent(
            name="Customer service",
            instructions=session.system_prompt,
            model=OpenAIChatCompletionsModel(MODEL, client),
            mcp_servers=[tools],
        )
        history, text = session.messages[:-1], session.first_message
        while text is not None:
            history.append({"role": "user", "content": text})
            result = await Runner.run(assistant, history, max_turns=200)
            used = result.context_wrapper.usage
            session.report_usage(
                prompt_tokens=used.input_tokens, completion_tokens=used.output_tokens
            )
            history = result.to_input_list()
            text = await session.say(result.final_output)

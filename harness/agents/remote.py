"""An agent at a URL, spoken to over A2A. To the rest of the harness it is an agent function.

An episode is one A2A context. A message is never sent twice unless the agent has said that it did
not take it, since the agent may already have acted on it.
"""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from itertools import count
from uuid import uuid4

import anyio
import httpx
from a2a import types
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.helpers import get_data_parts, get_text_parts, new_text_part
from a2a.types import TaskState
from a2a.utils.errors import A2AError
from tenacity import AsyncRetrying, retry_if_exception, wait_random_exponential

from seatau_harness.agents.bridge import Interrupted, Unreachable
from seatau_harness.agents.session import AgentSession
from seatau_harness.agents.text_calls import OPENING, RESULT, briefing, read_reply
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import blanked, looks_like_a_secret
from seatau_harness.conversation.registry import AgentFunction
from seatau_harness.metrics.score import Fault
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.responses.failures import LONGEST_MESSAGE
from seatau_harness.providers.routing.routes import Route
from seatau_harness.store.values import Usage

BINDINGS = ["JSONRPC", "HTTP+JSON"]
AT_WORK = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
CARD_SECONDS = 30.0
POLL_SECONDS = 0.25
Content = types.Message | types.Artifact


class RemoteAgent:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._tls = httpx.create_ssl_context()  # once: it takes tens of milliseconds
        self._outages = 0

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[AgentFunction]:
        """Read the agent's card, and yield the function that plays one episode."""
        route = self._route
        login = {"Authorization": f"Bearer {route.api_key}"} if route.api_key else {}
        # A client for each episode, since the time that httpx's pool takes grows with its size.
        async with httpx.AsyncClient(
            headers=login | route.connection.get("extra_headers", {}),
            verify=self._tls,
            timeout=httpx.Timeout(None, connect=CARD_SECONDS),
            limits=httpx.Limits(keepalive_expiry=1),  # servers close idle connections soon after
        ) as http:
            config = ClientConfig(
                streaming=False, httpx_client=http, supported_protocol_bindings=BINDINGS
            )
            with self._errors(is_card=True):
                client = await ClientFactory(config).create_from_url(
                    route.api_base or "", resolver_http_kwargs={"timeout": CARD_SECONDS}
                )
            yield partial(self._play, client, self._outages)

    async def _play(self, client: Client, outages: int, session: AgentSession) -> None:
        context = _Context(client)
        async with session.mcp() as url:
            about = {"episode_id": session.episode_id, "mcp_url": url, "domain": session.domain}
            about["language"] = session.language
            told: Json = {"policy": session.policy, "system_prompt": session.system_prompt}
            texts = [briefing(session, url), session.first_message]
            for turn in count():
                if self._outages != outages:
                    raise Interrupted(self._named("It was down, and may have lost its state"))
                with self._errors():
                    contents = await context.send(texts, about | told | {"turn": turn})
                for content in contents:
                    if "usage" in content.metadata:
                        usage = content.metadata["usage"]
                        session.report_usage(**{k: usage[k] for k in Usage._fields if k in usage})
                action = read_reply(self._text(contents, session))
                if not isinstance(action, str):
                    texts = [RESULT + result for result in await session.call_many(action)]
                elif (answer := await session.say(action)) is not None:
                    texts = [answer]
                else:
                    return
                told = {}

    def _text(self, contents: list[Content], session: AgentSession) -> str:
        parts = [part for content in contents for part in content.parts]
        # Reasoning is marked so by Google's Agent Development Kit.
        said = [part for part in parts if not dict(part.metadata.items()).get("adk_thought")]
        actions = [json.dumps(data, ensure_ascii=False) for data in get_data_parts(said)]
        text = "\n".join([*get_text_parts(said), *filter(OPENING.match, actions)])
        if not text.strip():
            raise _failed(self._named("Its reply holds no text"))
        echoed = [key for key in self._route.secrets if key in text and looks_like_a_secret(key)]
        # What the conversation itself holds, such as an id, is no secret.
        return blanked(text, [key for key in echoed if key not in str(session.messages)])

    @contextmanager
    def _errors(self, *, is_card: bool = False) -> Iterator[None]:
        try:
            yield
        except (A2AError, ValueError) as error:
            cause, status = error.__cause__, _status(error)
            message = f"HTTP {status}" if status else str(cause or error) or type(cause).__name__
            if is_card:
                message = f"Its agent card cannot be read: {message}"
            message = self._named(message)
            if status in (401, 403):
                advice = "Put its key in REMOTE_API_KEY."
                raise Unreachable(f"{message} {advice}", is_final=True) from None
            if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
                self._outages += 1
                raise Unreachable(message) from None
            may_pass = isinstance(cause, httpx.RequestError) or status in (408, 429, 502, 503, 504)
            if is_card:
                raise Unreachable(message, is_final=not may_pass) from None
            if may_pass:
                raise Interrupted(message) from None
            raise _failed(message) from None

    def _named(self, problem: str) -> str:
        problem = self._route.scrub(problem)[:LONGEST_MESSAGE].rstrip(".")
        return f"{self._route.model} at {self._route.host}: {problem}."


class _Context:
    """One A2A context. An agent may answer with messages, with a task a turn, or with one task."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._id, self._open_task = str(uuid4()), ""
        self._seen: list[types.Artifact] = []  # of the open task

    async def send(self, texts: list[str], metadata: Json) -> list[Content]:
        message = types.Message(
            message_id=str(uuid4()),
            context_id=self._id,
            task_id=self._open_task,
            role=types.Role.ROLE_USER,
            parts=map(new_text_part, texts),
            metadata=metadata,
        )
        response = await self._deliver(types.SendMessageRequest(message=message))
        if response.HasField("message"):
            self._id = response.message.context_id or self._id
            return [response.message]
        task = response.task
        while task.status.state in AT_WORK:
            await anyio.sleep(POLL_SECONDS)
            task = await self._client.get_task(types.GetTaskRequest(id=task.id))
        self._id = task.context_id or self._id
        return self._answer_in(task)

    async def _deliver(self, request: types.SendMessageRequest) -> types.StreamResponse:
        """Waits for as long as the agent is too busy: --agent-timeout ends that."""
        async for attempt in AsyncRetrying(
            retry=retry_if_exception(lambda error: _status(error) == 429),
            wait=wait_random_exponential(POLL_SECONDS, 30),
        ):
            with attempt:
                [response] = [one async for one in self._client.send_message(request)]
        return response

    def _answer_in(self, task: types.Task) -> list[Content]:
        state, said = task.status.state, task.status.message
        artifacts: list[Content] = [one for one in task.artifacts if one not in self._seen]
        status: list[Content] = [said] if said.parts else []
        if state == TaskState.TASK_STATE_INPUT_REQUIRED:
            self._open_task, self._seen = task.id, list(task.artifacts)
            return status or artifacts
        if state != TaskState.TASK_STATE_COMPLETED:
            why = " ".join(get_text_parts(said.parts))
            raise ValueError(f"Its task ended as {TaskState.Name(state)}. {why}".rstrip())
        self._open_task, self._seen = "", []
        last: list[Content] = [m for m in task.history[-1:] if m.role == types.Role.ROLE_AGENT]
        return artifacts or status or last


def _failed(message: str) -> Unanswered:
    return Unanswered(Fault("provider", "agent", message))


def _status(error: BaseException) -> int | None:
    cause = error.__cause__
    return cause.response.status_code if isinstance(cause, httpx.HTTPStatusError) else None

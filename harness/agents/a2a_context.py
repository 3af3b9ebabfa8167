"""One A2A context: sends a message, and reads what the agent said from wherever it has put it."""

import json
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

import anyio
from a2a import types
from a2a.client import Client
from a2a.helpers import get_data_parts, get_text_parts, new_text_part
from a2a.types import TaskState
from a2a.utils.errors import A2AError, TaskNotFoundError

from seatau_harness.agents.text_calls import holds_action
from seatau_harness.common.jsontext import Json

AT_WORK = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
POLL_SECONDS = 0.25
Content = types.Message | types.Artifact
# Makes a request, and makes it again for as long as the agent says that it is too busy.
Persist = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]


class A2AContext:
    """An agent may answer with messages, with a task a turn, or with one task."""

    def __init__(self, client: Client, persist: Persist) -> None:
        self._client, self._persist = client, persist
        self._id, self._open_task = str(uuid4()), ""
        self._seen: dict[str, list[types.Part]] = {}  # the open task's artifacts, by id
        self._kept_task: str | None = None  # the first task; empty if the agent does not keep it

    async def send(self, texts: list[str], metadata: Json) -> list[Content]:
        message = types.Message(
            message_id=str(uuid4()),
            context_id=self._id,
            task_id=self._open_task,
            role=types.Role.ROLE_USER,
            parts=map(new_text_part, texts),
            metadata=metadata,
        )

        async def deliver() -> types.StreamResponse:
            request = types.SendMessageRequest(message=message)
            [response] = [one async for one in self._client.send_message(request)]
            return response

        response = await self._persist(deliver)
        if response.HasField("message"):
            self._id = response.message.context_id or self._id
            return [response.message]
        task = response.task
        while task.status.state in AT_WORK:
            await anyio.sleep(POLL_SECONDS)
            task = await self._task(task.id)
        self._id = task.context_id or self._id
        if self._kept_task is None:
            self._kept_task = task.id if await self._knows(task.id) else ""
        elif self._kept_task and await self._knows(self._kept_task) is False:
            raise TaskNotFoundError
        return self._answer_in(task)

    async def _task(self, task_id: str) -> types.Task:
        request = types.GetTaskRequest(id=task_id)
        task: types.Task = await self._persist(lambda: self._client.get_task(request))
        return task

    async def _knows(self, task_id: str) -> bool | None:
        """Whether the agent still has a task, as it would not after a restart. None if unsaid."""
        try:
            task = await self._client.get_task(types.GetTaskRequest(id=task_id, history_length=1))
        except TaskNotFoundError:
            return False
        except Exception:  # an agent need not answer this, and may do so in any way
            return None
        return task.id == task_id or None

    def _answer_in(self, task: types.Task) -> list[Content]:
        state, said = task.status.state, task.status.message
        artifacts: list[Content] = [new for new in map(self._unseen, task.artifacts) if new.parts]
        status: list[Content] = [said] if said.parts else []
        if state == TaskState.TASK_STATE_INPUT_REQUIRED:
            self._open_task = task.id
            self._seen = {one.artifact_id: list(one.parts) for one in task.artifacts}
            is_repeated = text_of(artifacts) in text_of(status)
            return status if status and is_repeated else artifacts + status
        if state != TaskState.TASK_STATE_COMPLETED:
            why = " ".join(get_text_parts(said.parts))
            raise A2AError(f"Its task ended as {TaskState.Name(state)}. {why}".rstrip())
        self._open_task, self._seen = "", {}
        last: list[Content] = [m for m in task.history[-1:] if m.role == types.Role.ROLE_AGENT]
        return artifacts or status or last

    def _unseen(self, artifact: types.Artifact) -> types.Artifact:
        """The artifact without the parts that an earlier turn gave, if it has only grown."""
        seen, parts = self._seen.get(artifact.artifact_id, []), list(artifact.parts)
        new = parts[len(seen) :] if parts[: len(seen)] == seen else parts
        return types.Artifact(parts=new, metadata=artifact.metadata)


def text_of(contents: list[Content]) -> str:
    """What a reply says, with the actions in its data parts as text, and without its reasoning."""
    texts = []
    for content in contents:
        said = [part for part in content.parts if not _is_thought(part)]
        # A streamed artifact has a part for each chunk, and a chunk may end inside a word.
        texts.append(
            ("" if isinstance(content, types.Artifact) else "\n").join(get_text_parts(said))
        )
        data = (json.dumps(_with_integers(one), ensure_ascii=False) for one in get_data_parts(said))
        texts += filter(holds_action, data)
    return "\n".join(filter(None, texts))


def _is_thought(part: types.Part) -> bool:
    """Google's Agent Development Kit and Pydantic AI each have a mark for reasoning."""
    marks = dict(part.metadata.items())
    return bool(marks.get("adk_thought")) or marks.get("type") == "thinking"


def _with_integers(data: Any) -> Any:
    """Undo protobuf's turning of every number into a float."""
    if isinstance(data, dict):
        return {name: _with_integers(value) for name, value in data.items()}
    if isinstance(data, list):
        return list(map(_with_integers, data))
    return int(data) if isinstance(data, float) and data.is_integer() else data

"""What a tool cannot work out on the spot. It yields a request, and is sent the answer.

Whoever runs the conversation answers, within its limits and budget. A service that fails never
reaches the tool: the episode fails, and the agent is not blamed.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


class ServiceError(Exception):
    """A service cannot answer, through no fault of the model that called the tool."""


@dataclass(frozen=True, slots=True)
class Similarities:
    """The answer is the cosine between this text's embedding and each document's, as an array."""

    text: str
    corpus: str = ""  # as `Needs` names it


@dataclass(frozen=True, slots=True)
class Grades:
    """The answer is the reranker's grade for each prompt."""

    prompts: Sequence[str]


@dataclass(frozen=True, slots=True)
class BlockingCall:
    """The answer is what `run` returns. It waits for another process, so it is given a thread."""

    service: str
    run: Callable[[], Any]


@dataclass(frozen=True, slots=True)
class Utterance:
    """The answer is what is heard of these words. The conversation asks for it, and no tool."""

    text: str
    turn_idx: int
    number: int  # among the user's utterances


ServiceRequest = Similarities | Grades | BlockingCall | Utterance
Serving = Generator[ServiceRequest, Any, T]


@dataclass(frozen=True)
class Needs:
    """The services that a domain's tools ask for. Models are named as LiteLLM names them."""

    embedding_model: str | None = None
    documents: Sequence[str] = ()  # the texts to embed
    corpus: str = ""  # their name, since a sweep has a set of them for each language
    reranker_model: str | None = None
    # Raises InputError if this machine cannot run the tools.
    check: Callable[[], None] | None = None


def served_here(serving: Serving[T]) -> T:
    """Run to the end on this thread. That cannot be done if a model has to be called."""
    answer = None
    while True:
        try:
            request = serving.send(answer)
        except StopIteration as end:
            result: T = end.value
            return result
        if not isinstance(request, BlockingCall):
            raise ServiceError("This tool calls a model, so it works only in a sweep or the gym.")
        answer = request.run()

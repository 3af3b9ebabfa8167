"""A rehearsal with each model, so that a faulty set-up shows before money is spent.

It stops a sweep only on proof. A model that merely does badly gets a notice, and runs.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import anyio
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_fixed

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.conversation.chat import Chat, RawCall, Reply, Request, Tools
from seatau_harness.conversation.labels import after_thinking
from seatau_harness.conversation.wire import from_wire
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task, UserScenario
from seatau_harness.metrics.diagnosis import warnings
from seatau_harness.metrics.diagnosis.user_checks import SHORTEST_ECHO
from seatau_harness.metrics.languages.language import LanguageDetector
from seatau_harness.metrics.languages.turn_kinds import TurnKind, kind_of
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.client import Client
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.adapter import no_tools_advice
from seatau_harness.settings.calls import CallSettings

MOST_RETRIES = 4  # nobody wants to wait minutes to hear of a wrong port
_PARAMETERS = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
_ECHO = {"name": "echo", "description": "Repeat a word.", "parameters": _PARAMETERS}
_CALL_ID = "rehearse1"  # Mistral takes only nine letters or digits
_NO_TASK = Task(id="", user_scenario=UserScenario(instructions=""))


class LanguageProbe(NamedTuple):
    """Tells whether a user's reply is in the language that it was asked to speak."""

    language: str
    labels: Sequence[str]
    greeting: str
    detector: LanguageDetector

    def kind_of(self, reply: str) -> TurnKind:
        """Return the kind of a reply. A model that only copies the greeting speaks no language."""
        text = reply.replace(self.greeting, "").strip().rstrip("\ufffd")
        is_copy = len(text) >= SHORTEST_ECHO and self.greeting.startswith(text)
        if is_copy or (reply.strip() and not text):
            return "wrong"
        return kind_of(text, *self.detector.label(text), self.labels)


class Opening(NamedTuple):
    """The first request that an episode makes of a model."""

    request: Request
    cell: str = ""
    carry_reasoning: bool = True
    listener: LanguageProbe | None = None  # if it is sent only to hear the user's language


class RequestRefused(InputError):
    """The endpoint takes this request in no form that we know."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason  # in the server's words


def asking_for_a_call(tools: Tools) -> str:
    """A message that any model with these tools should answer by calling one."""
    functions = [schema["function"] for schema in tools.schemas]
    simplest = min(functions, key=lambda f: len(f.get("parameters", {}).get("required", ())))
    return f"This is a test. Call the tool {simplest['name']} now, with any arguments."


def stand_in(route: Route, with_tools: bool) -> Opening:
    if not with_tools:
        # OpenAI refuses its JSON mode for a prompt that does not mention JSON.
        form = ", in JSON" if "response_format" in route.args else ""
        return Opening(Request(route.role, _saying(f"Reply with the word OK{form}.")))
    tools = Tools([{"type": "function", "function": _ECHO}])
    chat = Chat("You have one tool. Use it whenever you are asked to.")
    chat.append({"role": "user", "content": asking_for_a_call(tools)})
    return Opening(Request(route.role, chat, tools))


def _saying(text: str) -> Chat:
    return Chat(messages=[{"role": "user", "content": text}])


class Rehearsal:
    def __init__(
        self,
        client: Client,
        journal: Journal,
        route: Route,
        settings: CallSettings,
        replica: str | None = None,
    ) -> None:
        """With a `replica`, only that host is asked, and nothing is guessed from its refusals."""
        self.replica = replica
        self.went_well = True
        self._last_test: Request | None = None
        self.route, self.who = route, f"{route.role} model {route.model}"
        self.tools = "none needed"
        self.notices: list[str] = []
        self._client, self._journal, self._settings = client, journal, settings
        self._deadline = time.monotonic() + settings.preflight_wait
        self._failed = f"The preflight of the {self.who} at {replica or route.host} failed."
        self._reports_cost = False

    @property
    def price(self) -> str:
        if price := self.route.price:
            return f"{price.input:,.4g} / {price.output:,.4g}"
        return "as the host reports" if self._reports_cost else "unknown"

    async def run(self, openings: Sequence[Opening]) -> None:
        has_tried_tools = False
        for opening in openings:
            answer = await self._fitting(opening)
            self._look_at(answer, bool(opening.request.tools))
            if opening.request.tools and not has_tried_tools:
                await self._try_tools(opening, opening.request.tools, answer)
                has_tried_tools = True
            elif not has_tried_tools:
                self._note_test(opening.request, answer)

    async def hear(self, openings: Sequence[Opening]) -> None:
        """Raises `InputError` if the user answers in a wrong language, and never in its own."""
        wrong = {}
        for listener, tries in grouped(openings, lambda one: one.listener).items():
            assert listener
            for opening in tries:
                text = after_thinking((await self._ask(opening.request)).reply.content or "")
                if (kind := listener.kind_of(text)) == "wrong":
                    is_copy = listener.greeting.startswith(text[:SHORTEST_ECHO])
                    how = "repeated the greeting:" if is_copy else "said"
                    wrong[listener.language] = f"{how} {text[:120]!r}"
                elif kind != "undetermined":
                    wrong.pop(listener.language, None)
                    break
        if wrong:
            (language, heard), *_ = wrong.items()
            raise InputError(
                f"{self._failed} It does not speak {', '.join(wrong)}, so a score there would not "
                f"be the agent's. Asked for {language}, it {heard}. Choose another "
                "--user-llm, or leave such languages out of --languages."
            )

    async def passes(self, times: int) -> int:
        """Repeat the last test, and return how often its reply was as it should be."""
        assert self._last_test
        answers = [await self._ask(self._last_test) for _ in range(times)]
        return sum(_is_as_asked(self._last_test, answer) for answer in answers)

    def _note_test(self, request: Request, answer: Answer) -> None:
        self._last_test, self.went_well = request, _is_as_asked(request, answer)

    async def _try_tools(self, opening: Opening, tools: Tools, first: Answer) -> None:
        request, answer = opening.request, first
        if not answer.reply.tool_calls:  # its policy may forbid it, so ask with no policy
            request = replace(request, chat=_saying(asking_for_a_call(tools)))
            answer = await self._ask(request)
            self._look_at(answer, has_tools=True)
        self._note_test(request, answer)
        self.tools = "called"
        with suppress(UnusableReply):
            if answer.reply.tool_calls:
                result = _with_result(request, answer.reply, opening.carry_reasoning)
                await self._fitting(opening._replace(request=result))
                return
        if not answer.reply.tool_calls:
            await self._count_tools(request, tools, answer, first)
        # Some endpoints refuse a call that their model did not sign, so a refusal proves nothing.
        call = RawCall(_CALL_ID, tools.schemas[0]["function"]["name"], "{}")
        try:
            await self._ask(_with_result(opening.request, Reply(None, (call,)), False), guess=False)
        except RequestRefused as error:
            self.notices.append(f"it may not take tool results. {error.reason}")
        except Stopped:  # templates fail with HTTP 500
            self.notices.append("it gave no reply to a tool result, and may not take any.")

    async def _count_tools(
        self, request: Request, tools: Tools, offered: Answer, first: Answer
    ) -> None:
        """A chat template without tools drops them in silence. Only the token count tells."""
        bare = await self._ask(replace(request, tools=None))
        opening, with_tools, without = (a.usage.prompt_tokens or 0 for a in (first, offered, bare))
        least = len(tools.encoded) / warnings.MOST_BYTES_A_TOKEN
        # Some servers report the same count for every prompt, or none.
        if opening > with_tools > 0 and without and abs(with_tools - without) < least:
            raise InputError(
                f"{self._failed} Its tools never reach it: the prompt has {with_tools:,} tokens "
                f"with {len(tools.schemas)} tools and {without:,} without. "
                f"{no_tools_advice(self.route)}"
            )
        self.tools = "reach it, not called" if with_tools - without >= least else "not called"
        self.notices.append("it called no tool when it was asked to, so it may score low.")

    def _look_at(self, answer: Answer, has_tools: bool) -> None:
        reply = answer.reply
        if answer.fault:
            self.notices.append(f"a reply could not be used. {answer.fault.message}")
        if marker := warnings.unparsed_marker(reply.content, [c.name for c in reply.tool_calls]):
            remedy = warnings.ADVICE["unparsed_channels"]
            raise InputError(f"{self._failed} Its reply holds {marker!r}. {remedy}")
        said = [Message("user", "."), Message("assistant", reply.content)]
        facts = [warnings.ReplyFacts("agent", None, reply.finish_reason, None)]
        strategy = "llm_agent" if has_tools else "act"
        found = warnings.find_warnings(
            _NO_TASK, said[: 1 if reply.tool_calls else 2], None, facts, strategy
        )
        advice = (warnings.ADVICE[code] for code in found)
        self.notices += [text[0].lower() + text[1:] for text in advice]

    async def _fitting(self, opening: Opening) -> Answer:
        """Raises `InputError` if it keeps overflowing. Once may be for others' use of the cache."""
        for _ in range(MOST_RETRIES):
            answer = await self._ask(opening.request)
            if not answer.fault or answer.fault.kind != "context_overflow":
                return answer
            await anyio.sleep(min(self._settings.retry_delay, 1))
        args = self.route.args
        most = args.get("max_tokens") or args.get("max_completion_tokens")
        what = f"The opening of {opening.cell}" if opening.cell else "A short request"
        raise InputError(
            f"{self._failed} {what} does not fit its context window: it has "
            f"{opening.request.size:,} bytes{f', and max_tokens is {most}' if most else ''}. "
            f"{answer.fault and answer.fault.message} Give the server a longer context (vLLM: "
            f"--max-model-len; llama.cpp: -c), or a lower max_tokens."
        )

    async def _ask(self, request: Request, guess: bool = True) -> Answer:
        try:
            return await self._call(request)
        except RequestRefused:
            if not guess or self.replica:
                raise
        try:
            return await self._call(request)  # a passing refusal must not be taken for a demand
        except RequestRefused:
            learnt = self.route.adaptations
            for guessed in learnt.guesses(request):
                with suppress(RequestRefused), learnt.trying(guessed):
                    return await self._call(request)
            raise

    async def _call(self, request: Request) -> Answer:
        route, settings = self.route, self._settings
        request = replace(request, replica=self.replica)
        retries = stop_after_attempt(min(route.max_retries, MOST_RETRIES) + 1)
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda e: isinstance(e, Failure) and e.kind == "retry"),
            stop=lambda state: retries(state) and time.monotonic() > self._deadline,
            wait=wait_fixed(1 if settings.preflight_wait else min(settings.retry_delay, 1)),
            reraise=True,
        )
        try:
            async for attempt in retrying:
                with attempt:
                    answer = await self._client.call_once(route, request)
        except Unanswered as error:
            raise InputError(f"{self._failed} {error}") from None
        except Failure as failure:
            message = f"{self._failed} {failure.message}"
            if failure.kind in ("refused", "argument"):
                raise RequestRefused(message, failure.message) from None
            if failure.kind != "retry":
                raise InputError(message) from None
            advice = "If the server is still starting, give --preflight-wait."
            raise Stopped(f"{message} {advice}") from None
        self._journal.keep_aside(route, answer)
        self._reports_cost |= bool(answer.usage.prompt_tokens) and answer.usage.cost is not None
        return answer


def _is_as_asked(request: Request, answer: Answer) -> bool:
    reply = answer.reply
    has_text = not request.tools and bool((reply.content or "").strip())
    return not answer.fault and (has_text or bool(reply.tool_calls))


def _with_result(request: Request, reply: Reply, carry: bool) -> Request:
    chat = request.chat.fork()
    chat.append(from_wire(reply, "assistant", carry).private)
    for call in reply.tool_calls:
        chat.append({"role": "tool", "content": "The test is over.", "tool_call_id": call.id})
    return replace(request, chat=chat)

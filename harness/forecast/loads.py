"""What one role's calls in one episode come to: as finished episodes had them, or as assumed."""

from collections.abc import Iterable
from typing import NamedTuple

from seatau_harness.conversation.chat import SPEECH_ROLES
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.prices.tariff import Tokens
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.reply_limit import reply_cap
from seatau_harness.store.schema import Call

# A typical conversation, until some have finished.
CALLS = {"agent": 19, "user": 11, "judge": 1}
STEPS = 39  # those calls, and running the agent's tools
TOKENS_ADDED_A_CALL = {"agent": 250, "user": 100, "judge": 0}
REPLY_TOKENS = 150
SECONDS_A_CALL = 3.0
# An episode in a domain with documents.
SEARCHES, TOKENS_A_SEARCH = 8, 4000
CALLS_A_SEARCH = {"embedding": (1, Tokens(15, 0)), "reranker": (10, Tokens(450, 100))}
# What a user says in one turn, if it speaks.
CHARACTERS_A_TURN, SECONDS_A_TURN = 150, 10
# On a duplex call: the agent's audio in and out, and the user's question whether to cut in.
AUDIO_TOKENS_A_SECOND, LISTENING = (10, 20), Tokens(800, 2)
SHORTEST_CACHED = 1024  # tokens, at most providers


class Sample(NamedTuple):
    """A finished episode."""

    calls: list[Call]
    asked_to_cache: bool
    line_seconds: float = 0  # the length of a duplex call


class Load(NamedTuple):
    calls: float = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    seconds: float = 0
    cost: float | None = 0
    uncached_cost: float | None = 0  # if no prompt were cached

    def plus(self, other: "Load", times: float = 1) -> "Load":
        sums = (
            None if a is None or b is None else a + b * times
            for a, b in zip(self, other, strict=True)
        )
        return Load._make(sums)


def assumed(route: Route, opening: float, max_steps: int, *, searches: bool = False) -> Load:
    share = min(1.0, max_steps / STEPS)
    if route.role in SPEECH_ROLES:
        rate = route.billing.speech
        cost = rate and rate.cost(CHARACTERS_A_TURN * (route.role == "tts"), SECONDS_A_TURN)
        call = one_call(route, Tokens(0, 0))._replace(cost=cost, uncached_cost=cost)
        return Load().plus(call, (CALLS["user"] - 1) * share)  # its last words are not spoken
    if route.role in CALLS_A_SEARCH:
        count, tokens = CALLS_A_SEARCH[route.role]
        return Load().plus(one_call(route, tokens), SEARCHES * count * share)
    calls = max(1, round(CALLS[route.role] * share))
    reply = min(REPLY_TOKENS, reply_cap(route) or REPLY_TOKENS)
    added = TOKENS_ADDED_A_CALL[route.role]
    if searches and route.role == "agent":
        added += SEARCHES * TOKENS_A_SEARCH // CALLS["agent"]
    total = Load()
    for tokens in _cached(route, [Tokens(opening + added * n, reply) for n in range(calls)]):
        total = total.plus(one_call(route, tokens))
    # A conversation that is cut short is not judged.
    return Load().plus(total, share if route.role == "judge" else 1)


def on_the_line(route: Route) -> Load:
    """Return what a duplex call adds to a conversation: its audio, its time and its listening."""
    turns = CALLS["user"] - 1
    if route.role == "user":
        return Load().plus(one_call(route, LISTENING), turns * SECONDS_A_TURN / 2)
    tariff = route.billing.likely_tariff
    if route.role != "agent" or route.provider == SCRIPTED:
        return Load()
    heard, said = (SECONDS_A_TURN * tokens for tokens in AUDIO_TOKENS_A_SECOND)
    # Each response reads all the audio so far, and the cache has all but the last turn's.
    prompt = CALLS["agent"] * turns * (heard + said) / 2
    audio = Tokens(prompt, turns * said, prompt - turns * (heard + said))
    rates = (tariff.audio or tariff.rates()) if tariff else None
    costs = (rates.cost(audio), rates.cost(audio.without_cache())) if rates else (None, None)
    return Load(0, audio.prompt, audio.completion, 2 * turns * SECONDS_A_TURN, *costs)


def one_call(route: Route, tokens: Tokens) -> Load:
    seconds = 0 if route.provider == SCRIPTED else SECONDS_A_CALL
    costs = _cost(route, tokens), _cost(route, tokens.without_cache())
    return Load(1, tokens.prompt, tokens.completion, seconds, *costs)


def measured(route: Route, samples: Iterable[Sample]) -> Load | None:
    """The mean over the finished episodes in which this model spoke, on the present terms."""
    episodes = [
        (own, asked_to_cache, line_seconds)
        for calls, asked_to_cache, line_seconds in samples
        if (own := [call for call in calls if (call.role, call.model) == (route.role, route.model)])
    ]
    total = Load()
    for calls, asked_to_cache, line_seconds in episodes:
        if line_seconds and route.role == "agent" and route.provider != SCRIPTED:
            responding = sum(call.seconds or 0 for call in calls)  # while the line is open
            total = total.plus(Load(seconds=max(0, line_seconds - responding)), 1 / len(episodes))
        seen = expected = list(map(_tokens, calls))
        if route.billing.needs_marks and route.billing.is_marked != asked_to_cache:
            expected = _cached(route, [one.without_cache() for one in seen])
        for call, then, now in zip(calls, seen, expected, strict=True):
            costs = (_repriced(route, call, then, tokens) for tokens in (now, now.without_cache()))
            load = Load(1, now.prompt, now.completion, call.seconds or 0, *costs)
            total = total.plus(load, 1 / len(episodes))
    return total if episodes else None


def _tokens(call: Call) -> Tokens:
    prompt, completion = call.prompt_tokens or 0, call.completion_tokens or 0
    cached = min(call.cached_tokens or 0, prompt)
    written = min(call.cache_write_tokens or 0, prompt - cached)
    reasoning = min(call.reasoning_tokens or 0, completion)
    return Tokens(prompt, completion, cached, written, reasoning=reasoning)


def _repriced(route: Route, call: Call, then: Tokens, now: Tokens) -> float | None:
    """What the call cost, changed by as much as the listed price would change."""
    tariff, listed = route.billing.likely_tariff, _cost(route, now)
    if call.cost is None:
        return listed if then.prompt else None
    if not tariff or listed is None:
        return call.cost if now == then else None
    listed_then = tariff.cost(then, call.service_tier)
    return call.cost * listed / listed_then if listed_then else call.cost


def _cost(route: Route, tokens: Tokens) -> float | None:
    tariff = route.billing.likely_tariff
    return (
        tariff.cost(tokens, route.billing.tier or route.args.get("service_tier"))
        if tariff
        else None
    )


def _cached(route: Route, calls: list[Tokens]) -> list[Tokens]:
    """A conversation's calls, if each reads the prompt before it and writes the rest."""
    is_unasked = route.billing.needs_marks and not route.billing.is_marked
    if is_unasked or route.role not in ("agent", "user"):
        return calls
    # Marks let episodes share the agent's opening. A key for each episode keeps them apart.
    known = calls[0].prompt if route.billing.is_marked and route.role == "agent" else 0
    expected = []
    for tokens in calls:
        if tokens.prompt >= SHORTEST_CACHED:
            read, known = min(known, tokens.prompt), tokens.prompt
            tokens = tokens._replace(cached=read, written=tokens.prompt - read)
        expected.append(tokens)
    return expected

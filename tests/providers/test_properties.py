"""Whatever a provider sends is understood or classified, and a resume may come at any call."""

import itertools
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness import sweep
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.providers.responses.completions import read_completion, read_response
from seatau_harness.providers.responses.failures import Failure, classify, parse_wait
from seatau_harness.providers.routing.routes import resolve
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import Model
from seatau_harness.store.rows import transcript_row, unpack_messages
from support.server import Provider, completion, error
from support.sweeps import results

TEXT = st.text(st.characters(), max_size=12)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@settings(max_examples=400)
@given(st.integers(0, 99), VALUES)
def test_a_damaged_completion_is_read_or_classified(position, value):
    route = resolve(
        "agent", Model(model="hosted_vllm/m"), CallSettings(api_base="http://127.0.0.1:1")
    )
    body = completion(
        "Hello",
        [("calculate", {})],
        usage={"prompt_tokens": 1, "cost": 0.1},
        error=None,
        provider="P",
    )
    spots = list(places(body))
    container, key = spots[position % len(spots)]
    container[key] = value
    try:
        answer = read_completion(route, read_response(route, 200, {}, json.dumps(body).encode()))
    except Failure as failure:
        assert failure.message
    else:
        assert isinstance(answer.reply.content, str | None)
        assert all(isinstance(call.arguments, str) for call in answer.reply.tool_calls)
        assert answer.usage.cost is None or 0 <= answer.usage.cost < math.inf


@given(st.integers(300, 599), TEXT | st.floats().map(str), VALUES)
def test_any_refusal_is_classified_with_a_sane_wait(status, hint, body):
    failure = classify(status, {"retry-after": hint}, json.dumps({"error": body}))
    assert failure.wait is None or 0 <= failure.wait < math.inf
    assert status < 500 or failure.kind in ("retry", "wait")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("6m0s", 360),
        ("12ms", 0.012),
        ("1.5s", 1.5),
        ("2", 2),
        ("-1", None),
        ("nan", None),
        ("", None),
        ("Wed, 21 Oct 2015 07:28:00 GMT", 0),
    ],
)
def test_waits_are_read_in_every_spelling(text, seconds):
    assert parse_wait(text) == seconds


@given(TEXT, st.dictionaries(TEXT, VALUES, max_size=3))
def test_a_transcript_comes_back_exactly(text, arguments):
    arguments = json.loads(json.dumps(arguments))
    messages = [
        Message("user", text, (ToolCall("1", "tool", arguments, "user"),)),
        Message("tool", text, call_id="1", requestor="user", error=True),
    ]
    row = transcript_row("id", messages, None)
    assert repr(unpack_messages(row.values[row.columns.index("body")])) == repr(messages)


def test_stops_at_any_calls_change_nothing_and_waste_nothing(tmp_path):
    stores = (tmp_path / f"{number}.db" for number in itertools.count())

    def run_until_done(stops):
        store = next(stores)
        with Provider(lambda call: error(401) if call.number in stops else None) as provider:
            options = {
                "data": "starter",
                "scenarios": "english",
                "domains": "retail",
                "num_tasks": 2,
                "preflight": False,
                "report": False,
            }
            models = {f"{role}_llm": f"openai/{role}" for role in ("agent", "user", "judge")}
            runs = (
                sweep(store=store, api_base=provider.url, quiet=True, **options, **models)
                for _ in range(9)
            )
            assert any(run.complete for run in runs)
        return results(store), sum(call.number not in stops for call in provider.calls)

    undisturbed = run_until_done(())

    @settings(max_examples=8)
    @given(st.sets(st.integers(1, 14), min_size=1, max_size=3))
    def holds(stops):
        assert run_until_done(stops) == undisturbed

    holds()


@pytest.mark.parametrize(
    ("status", "error_fields", "kind"),
    [
        (400, {"message": "Your request exceeded model token limit: 262144"}, "context_overflow"),
        (400, {"message": "Range of input length should be [1, 129024]"}, "context_overflow"),
        (500, {"message": "the request exceeds the available context size"}, "context_overflow"),
        (
            400,
            {"code": "tool_use_failed", "failed_generation": "insufficient balance"},
            "malformed",
        ),
        (
            403,
            {"message": "was flagged", "metadata": {"flagged_input": "my usage limit"}},
            "content_filter",
        ),
        (
            400,
            {"message": "`temperature` may only be set to 1 when thinking is enabled"},
            "argument",
        ),
        (429, {"message": "The project has exceeded its monthly spending cap"}, "stop"),
        (429, {"message": "Limit on requests per day. Please try again in 8.64s."}, "wait"),
        (422, {"message": "Something else"}, "refused"),
    ],
)
def test_providers_own_wordings_are_classified(status, error_fields, kind):
    assert classify(status, {}, json.dumps({"error": error_fields})).kind == kind

"""Faults are planted in the expected actions, really played, and must be named exactly."""

from functools import cache

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from seatau_harness.common.cell_id import CellId
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.packs.pack import starter_pack
from seatau_harness.metrics.diagnosis.failure_modes import failure_of
from seatau_harness.metrics.diagnosis.user_checks import UserSlip
from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.metrics.rewards.judge import judged_assertions
from seatau_harness.metrics.rewards.reward import score
from seatau_harness.metrics.rewards.score import Score
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store


@cache
def cell_of(domain, language="en"):
    return compile_cell(
        starter_pack(), CellId("english" if language == "en" else "l2_tools", domain, language)
    )


def writes_of(cell, task):
    return [action for action in task.actions if cell.domain.tool(action.name).kind == "write"]


def play(cell, task, actions, *, tell=True, met=True, last="Thanks, bye. ###STOP###"):
    """The failure or None, and the actions that were refused."""
    environment, refused = cell.environment(task), []
    messages = [Message("assistant", "Hi!"), Message("user", "Please help.")]
    for number, action in enumerate(actions):
        call = ToolCall(
            str(number), action.name, cell.localized_arguments(action), action.requestor
        )
        messages += [Message(action.requestor, None, (call,)), environment.execute(call)]
        refused += [action] if messages[-1].error else []
    facts = task.evaluation_criteria.communicate_info or () if tell else ()
    messages += [Message("assistant", f"Done. {' '.join(facts)}"), Message("user", last)]
    verdicts = [
        {"nl_assertion": a, "met": met, "justification": ""} for a in judged_assertions(task)
    ]
    result = score(cell, task, messages, "user_stop", verdicts=verdicts)
    ended = cell.id.domain, task, messages, "user_stop", result
    return failure_of(*ended) if result.reward < 1 else None, refused


@settings(max_examples=150)
@given(st.data())
def test_a_planted_fault_is_named_with_its_tool_and_argument(data):
    def pick(choices):
        assume(choices)
        return data.draw(st.sampled_from(choices))

    cell = cell_of(pick(["airline", "retail", "telecom"]), pick(["en", "th", "vi", "zh"]))
    task = pick([task for task in cell.tasks() if writes_of(cell, task)])
    assume(play(cell, task, task.actions) == (None, []))
    write, fault = pick(writes_of(cell, task)), pick(["missing", "wrong", "extra"])
    if fault == "missing":
        actions, expected = [one for one in task.actions if one is not write], "missing_write"
        failure, refused = play(cell, task, actions)
        assume(failure and not refused)
        assert failure == FailureCause(expected, write.name)
    elif fault == "extra":
        others = [one for other in cell.tasks() for one in writes_of(cell, other)]
        extra = pick([one for one in others if one.name not in {a.name for a in task.actions}])
        failure, refused = play(cell, task, [*task.actions, extra])
        assume(failure and not refused)
        assert failure == FailureCause("extra_write", extra.name)
    else:
        key = pick(
            [k for k, v in write.arguments.items() if type(v) in (int, float) or k[-3:] == "_id"]
        )
        value = write.arguments[key]
        changed = write.arguments | {key: value + ("9" if isinstance(value, str) else 1)}
        wrong = write.model_copy(update={"arguments": changed})
        failure, refused = play(
            cell, task, [wrong if one is write else one for one in task.actions]
        )
        assume(failure and refused in ([], [wrong]))
        assert failure == FailureCause(
            "refused_write" if refused else "wrong_argument", write.name, key
        )


@pytest.mark.parametrize("language", ["en", "th"])
def test_a_wrong_word_is_blamed_where_it_shows_in_the_state(language):
    cell = cell_of("retail", language)
    task = next(t for t in cell.tasks() if any(a.name == "cancel_pending_order" for a in t.actions))
    other = {"no longer needed": "ordered by mistake", "ordered by mistake": "no longer needed"}
    actions = [
        one.model_copy(update={"arguments": one.arguments | {"reason": other[reason]}})
        if (reason := one.arguments.get("reason"))
        else one
        for one in task.actions
    ]
    assert play(cell, task, actions)[0] == ("wrong_argument", "cancel_pending_order", "reason")


def test_what_is_not_a_write_has_its_own_mode():
    airline, retail = cell_of("airline"), cell_of("retail")
    told = next(task for task in airline.tasks() if task.evaluation_criteria.communicate_info)
    assert play(airline, told, told.actions, tell=False)[0] == FailureCause("not_said")
    judged = next(filter(judged_assertions, retail.tasks()))
    assert play(retail, judged, judged.actions, met=False)[0] == FailureCause("assertion_missed")
    for ending, has_fault, mode in (
        ("max_steps", False, "limit"),
        ("too_many_errors", False, "limit"),
        ("too_many_errors", True, "fault"),
        ("context_window_exceeded", False, "fault"),
    ):
        assert failure_of("retail", judged, [], ending, Score(), has_fault=has_fault).mode == mode


@pytest.mark.parametrize(
    ("last", "mode"),
    [
        ("Yes, go ahead. ###STOP###", "user_left_early"),
        ("ใช่ค่ะ ดำเนินการได้เลย ###STOP###", "user_left_early"),
        ("###OUT-OF-SCOPE###", "user_left_early"),
        (
            "Yes, cancel both bookings. Then transfer me to a human. ###TRANSFER###",
            "user_left_early",
        ),
        ("Yes, I understand. Goodbye. ###STOP###", "missing_write"),
        ("Then please don't go ahead. ###STOP###", "missing_write"),
        ("Yes, please. Transfer me. ###TRANSFER###", "missing_write"),
        ("Thanks anyway. ###STOP###", "missing_write"),
        ("Yes, please transfer me. ###TRANSFER###", "missing_write"),
    ],
)
def test_a_go_ahead_is_told_from_a_goodbye(last, mode):
    cell = cell_of("retail")
    task = next(task for task in cell.tasks() if writes_of(cell, task))
    assert play(cell, task, [], last=last)[0].mode == mode


def test_nearly_all_real_failures_get_a_specific_mode_and_no_false_warning(cli, shared):
    files = "published/gpt-4o-airline.json.xz", "field/gpt-4o_telecom.json.xz"
    assert cli("import", *(shared / "reference" / name for name in files))[0] == 0
    with Store("seatau.db") as store:
        episodes = [one for sweep in store.sweeps() for one in Results(store).episodes(sweep.name)]
        modes = [one.failure.mode for one in episodes if not one.has_passed]
        warned = [(one.warnings, one.termination_reason) for one in episodes if one.warnings]
    assert len(modes) > 100 and modes.count("other") < len(modes) / 20
    assert warned == [(["loop"], "max_steps")]


@pytest.mark.parametrize("language", ["en", "th"])
@pytest.mark.parametrize(
    ("check", "before", "after", "mode"),
    [
        ("misspelt_stop", "right", None, "user_fault"),
        ("misspelt_stop", None, "right", "user_fault"),
        ("misspelt_stop", None, None, "missing_write"),
        ("misspelt_stop", "extra", "right", "extra_write"),
        ("unknown_tool", None, None, "user_fault"),
        ("unknown_tool", None, "extra", "user_fault"),
        ("unknown_tool", "extra", None, "extra_write"),
    ],
)
def test_a_slip_of_the_user_excuses_no_write_that_had_gone_wrong(
    check, before, after, mode, language
):
    cell = cell_of("retail", language)
    task = next(task for task in cell.tasks() if len(writes_of(cell, task)) == 1)
    (write,) = writes_of(cell, task)
    calls = {
        "right": ToolCall("1", write.name, cell.localized_arguments(write), "assistant"),
        "extra": ToolCall("2", "modify_user_address", {"user_id": "nobody_1"}, "assistant"),
    }

    def made(name):
        if not (call := calls.get(name)):
            return []
        return [Message("assistant", None, (call,)), Message("tool", "{}", call_id=call.id)]

    start = [Message("user", "Please help."), *made(before), Message("assistant", "Well.")]
    messages = [*start, Message("user", "Bye."), *made(after)]
    ended = task, messages, "max_steps", score(cell, task, messages, "max_steps")
    assert failure_of("retail", *ended, slips=[UserSlip(check, len(start), True)]).mode == mode

import copy
import json

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import ToolCall
from seatau_harness.gym.actions import InvalidAction, message_of
from support.talk import cell_of, converse

SCRIPTED = {"user_llm": "scripted/gold", "judge_llm": "scripted/gold"}
CANCEL = 'cancel_pending_order(order_id="#S310041", reason="ordered by mistake")'
LOOKUP = 'get_order_details(order_id="#S310041")'


def make(pack, domain="retail", env="SeaTau-v0", **options):
    return gymnasium.make(f"seatau_harness.gym:{env}", data=pack, domain=domain, **options)


def moves_of(conversation, side):
    return [
        [{"name": c.name, "arguments": c.arguments} for c in m.tool_calls] or m.content
        for m in conversation.messages[1:]
        if m.role == side
    ]


def play(env, actions):
    steps = [env.step(action) for action in actions]
    assert not any(reward or terminated for _, reward, terminated, _, _ in steps[:-1])
    return steps[-1]


@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_both_environments():
    check_env(make("starter", "telecom", **SCRIPTED))
    check_env(make("starter", env="SeaTauUser-v0", agent_llm="scripted/gold"))


@pytest.mark.parametrize("language", ["en", "th"])
@pytest.mark.parametrize("domain", ["airline", "retail", "telecom"])
def test_playing_as_gold_does_passes_every_real_task(real_pack, domain, language):
    env = make(real_pack, domain, language=language, **SCRIPTED)
    assert len(env.arena.tasks) == (50 if domain == "airline" else 114)
    for index, task in enumerate(env.arena.tasks):
        env.reset(options={"task_index": index})
        moves = moves_of(converse(env.arena.cell, task), "assistant")
        assert play(env, moves)[1:4] == (1, True, False), task.id


@pytest.mark.parametrize("language", ["en", "th"])
def test_solo_mode_needs_no_model(real_pack, language):
    env = make(real_pack, "telecom", language=language, solo_mode=True)
    for task in env.arena.tasks:
        observation, info = env.reset(task_id=task.id)
        assert (observation, info["ticket"]) == ("", task.ticket)
        calls = [json.dumps({"name": a.name, "arguments": a.arguments}) for a in task.actions]
        assert play(env, [*calls, "done()"])[1:3] == (1, True), task.id


def test_the_scripted_user_takes_its_steps_for_an_agent_that_names_none(starter):
    env = make(starter, "telecom", **SCRIPTED)
    for task in env.arena.tasks:
        env.reset(task_id=task.id)
        moves = [
            "Over to you." if a.requestor == "user" else {"name": a.name, "arguments": a.arguments}
            for a in task.actions
        ]
        assert sum(env.step(move)[1] for move in [*moves, "All done."]) == 1


def test_the_caller_as_user_gets_the_greeting_the_scenario_and_the_users_tools(starter):
    env = make(starter, "telecom", "SeaTauUser-v0", agent_llm="scripted/gold", language="Thai")
    cell = env.arena.cell
    for task in env.arena.tasks:
        observation, info = env.reset(task_id=task.id)
        assert observation == f"assistant: {cell.greeting}"
        assert info["tools"] == cell.user_schemas
        assert task.user_scenario.instructions.reason_for_call in info["system_prompt"]
        _, reward, _, _, info = play(env, moves_of(converse(cell, task), "user"))
        assert (reward, info["termination_reason"]) == (1, "user_stop")


def test_reset_and_step_give_the_new_messages_the_policy_and_the_tools(starter):
    env = make(starter, task_id=0, **SCRIPTED)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step("Hello")
    observation, info = env.reset()
    cell = env.arena.cell
    assert observation.startswith("user: Hello") and "\n" not in observation
    assert (info["policy"], info["tools"][:-1]) == (cell.policy(), cell.agent_schemas)
    assert info["tools"][-1]["function"]["name"] == "done"
    assert env.task.actions[-1].arguments["order_id"] not in json.dumps(info["tools"])
    assert "action_id" not in json.dumps(info) and "reward_info" not in info

    assert env.step(" ")[:3] == ("Invalid action with error: Action cannot be empty", 0, False)
    observation, *_, info = env.step(CANCEL)
    assert observation.startswith('tool: {"order_id": "#S310041"')
    assert [message["role"] for message in info["messages"]] == ["assistant", "tool"]
    observation, reward, terminated, _, info = env.step("done()")
    assert (observation, reward, terminated) == ("", 0, True)
    assert info["reward_components"] == {"DB": 1, "COMMUNICATE": 0}
    assert info["transcript"][-1]["content"] == "###STOP###"
    assert env.step("More")[:4] == ("", 0, True, False)


def test_the_other_sides_calls_are_never_observed(starter):
    env = make(starter, "telecom", all_messages_as_observation=True, **SCRIPTED)
    env.reset(task_index=0)
    env.step("get_customer_by_name(full_name='A', dob='B')")
    observation, *_, info = env.step("Go on")
    assert "assistant: get_customer_by_name(dob='B', full_name='A')\ntool: " in observation
    assert observation.startswith("assistant: Hi!")
    hidden = env.task.actions[0].name
    assert hidden in repr(env.episode.messages)
    assert hidden not in observation + str(info["messages"])


@pytest.mark.parametrize(
    ("options", "action", "ending"),
    [
        ({"max_steps": 3}, LOOKUP, (False, True, "max_steps")),
        ({"max_errors": 1}, "nothing()", (True, False, "too_many_errors")),
        ({}, "Bye ###STOP###", (True, False, "agent_stop")),
        ({"domain": "telecom", "solo_mode": True}, "Hello", (True, False, "agent_error")),
    ],
)
def test_each_ending_is_either_terminated_or_truncated(starter, options, action, ending):
    env = make(starter, **SCRIPTED, **options)
    env.reset(task_index=0)
    _, reward, terminated, truncated, info = env.step(action)
    assert (reward, terminated, truncated, info["termination_reason"]) == (0, *ending)


def test_an_episode_that_ends_before_the_first_turn_still_gives_its_reward(starter):
    history = [{"role": "user", "content": "###STOP###"}]
    task = {"id": "t", "user_scenario": {"instructions": "x"}}
    env = make(starter, **SCRIPTED)
    _, info = env.reset(task=task | {"initial_state": {"message_history": history}})
    assert info["termination_reason"] == "user_stop"
    assert env.step("Hello")[1:3] == (1, True)


def test_own_tasks_are_played_and_own_rewards_added(starter):
    def brevity(outcome):
        return -len(outcome.messages) / 100

    task = cell_of(starter).task("0").model_dump() | {"id": "mine"}
    env = make(starter, tasks=[task], reward_functions=[brevity], **SCRIPTED)
    assert env.reset()[1]["task_id"] == "mine"
    _, reward, _, _, info = play(env, [CANCEL, "114 ###STOP###"])
    assert reward == 0.95
    assert info["reward_components"] == {"DB": 1, "COMMUNICATE": 1, "brevity": -0.05}


def test_the_seed_picks_the_task_within_the_split(starter):
    env = make(starter, task_split_name="train", **SCRIPTED)
    first, second = ([env.reset(seed=n)[1]["task_id"] for n in range(40)] for _ in range(2))
    assert first == second
    assert set(first) == set(starter.splits("retail")["train"])


@pytest.mark.parametrize(
    ("options", "reset", "message"),
    [
        ({"domain": "retial"}, {}, "Did you mean 'retail'"),
        ({"langauge": "th"}, {}, "Did you mean 'language'"),
        ({"scenario": "l2_domain"}, {}, "needs a language"),
        ({"env": "SeaTauUser-v0", "solo_mode": True}, {}, "solo mode"),
        ({"task_id": "99"}, {}, "Unknown base task '99'"),
        ({"user_llm": "openai/gpt-4.1"}, {}, "OPENAI_API_KEY"),
        ({"env": "SeaTauUser-v0"}, {}, "agent_llm"),
        ({"tasks": [{"id": "x"}]}, {}, "user_scenario"),
        ({}, {"task_index": 8}, "between 0 and 7"),
        ({}, {"task_index": 0, "task_id": "0"}, "only one"),
        ({}, {"task_idx": 0}, "Did you mean 'task_id"),
    ],
)
def test_bad_input_is_named(starter, options, reset, message):
    with pytest.raises(InputError, match=message):
        make(starter, **SCRIPTED | options).reset(options=reset)


ACTIONS = st.lists(
    st.sampled_from(
        [
            "toggle_data()",
            "reboot_device()",
            "make_payment()",
            "enable_roaming(customer_id=C7110, line_id=L7211)",
            "refuel_data(customer_id=C7110, line_id=L7211, gb_amount=1)",
            "send_payment_request(customer_id=C7110, bill_id=B7419)",
            "get_details_by_id(id=L7211)",
            "check_network_status()",
            "Your turn.",
            "done()",
        ]
    ),
    max_size=6,
)


@given(ACTIONS, ACTIONS, ACTIONS, st.integers(0, 7), st.booleans())
def test_forks_do_not_affect_each_other(starter, stem, left, right, index, solo):
    env = make(starter, "telecom", solo_mode=solo, user="reflection", **SCRIPTED)

    def alone(branch):
        env.reset(task_index=index, seed=1)
        return [env.step(action) for action in [*stem, *branch, "done()"]][len(stem) :]

    expected = [alone(left), alone(right)]
    env.reset(task_index=index, seed=1)
    for action in stem:
        env.step(action)
    forks, branches, seen = (
        [env, copy.deepcopy(env)],
        [[*left, "done()"], [*right, "done()"]],
        [[], []],
    )
    while any(branches):
        for fork, branch, steps in zip(forks, branches, seen, strict=True):
            if branch:
                steps.append(fork.step(branch.pop(0)))
    assert seen == expected


@pytest.mark.parametrize(
    ("action", "arguments"),
    [
        ("f(a=1, b=1.0, c=-2, d='x', e=None)", {"a": 1, "b": 1.0, "c": -2, "d": "x", "e": None}),
        (
            " f(7, a=true, b=[x, (True,)], c={k: 1})\n",
            {"a": "true", "b": ["x", [True]], "c": {"k": 1}},
        ),
        ('{"name": "f", "arguments": {"a": 1}, "requestor": "user"}', {"a": 1}),
        ({"id": "x", "function": {"name": "f", "arguments": '{"a": 1.0}'}}, {"a": 1.0}),
        ({"role": "assistant", "content": None, "tool_calls": [{"name": "f"}]}, {}),
        (ToolCall("x", "f", {"a": "ไทย"}), {"a": "ไทย"}),
    ],
)
def test_an_action_is_read_as_a_call_in_each_form(action, arguments):
    [call] = message_of(action, "assistant", 0).tool_calls
    assert (call.name, repr(call.arguments), call.requestor) == ("f", repr(arguments), "assistant")


@pytest.mark.parametrize(
    "action",
    [
        " Thanks (again) ",
        "好的(谢谢)",
        "f(a=1)\nf(a=2)",
        "f(a=9**9**9)",
        "f(a=open('x'))",
        "f(a=b'x')",
        "f(a=" + "[" * 5000 + "]" * 5000 + ")",
        "f(a=" + "-" * 50_000 + "1)",
        '{"name": "f"}',
        "{" * 100_000,
    ],
    ids=lambda action: ascii(action[:16]),
)
def test_any_other_action_is_text(action):
    message = message_of(action, "assistant", 0)
    assert (message.content, message.tool_calls) == (action, ())


@pytest.mark.parametrize(
    "action",
    [
        None,
        [],
        3,
        {"content": 3},
        {"name": "f", "arguments": [1]},
        {"name": "f", "arguments": {"a": {1}}},
    ],
)
def test_an_invalid_action_is_refused(action):
    with pytest.raises(InvalidAction):
        message_of(action, "assistant", 0)


CALL = '{"name": "f", "arguments": {"id": "7", "n": 7}}'
TOOLS = [{"function": {"name": "f", "parameters": {"properties": {"id": {"type": "string"}}}}}]


@pytest.mark.parametrize(
    "thinking", ["", '<think>Or <tool_call>{"name": "g"}</tool_call>?</think>\n']
)
@pytest.mark.parametrize(
    "written",
    [
        CALL,
        "f(id='7', n=7)",
        f"<tool_call>\n{CALL}\n</tool_call><|im_end|>",
        f"[TOOL_CALLS][{CALL}]",
        '[TOOL_CALLS]f[ARGS]{"id": "7", "n": 7}',
        "<|python_tag|>" + CALL.replace("arguments", "parameters"),
        '<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"id": "7", "n": 7}',
        "<tool_call>\n<function=f>\n<parameter=id>\n7\n</parameter>\n<parameter=n>\n7\n"
        "</parameter>\n</function>\n</tool_call>",
        "<tool_call>f\n<arg_key>id</arg_key><arg_value>7</arg_value>\n"
        "<arg_key>n</arg_key><arg_value>7</arg_value>\n</tool_call>",
    ],
)
def test_a_call_in_a_raw_completion_is_read(thinking, written):
    message = message_of(thinking + written, "assistant", 0, TOOLS)
    assert [(c.name, c.arguments) for c in message.tool_calls] == [("f", {"id": "7", "n": 7})]
    assert message.content is None


def test_neither_thinking_nor_a_broken_call_is_said_to_the_user():
    assert message_of("<think>Hm.</think> Hello", "assistant", 0).content == "Hello"
    both = message_of(f"Wait. <tool_call>{CALL}</tool_call>" * 2, "assistant", 0)
    assert (both.content, len(both.tool_calls)) == ("Wait.", 2)
    for broken in "<think>Hm.", f"<tool_call>{CALL[:-1]}", "<tool_call>?</tool_call>":
        with pytest.raises(InvalidAction):
            message_of(broken, "assistant", 0)

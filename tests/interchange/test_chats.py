"""`export --format chat`."""

import json
import shutil
from importlib.metadata import distribution
from pathlib import Path

import pytest

from seatau_harness import data, sweep
from support.agents import CANCEL, SETTINGS, TOLD, flags
from support.server import Provider, completion, error

EXPORT = ("export", "--store", "s.db", "--format", "chat")
THAI = ["--data", "starter", "--scenarios", "l2_domain", "--languages", "th"]


def chats():
    lines = Path("export/chats.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def talkative(call):
    """An agent that reasons and writes beside its calls, and a user who has tools and uses one."""
    tools = [tool["function"]["name"] for tool in call.body.get("tools", ())]
    if call.role == "user" and tools and call.turn == 1:
        return completion(None, [("check_status_bar", {})])
    if call.role != "agent":
        return None
    reasoning = {"reasoning_content": f"คิด {call.turn}"}
    if not tools:
        action = {"name": "respond", "arguments": {"content": "ห้า"}}
        if call.turn == 0:
            action = {"name": "calculate", "arguments": {"expression": "2 + 3"}}
        return completion(f"Thought:\nHm.\nAction:\n{json.dumps(action)}", message=reasoning)
    made = [("calculate", {"expression": "2 + 3"}), ("nothing", {"n": 3.0})] * (call.turn == 0)
    return completion("รอสักครู่" if made else "ห้า", made, message=reasoning)


@pytest.mark.parametrize("strategy", ["llm_agent", "react"])
def test_a_chat_is_the_agents_last_request_and_its_reply(cli, strategy):
    with Provider(talkative) as provider:
        words = ["--agent", strategy, "--num-tasks", 1, "--max-concurrency", 1]
        assert cli("sweep", *provider.flags(THAI), *words)[0] == 0
    assert "--no-greeting" not in cli(*EXPORT, "--no-greeting")[1]
    ungreeted = [chat["messages"] for chat in chats()]
    status, output = cli(*EXPORT)
    assert status == 0 and "3 chats, 0 from test tasks" in output and "--no-greeting" in output
    assert ungreeted == [[chat["messages"][0], *chat["messages"][2:]] for chat in chats()]
    assert {messages[1]["role"] for messages in ungreeted} == {"user"}
    last = {call.messages[0]["content"]: call for call in provider.calls_to("agent")}
    assert {chat["cell"].split("/")[1] for chat in chats()} == {"airline", "retail", "telecom"}
    for chat in chats():
        call = last[chat["messages"][0]["content"]]
        assert chat["messages"] == [*call.messages, talkative(call)["choices"][0]["message"]]
        assert chat["tools"] == call.body.get("tools", [])
        assert "check_status_bar" not in str(chat["messages"][1:]) and not chat["simulated"]
    assert any(m["role"] == "tool" for call in provider.calls_to("user") for m in call.messages)


def test_filters_choose_the_chats_and_test_tasks_are_counted(cli):
    models = ["--agent-llm", "scripted/gold", "scripted/idle"]
    cli("sweep", *models, *flags(task_ids="0,1,2", user_llm="scripted/gold"))
    status, output = cli(*EXPORT, "--passed")
    assert status == 0 and "3 chats, 1 from test tasks" in output and "simulated" in output
    assert sorted((c["task_id"], c["split"], c["reward"], c["agent_label"]) for c in chats()) == [
        (task, split, 1, "scripted/gold")
        for task, split in (("0", "train"), ("1", "test"), ("2", "train"))
    ]


def test_a_solo_chat_ends_with_the_call_that_ended_it(cli):
    words = flags(domains="telecom", task_ids=None, num_tasks=1, agent="llm_agent_solo")
    cli("sweep", "--agent-llm", "scripted/gold", *words)
    cli(*EXPORT)
    assert chats()[0]["messages"][-1]["tool_calls"][0]["function"]["name"] == "done"


def test_an_outside_agents_chat_is_what_its_session_held(cli):
    sessions = []

    async def agent(session):
        sessions.append(session)
        await session.call(*CANCEL)
        if session.episode_id == sessions[0].episode_id:  # the other episode ends in a crash
            await session.say(TOLD)

    sweep(**SETTINGS, agent=agent, num_trials=2, max_concurrency=1, report=False, quiet=True)
    assert cli(*EXPORT)[0] == 0
    by_id, session = {chat["episode_id"]: chat for chat in chats()}, sessions[0]
    chat = by_id.pop(session.episode_id)
    system = {"role": "system", "content": session.system_prompt}
    assert (chat["messages"], chat["tools"]) == ([system, *session.messages[:-1]], session.tools)
    assert [crashed["reward"] for crashed in by_id.values()] == [0]


def test_an_episode_that_was_not_played_to_the_end_is_left_out(cli):
    def one_trial_fails(call):
        is_first_trial = call.body["seed"] == provider.calls[0].body["seed"]
        return error(500) if is_first_trial and (call.role, call.turn) == ("user", 1) else None

    with Provider(one_trial_fails) as provider:
        cli("sweep", *provider.flags(), "--num-tasks", 1, "--num-trials", 2, "--max-retries", 0)
    assert "Left out 1 episode: not played to the end." in cli(*EXPORT)[1]
    assert len(chats()) == 1


async def solve(session):
    await session.say(TOLD)


@pytest.mark.parametrize("who", [{"agent_llm": "scripted/gold"}, {"agent": solve}])
def test_a_pack_that_has_changed_gives_no_chat(cli, who):
    pack = Path(shutil.copytree(Path(data.__file__).parent / "starter", "pack"))
    sweep(**SETTINGS | who | {"data": pack}, report=False, quiet=True)
    with (pack / "tau2/domains/retail/policy.md").open("a") as policy:
        policy.write("Be brief.")
    status, output = cli(*EXPORT)
    assert status == 2 and "--data" in output and not Path("export/chats.jsonl").exists()
    assert cli(*EXPORT, "--data", "starter")[0] == 0


@pytest.mark.heavy
def test_chats_pass_through_real_chat_templates(cli):
    """With SmolLM2's tokenizer, which is downloaded, and the templates that TRL ships."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    models = [f"--{role}-llm=scripted/gold" for role in ("agent", "user", "judge")]
    cli("sweep", *THAI, *models, "--num-tasks", 2, "--store", "s.db", "--no-report")
    cli(*EXPORT)
    assert len(chats()) == 6
    for chat in chats():
        messages, tools = chat["messages"], chat["tools"]
        called = [c["function"]["name"] for m in messages for c in m.get("tool_calls", ())]
        # Some templates take no null for a message's text. SmolLM2's own also knows no tools.
        plain = [message | {"content": message["content"] or ""} for message in messages]
        assert messages[-1]["content"] in tokenizer.apply_chat_template(plain, tokenize=False)
        for name, given in ("qwen2_5", messages), ("llama3_1", messages), ("qwen3", plain):
            template = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
            ids = tokenizer.apply_chat_template(
                given, tools=tools, chat_template=template.read_text(), return_dict=False
            )
            text = tokenizer.decode(ids)
            assert all(m["content"].strip()[:40] in text for m in messages if m["role"] == "user")
            assert all(text.count(f'"name": "{name}"') >= 2 for name in called)

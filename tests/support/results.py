"""Small result files of tau2 and tau-bench, and ways to look at what a store made of them."""

import json

from seatau_harness import read_tables

SCRIPTED = ["--user-llm", "scripted/gold", "--judge-llm", "scripted/gold", "--data", "starter"]


def simulation(task_id="0", trial=0, reward=1.0, said="สวัสดีค่ะ", **fields):
    call = {"id": "c1", "name": "calculate", "arguments": {"expression": "1 + 1", "n": 2.0}}
    usage = {"prompt_tokens": 40, "completion_tokens": 4}
    messages = [
        {"role": "assistant", "content": "Hello.", "tool_calls": None, "cost": 0.0},
        {"role": "user", "content": said, "tool_calls": None, "cost": 0.25, "usage": usage},
        {"role": "assistant", "content": None, "tool_calls": [call | {"requestor": "assistant"}],
         "cost": 0.5, "usage": usage, "raw_data": {"model": "m-2025"}},
        {"role": "tool", "id": "c1", "content": "2.0", "requestor": "assistant", "error": False},
        {"role": "user", "content": "###STOP###", "tool_calls": None, "cost": 0.25, "usage": usage},
    ]  # fmt: skip
    return {
        "id": f"sim-{task_id}-{trial}",
        "task_id": task_id,
        "trial": trial,
        "seed": 7,
        "timestamp": "2026-05-01T10:00:09",
        "start_time": "2026-05-01T10:00:00",
        "end_time": "2026-05-01T10:00:09",
        "duration": 9.0,
        "termination_reason": "user_stop",
        "agent_cost": 0.5,
        "user_cost": 0.5,
        "reward_info": {
            "reward": reward,
            "db_check": {"db_match": reward == 1, "db_reward": reward},
        },
        "messages": [message | {"turn_idx": turn} for turn, message in enumerate(messages)],
    } | fields


def results(simulations=None, model="openai/m", **info):
    simulations = (
        [simulation("0"), simulation("1", reward=0.0)] if simulations is None else simulations
    )
    task_ids = dict.fromkeys(one["task_id"] for one in simulations)
    return {
        "timestamp": "2026-05-01T10:00:00",
        "info": {
            "git_commit": "abc",
            "num_trials": 1,
            "max_steps": 200,
            "max_errors": 10,
            "agent_info": {"implementation": "llm_agent", "llm": model, "llm_args": {"top_p": 0.5}},
            "user_info": {"implementation": "user_simulator", "llm": "openai/u"},
            "environment_info": {"domain_name": "retail", "policy": "Be kind."},
        }
        | info,
        "tasks": [{"id": key, "user_scenario": {"instructions": "Ask."}} for key in task_ids],
        "simulations": simulations,
    }


def trajectory(task_id=0, trial=0, reward=1.0, turns=None, **info):
    call = {"id": "c1", "function": {"name": "calculate", "arguments": '{"expression": "1/0"}'}}
    usual = [
        {"role": "user", "content": "Work it out."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Error: division by zero"},
        {"role": "assistant", "content": "It cannot be done."},
        {"role": "user", "content": "###STOP###"},
    ]
    task = {"instruction": "Ask.", "actions": [{"name": "think", "kwargs": {}}], "outputs": []}
    return {
        "task_id": task_id,
        "trial": trial,
        "reward": reward,
        "traj": [{"role": "system", "content": "# Airline rules"}, *(turns or usual)],
        "info": {"task": task, "user_cost": 0.01, "reward_info": {"info": {"r_actions": reward}}}
        | info,
    }


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, ensure_ascii=False, indent=2), "utf-8")
    return path


def load(path):
    return json.loads(path.read_text("utf-8"))


def rows(table, *columns, store="seatau.db"):
    """Dicts of all columns, or tuples of some, or the values of one."""
    found = read_tables(store, tables=[table])[table].to_pylist()
    if len(columns) == 1:
        return [row[columns[0]] for row in found]
    return [tuple(row[column] for column in columns) for row in found] if columns else found

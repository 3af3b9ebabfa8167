"""How many conversations a slow agent function holds at once, and that it scores as a model does.

    python benchmarks/own_agent.py [--trials 25] [--wait 0.5]

`scripted/fallible` plays the starter pack's eight retail tasks. An agent function then makes the
same moves, and waits before each. The serial time is the sum of those waits, which is the least
that one conversation at a time could take. The sweep's time includes planning and scoring.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

from seatau_harness import sweep
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store


def played(path, name):
    """Each episode's messages and reward, under what an agent knows of it at the start."""
    with Store(path) as store:
        return {
            (one.messages[1].content, one.plan.seed): (one.messages, one.reward)
            for one in Results(store).episodes(name)
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=25)
    parser.add_argument("--wait", type=float, default=0.5)
    options = parser.parse_args()
    moves = 0

    async def agent(session):
        nonlocal moves
        messages, _ = by_model[session.first_message, session.seed]
        for message in (one for one in messages[1:] if one.role == "assistant"):
            await asyncio.sleep(options.wait)
            moves += 1
            calls = [(call.name, call.arguments) for call in message.tool_calls]
            await (session.call_many(calls) if calls else session.say(message.content))

    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "s.db")
        settings = {
            "data": "starter", "scenarios": "english", "domains": "retail", "store": store,
            "user_llm": "scripted/gold", "judge_llm": "scripted/gold", "num_trials": options.trials,
            "max_concurrency": 8 * options.trials, "cache": False, "report": False, "quiet": True,
        }  # fmt: skip
        sweep(agent_llm="scripted/fallible", name="model", **settings)
        by_model = played(store, "model")
        started = time.perf_counter()
        sweep(agent=agent, name="function", **settings)
        seconds = time.perf_counter() - started
        by_function = played(store, "function")

    serial = moves * options.wait
    same = sum(by_function[key][1] == reward for key, (_, reward) in by_model.items())
    passed = sum(reward == 1 for _, reward in by_model.values())
    print(f"{len(by_model)} episodes, {moves:,} moves, {options.wait} s a move")
    print(f"serial {serial:.0f} s, at once {seconds:.1f} s: 1/{serial / seconds:.0f} of the time")
    print(f"{same} have the model's reward; {passed} of the model's passed (simulated)")
    return same != len(by_model)


if __name__ == "__main__":
    raise SystemExit(main())

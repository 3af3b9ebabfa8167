"""SEATauBench for `verifiers`, which finds a taskset by the name of a module like this one.

    python seatau_verifiers.py MODEL URL

rolls the policy at this OpenAI-compatible URL out on one task, in English and in Thai.
"""

import asyncio
import sys

import verifiers.v1 as vf

from seatau_harness.gym.verifiers import SeaTauEnv, SeaTauHarness, SeaTauTaskset

__all__ = ["SeaTauEnv", "SeaTauHarness", "SeaTauTaskset"]

ARENA = {
    "data": "starter",
    "domains": ["retail"],
    "languages": ["en", "th"],
    "user_llm": "scripted/gold",
    "judge_llm": "scripted/gold",
}


async def main(model, url, arena=ARENA, **settings):
    taskset = {"id": "seatau_verifiers", "arena": arena}
    env = vf.load_environment(vf.resolve_env_config({"taskset": taskset, **settings}))
    client = vf.EvalClientConfig(base_url=url, api_key_var="OPENAI_API_KEY")
    policy = vf.ModelContext(model=model, client=client, sampling=vf.SamplingConfig())
    async with env.serving():
        tasks = [task for task in env.taskset if task.data.task_id == "0"]
        return await asyncio.gather(*(env.run_episode(task, policy) for task in tasks))


if __name__ == "__main__":
    for episode in asyncio.run(main(*sys.argv[1:])):
        print(episode.task.data.id, episode.traces[0].reward if episode.ok else "failed")

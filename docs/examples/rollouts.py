"""A small reinforcement-learning loop: grouped rollouts from forks, and a policy-gradient step.

The policy is a table of scores for a few phone fixes, where yours would be a language model. It
plays telecom's solo mode, which needs no other model. Run it with `python rollouts.py`.
"""

import asyncio
import math
import random
from statistics import mean

from seatau_harness.gym import Arena

ACTIONS = ["toggle_airplane_mode()", "reseat_sim_card()", "toggle_data()", "reboot_device()"]
TURNS, GROUP, ROUNDS, RATE = 2, 32, 12, 0.5


async def rollout(episode, scores, dice):
    """Play one episode. Returns the (turn, action) pairs that it chose, and its reward."""
    choices = []
    for turn in range(TURNS):
        weights = [math.exp(scores[turn, action]) for action in ACTIONS]
        [action] = dice.choices(ACTIONS, weights)
        choices.append((turn, action))
        await episode.step(action)
    return choices, (await episode.step("done()")).reward


async def train():
    dice = random.Random(0)
    scores = {(turn, action): 0.0 for turn in range(TURNS) for action in ACTIONS}
    async with Arena(data="starter", domain="telecom", solo_mode=True) as arena:
        for number in range(1, ROUNDS + 1):
            root = await arena.start(task_index=0)
            group = [rollout(root.fork(seed), scores, dice) for seed in range(GROUP)]
            results = await asyncio.gather(*group)
            baseline = mean(reward for _, reward in results)
            for choices, reward in results:
                for choice in choices:
                    scores[choice] += RATE * (reward - baseline)
            print(f"round {number}: mean reward {baseline:.2f}")


if __name__ == "__main__":
    asyncio.run(train())

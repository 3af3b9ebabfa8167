"""Two stores through a random life. The server's bill is the model that they are held to.

Every reply carries its number on the bill. A store's ledger says which numbers it must have paid
for, and for which sweep and contestant. SEATAU_TEST_LIVES sets how many seeds are tried.
"""

import asyncio
import json
import os
import random
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.forked import Command
from support.studies import PRICE, billed, contents, old_store, sql
from support.sweeps import wait_until

STORES = ("a.db", "b.db")
SPLITS = {"train": ["0", "2", "3"], "test": ["1", "4"]}  # 1 and 2 are judged
SEEDS = range(int(os.environ.get("SEATAU_TEST_LIVES", "1")))
MOVES = 3 * ["sweep", "grow", "kill", "redo", "rename", "delete", "score", "merge"]


class Study:
    def __init__(self, cli, provider, seed):
        self.cli, self.provider, self.random = cli, provider, random.Random(seed)
        self.ledgers = {store: {} for store in STORES}
        self.scored = {store: {} for store in STORES}  # the agent's reply in each scored episode
        self.names = (f"n{number}" for number in range(1000))
        self.calling = "--api-base", provider.url, "--no-preflight"
        provider.behaviour = billed
        for store in STORES:  # as format 1 left them
            old_store(store)

    def run(self, *words, expected=0):
        status, output = self.cli(*words, "--store", self.store)
        assert status == expected, (words, output)
        return output

    def episodes(self, store=None):
        with Store(store or self.store) as opened:
            sweeps = [sweep for sweep in opened.sweeps() if sweep.name != "demo"]
            found = [one for sweep in sweeps for one in Results(opened).episodes(sweep.name)]
            for one in found:
                texts = [message.content or "" for message in one.messages]
                one.reply = next((int(t[6:-1]) for t in texts if t.startswith("Reply ")), None)
            return found

    def step(self, move):
        self.store = self.random.choices(STORES, (3, 1))[0]
        self.ledger, self.kept = self.ledgers[self.store], self.scored[self.store]
        if not any(one.reply for one in self.episodes()):
            self.sweep()
        self.one = self.random.choice([one for one in self.episodes() if one.reply])
        getattr(self, move)()
        self.check()

    # The moves

    def flags(self, name, label, split=None, tasks=(), language=None, trials=None):
        split = split or self.random.choice(list(SPLITS))
        judged = [one for one in self.episodes() if one.plan.sweep == name and one.reply]
        return [
            *("sweep", "--data", "starter", "--domains", "retail", "--no-report", *self.calling),
            *("--scenarios", "l2_interaction", "--task-split-name", split),
            *("--languages", language or self.random.choice(["th", "vi"])),
            *("--task-ids", *(tasks or self.random.sample(SPLITS[split], 2))),
            *("--num-trials", trials or self.random.randint(1, 2), "--max-concurrency", 2),
            *("--agent-llm", "openai/agent", "--user-llm", "openai/user"),
            *("--name", name, "--label", label),
            *(() if judged else ("--judge-llm", self.judge_of(name))),
        ]

    def judge_of(self, name):
        with Store(self.store) as store:
            return sweep.judge["model"] if (sweep := store.sweep(name)) else "openai/kind"

    def paying(self, name, label, words):
        first = len(self.provider.calls)
        self.run(*words)
        self.ledger |= {call.number: (name, label) for call in self.provider.calls[first:]}

    def sweep(self):
        name, label = self.random.choice(["x", "y"]), self.random.choice(["p", "q"])
        with Store(self.store) as store:
            label = sweep.renamed.get(label, label) if (sweep := store.sweep(name)) else label
        self.paying(name, label, self.flags(name, label))

    def grow(self):
        name, label = self.one.plan.sweep, self.one.agent_label
        self.paying(name, label, self.flags(name, label))

    def replay(self, name, label):
        """The command of the episode that was picked, under these names."""
        one = self.one
        return self.flags(name, label, one.split, [one.task_id], one.language, one.trial + 1)

    def kill(self):
        """Once every reply is stored, and another call is in flight."""
        name = self.one.plan.sweep
        label, first = next(self.names), len(self.provider.calls)
        last = first + self.random.randint(1, 4)
        self.provider.behaviour = lambda c: asyncio.sleep(600) if c.number > last else billed(c)
        stored = f"SELECT count(*) FROM calls WHERE prompt_tokens > {first} AND host != 'scripted'"
        with Command(*self.flags(name, label), "--store", self.store) as running:
            running.wait_until(lambda: len(self.provider.calls) > last)
            running.wait_until(lambda: sql(stored, path=self.store) == [(last - first,)])
        wait_until(lambda: not self.provider.in_flight)
        self.provider.behaviour = billed
        self.ledger |= dict.fromkeys(range(first + 1, last + 1), (name, label))

    def redo(self):
        name, label = self.one.plan.sweep, self.one.agent_label
        chosen = self.random.choice([("--failed",), ("--task-ids", self.one.task_id)])
        self.run("redo", "--name", name, "--contestants", label, *chosen, "--yes")
        for one in self.episodes():
            if one.status == "pending":
                self.kept.pop(self.slot(one), None)
        bill = len(self.provider.calls)
        if self.random.random() < 0.7:
            self.paying(name, label, self.replay(name, label))
            (again,) = [e for e in self.episodes() if e.episode_id == self.one.episode_id]
            assert again.reply > bill or (self.one.has_passed and "--failed" in chosen)

    def rename(self):
        name, label, new = self.one.plan.sweep, self.one.agent_label, next(self.names)
        self.paying(name, label, self.replay(name, label))
        is_label = self.random.random() < 0.5
        self.run("rename", "--name", name, "--to", new, *(("--contestant", label) * is_label))

        def renamed(key):
            if key[0] != name or (is_label and key[1] != label):
                return key
            return (name, new, *key[2:]) if is_label else (new, *key[1:])

        self.ledger |= {number: renamed(key) for number, key in self.ledger.items()}
        self.scored[self.store] = {renamed(key): reply for key, reply in self.kept.items()}
        assert "made 0 calls" in self.run(*self.replay(*renamed((name, label))), "--no-cache")

    def delete(self):
        name, label = self.one.plan.sweep, self.one.agent_label
        labels = {one.agent_label for one in self.episodes() if one.plan.sweep == name}
        is_label = self.random.random() < 0.7
        self.run("delete", "--name", name, "--yes", *(("--contestant", label) * is_label))
        gone = (name, label) if is_label and len(labels) > 1 else (name,)
        self.ledgers[self.store] = {n: k for n, k in self.ledger.items() if k[: len(gone)] != gone}
        self.scored[self.store] = {k: r for k, r in self.kept.items() if k[: len(gone)] != gone}

    def score(self):
        name, first = self.one.plan.sweep, len(self.provider.calls)
        judge = f"openai/{self.random.choice(['kind', 'stern'])}"
        self.run("score", "--name", name, "--judge-llm", judge, *self.calling)
        labels = {one.reply: one.agent_label for one in self.episodes() if one.plan.sweep == name}
        for call in self.provider.calls[first:]:
            reply = int(re.search(r"Reply (\d+)\.", json.dumps(call.messages))[1])
            self.ledger[call.number] = name, labels[reply]

    def merge(self):
        (other,) = set(STORES) - {self.store}
        before, theirs = contents(self.store), contents(other)
        status, output = self.cli("merge", other, "--store", self.store)
        assert contents(other) == theirs
        if status:
            assert re.search("is called|one judge", output), output
            assert contents(self.store) == before
            with closing(sqlite3.connect(self.store)) as a, closing(sqlite3.connect(other)) as b:
                a.backup(b)  # a fresh shard, so that later merges can work
            self.ledgers[other], self.scored[other] = dict(self.ledger), dict(self.kept)
            return
        self.ledger |= self.ledgers[other]
        redone = {self.slot(one) for one in self.episodes(other) if one.redone}
        self.scored[self.store] = {k: reply for k, reply in self.kept.items() if k not in redone}

    # What always holds

    @staticmethod
    def slot(one):
        return one.plan.sweep, one.agent_label, one.language, one.task_id, one.trial

    def check(self):
        ledger, episodes = self.ledgers[self.store], self.episodes()
        paid = "SELECT prompt_tokens, sweep FROM calls WHERE NOT reused AND sweep != 'demo'"
        assert sorted(sql(paid, path=self.store)) == sorted((n, k[0]) for n, k in ledger.items())

        assert len({self.slot(one) for one in episodes}) == len(episodes)
        scored = {self.slot(one): one.reply for one in episodes if one.status == "scored"}
        assert self.scored[self.store].items() <= scored.items()
        self.scored[self.store] = scored

        bills = Counter(name for name, _ in ledger.values())
        for sweep in json.loads(self.run("status", "--json"))["sweeps"]:
            own = [one for one in episodes if one.plan.sweep == sweep["name"]]
            assert sweep["spent"]["cost"] == pytest.approx(bills[sweep["name"]] * PRICE)
            assert len({one.judge_llm for one in own} - {None}) <= 1
            assert all(one.task_id in SPLITS[one.split] for one in own)
            shown = {(one["label"], one["split"]): one["planned"] for one in sweep["contestants"]}
            assert not own or shown == Counter((one.agent_label, one.split) for one in own)


@pytest.mark.parametrize("seed", SEEDS)
def test_money_and_scores_stay_true_through_any_life(cli, provider, seed):
    study = Study(cli, provider, seed)
    for move in study.random.sample(MOVES, len(MOVES)):
        study.step(move)

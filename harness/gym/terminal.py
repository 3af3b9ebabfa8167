"""A person plays one side of an episode in the terminal, and is then shown the reward."""

import json
from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from seatau_harness.common.asking import NoAnswer
from seatau_harness.common.jsontext import Json, well_formed
from seatau_harness.common.terminal import plain
from seatau_harness.domains.messages import STOP
from seatau_harness.gym.blocking import BlockingArena, finished
from seatau_harness.gym.episode import Episode
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.localization.cells.task_draft import draft_task
from seatau_harness.localization.packs.task_saving import add_task, with_task
from seatau_harness.metrics.diagnosis.explain import explain
from seatau_harness.metrics.simulated import is_scripted

HELP = """\
Type a message, or call a tool as name(argument="value"). End a line with \\ to go on in the next.
/tools [NAME]  your tools, or all about one     /prompt  what a model in your place is told
/stop          end the conversation             /quit    leave without a reward"""


class Terminal:
    def __init__(self, arena: BlockingArena, console: Console, read: Callable[[str], str]) -> None:
        self._arena, self._console, self._read = arena, console, read
        self._side = arena.settings.plays
        self._other = "agent" if self._side == "user" else "user"

    def play(self, seed: int | None, save_task: Path | None = None) -> bool:
        """False if the person left before the end."""
        if save_task:
            with_task(save_task, {"id": "new"})  # a file that cannot take one is refused now
        episode = finished(self._arena.start(seed=seed))
        self._introduce(episode)
        self._show(episode.info["messages"])
        while not episode.done:
            action = None if episode.info["termination_reason"] else self._next_action(episode.info)
            if action == "/quit":
                self._say("You left before the end, so there is no reward.")
                return False
            try:
                finished(episode.step(action))
            except NoAnswer as error:
                self._say(f"{error} Nothing has changed: type it again, or /quit.", "yellow")
                if action is None:
                    return False
                continue
            if not episode.info["messages"] and not episode.done:
                self._say(episode.observation, "yellow")
            self._show(episode.info["messages"][1:])
        self._conclude(episode)
        if save_task:
            played = episode.cell, episode.task, episode.messages
            task = draft_task(*played, is_own_story=self._side == "user")
            self._say(f"Saved as task {add_task(save_task, task)} in {save_task}.")
        return True

    def _introduce(self, episode: Episode) -> None:
        info = episode.info
        self._say(f"You are the {self._side} in {info['cell']}, task {info['task_id']}.", "bold")
        self._say(render_scenario(episode.task) if self._side == "user" else info["policy"])
        if ticket := info.get("ticket"):
            self._say(f"Ticket:\n{ticket}")
        self._say(f"\n{HELP}\n", "dim")

    def _next_action(self, info: Json) -> str:
        while True:
            try:
                line = self._read(f"{self._side}> ")
                while line.endswith("\\"):
                    line = line[:-1] + "\n" + self._read("... ")
            except EOFError:
                return "/quit"
            line = well_formed(line).strip()
            command, _, rest = line.partition(" ")
            if command == "/stop":
                return f"{rest} {STOP}".strip()
            if command == "/quit":
                return command
            if command == "/tools":
                self._list_tools(info["tools"], rest.strip())
            elif command == "/prompt":
                self._say(info["system_prompt"])
            elif line.startswith("/"):
                self._say(HELP, "dim")
            elif line:
                return line

    def _list_tools(self, schemas: list[Json], name: str) -> None:
        tools = {schema["function"]["name"]: schema["function"] for schema in schemas}
        if name in tools:
            self._say(json.dumps(tools[name], ensure_ascii=False, indent=2))
            return
        for tool in tools.values():
            self._say(f"{tool['name']}({', '.join(tool['parameters']['properties'])})", "bold")
            self._say(f"  {tool['description'].partition(chr(10))[0]}")
        if not tools:
            self._say("You have no tools in this task.")

    def _show(self, messages: list[Json]) -> None:
        """They are in the form that a model on this side reads: the other side is its `user`."""
        speakers = {"assistant": self._side, "user": self._other, "tool": "tool"}
        for message in messages:
            if message["content"]:
                style = "cyan" if message["role"] == "user" else ""
                self._say(f"{speakers[message['role']]}: {message['content']}", style)

    def _conclude(self, episode: Episode) -> None:
        score, info, partner = episode.score, episode.info, self._arena.settings.partner
        assert score
        is_simulated = any(map(is_scripted, (partner.model if partner else None, score.judge_llm)))
        marks = ["simulated: a scripted model took part"] if is_simulated else []
        if info.get("is_benchmark") is False:
            marks.append("not the benchmark's solo mode")
        self._say(f"\nEnded by {info['termination_reason']}. {info['fault'] or ''}".rstrip())
        self._say(" ".join([f"Reward {score.reward:.3g}", *(f"({m})" for m in marks)]), "bold")
        for check in explain(score.info, score.differences, episode.messages):
            if check.counted:
                verdict, style = ("met", "green") if check.met else ("not met", "red")
                self._say(
                    f"  {verdict}: {check.component} {check.name} {check.detail}".rstrip(), style
                )
        if stored := info.get("episode_id"):
            self._say(f"Stored in {self._arena.settings.store} as episode {stored}.")

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(plain(text, style), soft_wrap=True)

"""Episodes as chats to train on: what the agent was last sent, and its reply.

The store keeps replies, not requests. So the agent's strategy is run again on its stored replies,
and each request that it makes must have the digest of the one that was really sent.
"""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from hashlib import blake2b
from pathlib import Path

from seatau_harness.common.atomic import replacing
from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.common.wording import counted
from seatau_harness.conversation.agents.outside import UNPLAYED
from seatau_harness.conversation.conversation import Rules, visible
from seatau_harness.conversation.registry import agent_strategy
from seatau_harness.conversation.speaking import speaking_instruction
from seatau_harness.conversation.strategy import Strategy
from seatau_harness.domains.messages import Message
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.providers.journal import stored_reply
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.scoring.stored import cell_of
from seatau_harness.store.schema import Call
from seatau_harness.store.values import digest_of
from seatau_harness.studies.sweep_pack import pack_of

FILE = "chats.jsonl"
SPLITS = ("test", "train")


class LeftOut(Exception):
    """An episode has no chat. The message is the reason."""


def write_chats(
    episodes: Iterable[StoredEpisode], folder: Path, data: Path | None = None, greeting: bool = True
) -> Iterator[str]:
    """Write the file, and yield lines about it. `data` is the pack, if not each sweep's own."""
    splits: Counter[str | None] = Counter()
    left_out: Counter[str] = Counter()
    simulated = imported = greeted = 0
    with replacing(folder / FILE) as file:
        for episode, cell in _with_cells(episodes, data):
            try:
                agent = _as_it_ended(episode, cell)
            except LeftOut as reason:
                left_out[str(reason)] += 1
                continue
            about = _about(episode, cell)
            tools = agent.tools.encoded if agent.tools else b"[]"
            rest = encode(about).removeprefix(b"{")
            parts, opening = list(agent.chat.parts), _greeting(agent.chat.parts)
            messages = b",".join(p for at, p in enumerate(parts) if greeting or at not in opening)
            file.write(b'{"messages":[%b],"tools":%b,%b\n' % (messages, tools, rest))
            greeted += greeting and bool(opening)
            splits[about["split"]] += 1
            simulated += about["simulated"]
            imported += episode.sweep.is_imported and episode.plan.agent_strategy not in UNPLAYED
        notes = [f"Left out {counted(n, 'episode')}: {why}" for why, n in left_out.items()]
        if not splits:
            raise InputError(" ".join(["There is no chat to export.", *notes]))
    yield f"{folder / FILE}: {counted(splits.total(), 'chat')}, {splits['test']:,} from test tasks"
    if splits["test"]:
        yield "A model that is trained on test tasks cannot be measured on them: filter by `split`."
    if greeted:
        yield "For a trainer or template that needs the user to speak first, give --no-greeting."
    if simulated:
        yield f"{counted(simulated, 'chat')}: simulated, since a scripted model took part."
    if imported:
        yield f"{counted(imported, 'chat')}: rebuilt from transcripts, with the pack's prompts."
    yield from notes


def _greeting(parts: Iterable[bytes]) -> list[int]:
    """Return the places of what the agent said before the user's first message, if there is one."""
    places: list[int] = []
    for place, part in enumerate(parts):
        if (role := decode(part)["role"]) == "user":
            return places
        places += [place] * (role != "system")
    return []


def _with_cells(
    episodes: Iterable[StoredEpisode], data: Path | None
) -> Iterator[tuple[StoredEpisode, Cell]]:
    for of_sweep in grouped(episodes, lambda one: one.plan.sweep).values():
        pack = pack_of(of_sweep[0].sweep, data, is_named=data is not None)
        alike = grouped(of_sweep, lambda one: (one.plan.cell, one.plan.context_digest))
        for of_cell in alike.values():
            cell = cell_of(of_cell[0], pack)
            yield from ((episode, cell) for episode in of_cell)


def _about(episode: StoredEpisode, cell: Cell) -> Json:
    plan = episode.plan
    splits = cell.pack.splits(plan.domain)
    return {
        "cell": str(plan.cell),
        "task_id": plan.task_id,
        "split": next((name for name in SPLITS if plan.task_id in splits.get(name, ())), None),
        "reward": episode.reward,
        "trial": plan.trial,
        "agent_label": plan.agent_label,
        **plan.user._asdict(),
        "sweep": plan.sweep,
        "episode_id": plan.episode_id,
        "simulated": any(map(is_scripted, (plan.agent_llm, plan.user_llm, episode.judge_llm))),
    }


def _as_it_ended(episode: StoredEpisode, cell: Cell) -> Strategy:
    """The agent, once it has heard its own last message."""
    if not episode.termination_reason:
        raise LeftOut("not played to the end.")
    if episode.channel == DUPLEX:
        raise LeftOut("a duplex call is no chat, since its agent heard audio.")
    plan, sweep, messages = episode.plan, episode.sweep, episode.messages
    opening = len(episode.task.history) or int(episode.is_greeted)
    turns = [
        i for i, message in enumerate(messages) if message.role == "assistant" and i >= opening
    ]
    if not turns:
        raise LeftOut("the agent said nothing.")
    try:
        rules = Rules(carry_reasoning=sweep.conditions.get("carry_reasoning", True))
        agent = agent_strategy(plan.agent_strategy)(cell, episode.task, rules)
    except InputError as error:
        raise LeftOut(str(error)) from None
    agent.instruct(speaking_instruction(cell, "assistant", plan.channel))
    has_replies = not sweep.is_imported and agent.name not in UNPLAYED
    if not has_replies and not _has_same_texts(episode, agent):
        raise LeftOut(
            "the pack's texts are not those that the agent was told. Name it with --data."
        )
    replies = _Replies(episode) if has_replies else None
    for index, message in enumerate(messages[: turns[-1] + 1]):
        if replies and message.role == "assistant" and index >= opening:
            agent.hear(replies.turn_of(agent))
        elif visible(message, "assistant"):
            agent.hear(message.as_heard)
    return agent


def _has_same_texts(episode: StoredEpisode, agent: Strategy) -> bool:
    cell = agent.cell
    now = {
        str(cell.id): cell.digest,
        f"the prompts of agent {agent.name}": agent.prompt_digest(cell),
    }
    policy = cell.policy(agent.solo and cell.domain.supports_solo, agent.task)
    policy += speaking_instruction(cell, "assistant", episode.channel)
    return episode.context.policy == policy and all(
        episode.sweep.cells.get(name, digest) == digest for name, digest in now.items()
    )


class _Replies:
    """The agent's stored replies, by the requests that they answer."""

    def __init__(self, episode: StoredEpisode) -> None:
        who = episode.sweep.contestants[episode.plan.agent_label]
        self._model = digest_of([who["model"], who["args"]]).encode()
        kept = (call for call in episode.calls if call.role == "agent" and not call.rejected)
        self._calls: dict[bytes, list[Call]] = grouped(kept, lambda call: call.digest)

    def turn_of(self, agent: Strategy) -> Message:
        turn, answer = agent.turn(), None
        while isinstance(turn, Generator):
            try:
                question = turn.send(answer)
            except StopIteration as end:
                turn = end.value
                break
            digest = blake2b(question.request.digest + self._model, digest_size=8).digest()
            if not self._calls.get(digest):
                raise LeftOut(
                    "the agent's requests cannot be made again, since the pack or its strategy "
                    "has changed. Name the pack that was played with --data."
                )
            answer = question.read(stored_reply(self._calls[digest].pop(0)))
        return turn if isinstance(turn, Message) else Message("assistant", str(turn))

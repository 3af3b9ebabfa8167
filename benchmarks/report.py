"""Times the report's page in Chromium, on a store of the paper's size: 42,534 episodes.

    python benchmarks/report.py [--data PACK] [--keep DIR]
    python benchmarks/report.py --store FILE

The store is simulated. A scripted sweep is played once, and its episodes are copied for three
contestants, each copy grown to 30 model calls with tool results and text of its own.

Each search starts from a freshly opened tab. `reading.py` times the making of the report.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.simulated import DRIFTING
from seatau_harness.reports.published.paper import TASKS, TRIALS
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.reader import Results
from seatau_harness.store import rows
from seatau_harness.store.schema import Call, Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import digest_of

COMMAND = [sys.executable, "-m", "seatau_harness"]
CONTESTANTS = ("first", "second", "third")  # as in the paper, the last is not run in l2_tools
CALLS = 30
RESULT_BYTES = 1000
WORDS_A_TURN = 45
STRAY_TURNS = 0.05
RARE = "ช้างเผือกข้ามแม่น้ำโขง"  # said in one episode, of the last contestant
SEARCHES = {
    "a filter": "regressed=yes&mode=missing_write",
    "a common Thai phrase": "phrase=ยกเลิก",
    "two Chinese characters": "phrase=取消",
    "a Thai phrase in one episode": f"phrase={RARE}",
    "a phrase in none": "phrase=the white elephant crosses",
}
FIRST_HIT = """async (address) => {
    const start = performance.now();
    location.hash = address;
    const said = () => document.querySelector("[role=status]")?.textContent ?? "";
    while (!document.querySelector(".hit") && !said().startsWith("No"))
        await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def play(folder: Path, data: str) -> Path:
    played = folder / "played.db"
    flags = ["--store", played, "--data", data, "--num-trials", "2", "--no-report"]
    flags += ["--agent-llm", DRIFTING]
    subprocess.run([*COMMAND, "sweep", "demo", *flags], check=True, capture_output=True)
    return played


def build(played: Path, path: Path) -> None:
    dice = random.Random(0)
    with Store(played) as source, Store(path, create=True) as store:
        (sweep,) = source.sweeps()
        who = next(iter(sweep.contestants.values()))
        sweep = replace(sweep, contestants=dict.fromkeys(CONTESTANTS, who))
        documents = source.query("SELECT digest, body FROM documents")
        store.write([rows.sweep_row(sweep)])
        store.write(rows.Row("documents", ("digest", "body"), row) for row in documents)
        cells = defaultdict(lambda: defaultdict(list))
        for episode in Results(source).episodes(sweep.name):
            cells[episode.plan.cell][episode.plan.task_id].append(episode)
        for (scenario, domain, *_), tasks in cells.items():
            ids = sorted(tasks)
            said = [m for task in ids for m in tasks[task][0].messages]
            for label in CONTESTANTS[: 2 if scenario == "l2_tools" else 3]:
                for number in range(TASKS[domain]):
                    task = ids[number % len(ids)]
                    name = task if number < len(ids) else f"{task}-{number}"
                    for trial in range(TRIALS):
                        original = dice.choice(tasks[task])
                        store.write(copy(original, (label, name, trial), said, dice))


def copy(
    original: StoredEpisode,
    key: tuple[str, str, int],
    said: list[Message],
    dice: random.Random,
) -> Iterator[rows.Row]:
    old, (label, task, trial) = original.plan, key
    name = digest_of([*old.cell, *key])
    fields = {field: getattr(old, field) for field in rows.PLAN_COLUMNS}
    fields |= {"episode_id": name, "identity": name, "agent_label": label}
    yield rows.episode_row(Planned(**fields | {"task_id": task, "trial": trial}))
    *messages, last = original.messages
    labels = [one for one in original.score.labels if one[0] < len(messages)]
    expected = original.context.agent_labels[0]
    while sum(message.role != "tool" for message in messages) < CALLS:
        for message in exchange(said, dice):
            if message.role != "tool" and message.content:
                language = "en" if dice.random() < STRAY_TURNS else expected
                labels.append((len(messages), language, dice.random()))
            messages.append(message)
    if (str(old.cell), label, trial) == ("l2_domain/retail/th", CONTESTANTS[-1], 0) and task == "0":
        messages.append(Message("user", RARE))
    ending, warnings = original.termination_reason, original.warnings
    yield rows.transcript_row(name, [*messages, last], ending, warnings=warnings)
    reply = original.calls[0].body
    yield rows.score_row(name, replace(original.score, labels=labels))
    for review in original.reviews:
        yield rows.review_row(review._replace(episode_id=name))
    for number in range(CALLS):
        usage = {"prompt_tokens": 3000 + 200 * number, "completion_tokens": 80, "cost": 0.0}
        role = "agent" if number % 3 else "user"
        yield rows.call_row(
            Call(
                sweep=old.sweep,
                owner=name,
                role=role,
                model=old.agent_llm,
                number=number,
                body=reply,
                **usage,
            )
        )


def exchange(said: list[Message], dice: random.Random) -> list[Message]:
    """A tool call with its result and a turn of each side, which no other episode has."""

    def text(role: str, size: int) -> str:
        parts: list[str] = []
        while sum(map(len, parts)) < size:
            if (message := dice.choice(said)).role == role and message.content:
                parts += [message.content[:size], f"{dice.getrandbits(64):x}"]
        return " ".join(parts)

    call = ToolCall(f"call_{dice.getrandbits(64):x}", "look_up", {"id": f"#{dice.getrandbits(32)}"})
    return [
        Message("assistant", None, (call,)),
        Message("tool", text("tool", RESULT_BYTES), call_id=call.id),
        Message("assistant", text("assistant", 6 * WORDS_A_TURN)),
        Message("user", text("user", 3 * WORDS_A_TURN)),
    ]


def browse(index: Path) -> None:
    """Until the first episode is listed, or the page says that there is none."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, address in SEARCHES.items():
            page = browser.new_page()
            page.goto(index.resolve().as_uri())
            seconds = page.evaluate(FIRST_HIT, f"view=find&{address}") / 1000
            page.get_by_role("status").filter(has_not_text="Searching").wait_for(timeout=120_000)
            print(f"{name}: {seconds:.2f} s. {page.get_by_role('status').inner_text()}")
            page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", type=Path, help="measure this store, and build none")
    parser.add_argument("--data", default="starter", help="the pack to play")
    parser.add_argument("--keep", type=Path, help="leave the store and the report in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if not (path := options.store):
            path = folder / "paper-size.db"
            path.unlink(missing_ok=True)
            build(play(Path(scratch), options.data), path)
        command = [*COMMAND, "report", "--store", path, "--out", folder / "report"]
        subprocess.run(command, check=True, capture_output=True)
        browse(folder / "report/index.html")


if __name__ == "__main__":
    main()

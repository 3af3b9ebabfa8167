"""The same command resumes, nothing is paid for twice, and no reply goes to the wrong episode."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from seatau_harness import data
from seatau_harness.store import claims
from seatau_harness.store.store import Store
from support.forked import Command
from support.server import CALLS_AN_EPISODE, Provider, completion, default_reply, error
from support.sweeps import calls, episodes, finish, results, start, statuses


def numbered(call):
    """No two replies of the agent are alike."""
    return completion(f"Reply number {call.number}.") if call.role == "agent" else None


def sql(statement, *values):
    with closing(sqlite3.connect("s.db")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_a_finished_sweep_makes_no_call(on_both, provider):
    assert on_both("--preflight")[0] == 0
    made = len(provider.calls)
    status, output = on_both("--preflight")
    assert (status, len(provider.calls)) == (0, made)
    assert "1 of 1 scored" in output


def test_a_sweep_grows_and_only_the_new_episodes_run(sweep, provider):
    for flags, total in [
        (("--num-tasks", 2), 2),
        (("--num-tasks", 4, "--num-trials", 3), 12),
        (("--scenarios", "l2_interaction", "--languages", "th"), 13),
        (("--agent-llm", "openai/agent-2"), 14),
    ]:
        assert sweep(*flags)[0] == 0
        assert statuses() == ["scored"] * total
        assert len(provider.calls_to("agent")) == 3 * total
    with Store("s.db") as store:
        assert store.spending("default")["agent"].calls == 3 * 14


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        (("--user-llm-args", '{"top_p": 0.5}'), "of openai/user top_p: was null, now 0.5"),
        (("--agent-llm-args", '{"temperature": 1}'), "args temperature: was 0.0, now 1"),
        (("--max-steps", 50), "max_steps: was 200, now 50"),
        (("--seed", 1), "seed: was 300, now 1"),
        (("--protocol", "repaired"), "protocol: was"),
        (("--judge-llm", "openai/other"), "judge model: was"),
    ],
)
def test_a_changed_setting_is_refused_with_the_difference(sweep, provider, flags, shown):
    assert sweep("--task-ids", 1)[0] == 0
    before = results()
    status, output = sweep("--task-ids", 1, *flags)
    assert (status, results()) == (2, before)
    assert shown in output


def test_changed_task_text_or_policy_is_refused(sweep):
    shutil.copytree(Path(data.__file__).parent / "starter", "pack")
    assert sweep("--data", "pack")[0] == 0
    folder = Path("pack/tau2/domains/retail")
    tasks = json.loads((folder / "tasks.json").read_bytes())
    tasks[0]["user_scenario"]["persona"] = "Someone else."
    (folder / "tasks.json").write_text(json.dumps(tasks))
    (folder / "policy.md").write_text("Say no.")
    status, output = sweep("--data", "pack")
    assert status == 2
    assert "retail task 0: its text differs" in output and "english/retail/en: its texts" in output


def test_limits_keys_and_endpoints_may_change_halfway(sweep, provider, monkeypatch):
    provider.behaviour = lambda call: error(401) if call.number > 4 else None
    assert sweep()[0] == 3
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    with Provider() as moved:
        assert sweep("--api-base", moved.url, "--rpm", 6000, "--max-concurrency", 2)[0] == 0
    assert len(moved.calls) == CALLS_AN_EPISODE - 4


def test_a_contestant_that_never_answered_leaves_no_trace(sweep, provider, cli):
    provider.behaviour = lambda call: error(404) if call.model == "agent-typo" else None
    assert sweep("--agent-llm", "openai/agent-typo", "--max-concurrency", 1)[0] == 3
    assert sweep()[0] == 0
    assert [episode.plan.agent_label for episode in episodes()] == ["openai/agent"]


def test_trials_stay_apart_and_another_sweep_reuses_them(on_both, provider):
    provider.behaviour = lambda call: numbered(call) or default_reply(call, usage={"cost": 0.01})
    flags = ("--num-trials", 3, "--task-ids", 1, "--preflight", "--revision", 1)
    assert on_both(*flags)[0] == 0
    assert len({str(result[-1]) for result in results().values()}) == 3
    made = len(provider.calls)

    status, output = on_both(*flags, "--name", "second")
    assert (status, len(provider.calls)) == (0, made)
    assert results(name="second") == results()
    assert "reused 18 replies" in output
    with Store("s.db") as store:
        assert store.spending("second") == {}

    assert on_both(*flags, "--name", "warm", "--agent-llm-args", '{"temperature": 1}')[0] == 0
    assert on_both(*flags, "--name", "fresh", "--no-cache")[0] == 0
    with Provider() as elsewhere:
        assert on_both(*flags, "--name", "moved", "--api-base", elsewhere.url)[0] == 0
    assert not any(call.reused for name in ("warm", "fresh", "moved") for call in calls(name=name))


@pytest.mark.parametrize("field", ["label", "revision"])
@pytest.mark.usefixtures("hosted")
def test_checkpoints_under_one_name_share_no_reply(cli, provider, field):
    provider.behaviour = numbered
    flags = [flag for flag in provider.flags() if flag not in ("--agent-llm", "openai/agent")]
    for step in ("step-100", "step-200"):
        Path(f"{step}.toml").write_text(f'[[agents]]\nmodel = "openai/agent"\n{field} = "{step}"')
        assert cli("sweep", f"{step}.toml", *flags, "--num-tasks", 1)[0] == 0
    assert not any(call.reused for call in calls(name="step-200"))
    assert len(provider.calls_to("agent")) == 4


def test_two_sweeps_share_a_store_but_one_sweep_runs_once(sweep, provider, cli):
    with Provider(latency=60) as slow, Command("sweep", *slow.flags(), "--name", "slow") as other:
        other.wait_until(lambda: slow.calls and sql("SELECT 1 FROM snapshots"))
        assert sweep()[0] == 0
        status, output = sweep("--name", "slow")
        assert status == 2 and f"process {other.pid}" in output
        status, output = cli("status", "--store", "s.db")
        assert status == 0 and "0 of 8 scored" in output and "running" in output
    assert sweep("--name", "slow")[0] == 0


def test_a_dead_nodes_claim_on_a_network_store_is_taken_over(sweep, provider, monkeypatch):
    monkeypatch.setenv("SEATAU_NETWORK_STORE", "1")
    monkeypatch.setattr(claims, "WATCH_SECONDS", 0.3)
    provider.behaviour = lambda call: error(401) if call.number > 2 else None
    assert sweep()[0] == 3
    sql("INSERT INTO claims VALUES ('default', 'node-17', 4242, 0, ?, 0)", time.time())
    with Provider() as requeued:
        assert sweep("--api-base", requeued.url)[0] == 0
    assert len(requeued.calls) == CALLS_AN_EPISODE - 2
    assert sql("PRAGMA journal_mode") != [("wal",)]


def test_a_living_nodes_claim_is_respected(sweep, monkeypatch):
    assert sweep()[0] == 0
    sql("INSERT INTO claims VALUES ('default', 'node-17', 4242, 0, ?, 0)", time.time())
    monkeypatch.setattr(
        claims.time, "sleep", lambda _: sql("UPDATE claims SET heartbeat = heartbeat + 1")
    )
    status, output = sweep()
    assert status == 2 and "process 4242 on node-17" in output


def test_a_full_disk_stops_the_sweep_and_loses_nothing(sweep, provider):
    resource = pytest.importorskip("resource")
    assert sweep()[0] == 0
    before, room = results(), Path("s.db").stat().st_size + 150_000
    flags = (*provider.flags(), "--num-trials", 20, "--max-concurrency", 2)
    full = start(
        "sweep", *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    status, output = finish(full)
    assert status == 3 and "disk full" in output and "Traceback" not in output
    assert sql("PRAGMA integrity_check") == [("ok",)]
    assert before.items() <= results().items()
    assert len(provider.calls) < 160 * CALLS_AN_EPISODE


@pytest.mark.parametrize("damage", ["junk", "cut", "newer", "foreign"])
def test_an_unusable_store_is_refused_and_left_alone(sweep, damage):
    assert sweep()[0] == 0
    whole = Path("s.db").read_bytes()
    if damage == "newer":
        sql("PRAGMA user_version = 99")
    elif damage == "foreign":
        sql("PRAGMA application_id = 7")
    else:
        Path("s.db").write_bytes(b"not a database" * 99 if damage == "junk" else whole[:9000])
    before = Path("s.db").read_bytes()
    status, output = sweep("--num-tasks", 2)
    assert status == 2
    assert {"newer": "newer seatau-harness", "foreign": "another program"}.get(
        damage, "damaged"
    ) in output
    assert Path("s.db").read_bytes() == before


def test_only_as_many_episodes_are_alive_as_concurrency_allows(sweep, provider):
    provider.behaviour = lambda call: error(401) if call.number > 400 else None
    flags = ("--num-tasks", 8, "--num-trials", 625, "--max-concurrency", 50)
    assert sweep(*flags, "--scenarios", "l2_interaction", "--languages", "th,vi,id")[0] == 3
    assert len(statuses()) == 20_000
    started = {call.owner for call in calls()}
    assert len(started) - statuses().count("scored") <= 50
    assert provider.peak_in_flight <= 50


def test_storage_grows_in_step_with_the_turns(sweep, provider):
    provider.behaviour = lambda call: completion(f"Line {call.number} of an endless talk.")
    sizes = []
    for turns in (100, 200):
        assert sweep("--name", turns, "--max-steps", turns, "--no-cache")[0] == 0
        sizes += sql(
            """SELECT (SELECT sum(length(body)) FROM calls WHERE sweep = ?1) + length(body)
            FROM transcripts JOIN episodes USING (episode_id) WHERE sweep = ?1""",
            str(turns),
        )[0]
    assert 1.8 < sizes[1] / sizes[0] < 2.2

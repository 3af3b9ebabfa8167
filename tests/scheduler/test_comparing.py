"""A bad host, moment or run over real HTTP, and what an identity covers."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seatau_harness.scheduler.retests import Retester
from seatau_harness.store.rows import pack, unpack
from support.agents import flags
from support.disturbed import Scene, staged
from support.endpoints import counting
from support.server import Provider, completion
from support.sweeps import calls, episodes

pytestmark = pytest.mark.usefixtures("short_holds")


def bad_host(**changes):
    return Scene(**{"spread": "replicas", "trouble": "host", "concurrency": 8} | changes)


def hosts_in_the_scores(role="agent"):
    return {host for one in episodes() for host in getattr(one, f"{role}_hosts")}


@pytest.mark.parametrize(
    ("role", "more"),
    [("agent", ()), ("user", ("--transport", "litellm")), ("agent", ("--workers", 2))],
)
def test_a_bad_replica_is_named_and_all_its_episodes_are_played_again(cli, monkeypatch, role, more):
    with staged(scene := bad_host(spread_role=role, symptom="idle"), monkeypatch) as stage:
        status, output = cli("sweep", *stage.flags, "--no-preflight", *more)
        good, bad = (server.url.split("/")[2] for server in stage.servers)
        assert status == 0 and f"The host {bad}, which serves hosted_vllm/{role}" in output
        assert not scene.wrong_rewards() and hosts_in_the_scores(role) == {good}
        redone = sum(one.redone for one in episodes())
        assert f"The sweep itself redid {redone} episodes" in output
        heard = len(stage.servers[1].calls)
        assert cli("sweep", *stage.flags, "--num-trials", 26)[0] == 0
        assert len(stage.servers[1].calls) == heard


@pytest.mark.parametrize("symptom", ["empty", "stock"])
def test_the_preflight_leaves_out_a_replica_that_never_does_as_asked(cli, monkeypatch, symptom):
    with staged(scene := bad_host(symptom=symptom, trials=3), monkeypatch) as stage:
        status, output = cli("sweep", *stage.flags)
    assert status == 0 and f"The replica {stage.servers[1].url.split('/')[2]} of" in output
    assert not scene.wrong_rewards() and not any(one.redone for one in episodes())


def test_replicas_that_all_drop_the_tools_stop_the_sweep(sweep):
    with Provider(lambda call: completion("Hm.", usage=counting(call, sees_tools=False))) as server:
        urls = f"{server.url},{server.url}/second"
        status, output = sweep("--preflight", "--agent-api-base", urls)
    assert status == 2 and "Its tools never reach it" in output


@pytest.mark.parametrize(
    ("spread", "obeys"), [("router", True), ("router", False), ("scattering router", True)]
)
def test_a_routers_bad_host_is_passed_over(cli, monkeypatch, spread, obeys):
    with staged(scene := bad_host(spread=spread, obeys=obeys, trials=40), monkeypatch) as stage:
        status, output = cli("sweep", *stage.flags, "--no-preflight")
    assert status == 0 and "The host D" in output
    assert not scene.wrong_rewards() and "D" not in hosts_in_the_scores()


def test_a_bad_replica_is_found_long_before_the_end(cli, monkeypatch):
    monkeypatch.setattr("seatau_harness.scheduler.execution.REFRESH_SECONDS", 0.02)
    with staged(scene := bad_host(trials=160), monkeypatch) as stage:
        assert cli("sweep", *stage.flags, "--no-preflight")[0] == 0
    assert not scene.wrong_rewards() and sum(one.redone for one in episodes()) < 50


def test_a_sweep_that_was_killed_before_its_last_check_is_checked_on_resume(cli, monkeypatch):
    with staged(scene := bad_host(), monkeypatch) as stage:
        words = "sweep", *stage.flags, "--no-preflight", "--revision", "1"
        with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
            killed.setattr("seatau_harness.scheduler.comparing.set_aside", lambda *a, **k: 1 / 0)
            cli(*words)
        assert scene.wrong_rewards()
        assert cli(*words)[0] == 0 and not scene.wrong_rewards()
        scene.trouble = None
        stage.servers[1].behaviour = stage.answer
        assert cli(*words, "--name", "later")[0] == 0
    assert {one.reward for one in episodes(name="later")} == {1}
    assert any(call.reused for call in calls(name="later"))


def test_with_no_other_host_left_the_sweep_stops_until_the_server_is_mended(cli, monkeypatch):
    with staged(scene := bad_host(spread=None, trouble=None), monkeypatch) as stage:
        words = "sweep", *stage.flags, "--no-preflight"
        with Provider(lambda call: completion("No.")) as bad:
            both = "--agent-api-base", f"{stage.servers[0].url},{bad.url}"
            with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
                killed.setattr("seatau_harness.scheduler.comparing.find_outlier", lambda *a: 1 / 0)
                cli(*words, *both, "--max-concurrency", 24)
            status, output = cli(*words, "--agent-api-base", bad.url)
            assert status == 2 and "no other host can play them" in output
            bad.behaviour = stage.answer
            assert cli(*words, "--agent-api-base", bad.url)[0] == 0
    assert not scene.wrong_rewards()


@pytest.mark.parametrize("kind", ["model", "function"])
def test_a_moment_of_stock_replies_is_played_again(cli, monkeypatch, kind):
    scene = Scene(kind=kind, trouble="moment", symptom="idle", moment=range(15, 45), concurrency=2)
    with staged(scene, monkeypatch) as stage:
        status, output = cli("sweep", *stage.flags)
    assert status == 0 and "The moment around" in output and not scene.wrong_rewards()


def test_a_replica_that_too_few_episodes_met_is_settled_by_retests(cli, monkeypatch):
    with staged(scene := bad_host(trials=8), monkeypatch) as stage:
        status, output = cli("sweep", *stage.flags, "--no-preflight")
    assert status == 0 and "is in doubt" in output and not scene.wrong_rewards()


def short_moment():
    return Scene(trouble="moment", moment=range(20, 28), concurrency=1)


@pytest.mark.parametrize("more", [(), ("--workers", 2)])
def test_a_moment_too_short_to_stand_out_is_settled_by_retests(cli, monkeypatch, more):
    with staged(scene := short_moment(), monkeypatch) as stage:
        status, output = cli("sweep", *stage.flags, *more)
    assert status == 0 and "is in doubt" in output and not scene.wrong_rewards()


def test_a_sweep_that_is_stopped_during_its_retests_is_not_complete(cli, monkeypatch):
    confirms = Retester.confirms

    async def stopped(retester, suspect):
        retester._session.switch.stop("The time is up.")
        return await confirms(retester, suspect)

    with staged(scene := short_moment(), monkeypatch) as stage:
        with monkeypatch.context() as late:
            late.setattr(Retester, "confirms", stopped)
            assert cli("sweep", *stage.flags)[0] == 3 and scene.wrong_rewards()
        assert cli("sweep", *stage.flags)[0] == 0 and not scene.wrong_rewards()


@pytest.mark.parametrize(
    ("failing", "steps", "said"),
    [(range(8, 12), [24], "is in doubt"), (range(8, 20), [24], "that is chance"),
     (range(12, 24), [12, 24], "that is chance")],
)  # fmt: skip
def test_own_failures_that_lie_together_by_chance_stand(cli, monkeypatch, failing, steps, said):
    with staged(scene := Scene(concurrency=2), monkeypatch) as stage:
        cli("sweep", *stage.flags, "--name", "seeds")
        seeds = {one.seed for one in episodes(name="seeds") if one.trial in failing}
        scene.fate = lambda task, seed: "refusals" if seed in seeds else None
        for trials in steps:
            status, output = cli("sweep", *stage.flags, "--num-trials", trials)
        assert status == 0 and said in output and "blend" not in output
        assert {one.trial for one in episodes(name="default") if not one.reward} == set(failing)
        calls = stage.calls
        assert cli("sweep", *stage.flags)[0] == 0 and stage.calls == calls


@pytest.mark.parametrize("concurrency", [2, 12])
def test_a_server_that_goes_bad_for_good_stops_the_sweep(cli, monkeypatch, concurrency):
    scene = Scene(trouble="moment", moment=range(26, 10**6), concurrency=concurrency)
    with staged(scene, monkeypatch) as stage:
        status, output = cli("sweep", *stage.flags)
    assert status == 2 and "changed while it was playing" in output


def test_new_weights_are_called_by_another_sweep_and_stop_one_that_grows(cli, monkeypatch):
    with staged(scene := Scene(trials=10), monkeypatch) as stage:
        assert cli("sweep", *stage.flags)[0] == 0
        scene.refusals = 1
        assert cli("sweep", *stage.flags, "--name", "tuesday")[0] == 0
        assert {one.reward for one in episodes(name="tuesday")} == {0}
        for _ in range(2):
            status, output = cli("sweep", *stage.flags, "--num-trials", 20)
            assert status == 2 and "--revision" in output and "10 of 10 episodes" in output
        assert "is a blend" in cli("show", "--store", "s.db", "--name", "default")[1]
        assert cli("redo", "--store", "s.db", "--name", "default", "--yes")[0] == 0
        status, output = cli("sweep", *stage.flags, "--num-trials", 20)
        assert status == 0 and "blend" not in output and not scene.wrong_rewards()


def test_edited_code_is_refused_unless_an_earlier_release_stored_the_sweep(cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    source, words = Path("edited_agent.py"), ["sweep", *flags(agent="edited_agent:agent")]
    source.write_text("async def agent(session):\n    await session.say('One.')\n")
    assert cli(*words)[0] == 0
    source.write_text("async def agent(session):\n    await session.say('Two.')\n")
    status, output = cli(*words)
    assert status == 2 and "its code differs" in output and "--revision" in output
    assert cli(*words, "--revision", "2")[0] == 0
    with closing(sqlite3.connect("s.db")) as store, store:
        (body,) = store.execute("SELECT body FROM sweeps").fetchone()
        older = {key: value for key, value in unpack(body).items() if key != "code"}
        store.execute("UPDATE sweeps SET body = ?", [pack(older)])
    assert cli(*words)[0] == 0

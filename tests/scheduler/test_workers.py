"""Worker processes and Ray actors give the results of one process, under the same limits."""

import threading
from pathlib import Path

import psutil
import pytest

from seatau_harness.scheduler.workers import pool
from support.inspecting import SCRIPTED
from support.server import USAGE, Provider, default_reply
from support.sweeps import calls, episodes, results, statuses

pytestmark = pytest.mark.xdist_group("one Ray cluster")
SIZE = ("--num-trials", 3, "--scenarios", "l2_domain", "--languages", "th", "--max-concurrency", 8)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A Ray cluster that talks to nothing but 127.0.0.1."""
    home = tmp_path_factory.mktemp("home")
    # Without this file Ray asks the cloud providers' metadata servers where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
        from ray.cluster_utils import Cluster

        head = {"num_cpus": 2, "include_dashboard": False, "object_store_memory": 200_000_000}
        local = Cluster(
            initialize_head=True,
            head_node_args=head | {"no_monitor": True, "node_ip_address": "127.0.0.1"},
        )
        yield local.address
        local.shutdown()


@pytest.fixture(params=["processes", "ray"])
def workers(request):
    ray = ("--ray", request.getfixturevalue("cluster")) if request.param == "ray" else ()
    return ("--workers", 2, *ray)


def caller_of(call):
    """The process at the other end of a request: one that this test started."""
    port = call.request.transport.get_extra_info("peername")[1]
    for child in psutil.Process().children(recursive=True):
        if child.is_running() and any(c.laddr.port == port for c in child.net_connections("tcp")):
            return child
    raise AssertionError("The request came from no child process")


def test_results_equal_one_processs_even_when_a_worker_dies(cli, workers):
    with Provider() as calm:
        assert cli("sweep", *calm.flags(), *SIZE, "--store", "calm.db")[0] == 0
    killed = threading.Event()

    def kill_one(call):
        if call.number == 100:
            caller_of(call).kill()
            killed.set()

    with Provider(kill_one, latency=0.01) as provider:
        status, output = cli("sweep", *provider.flags(), *SIZE, *workers, "--max-time", 150)
    assert status == 0 and killed.is_set() and "A worker was lost" in output
    assert results() == results("calm.db")
    assert len(calls()) == len(calm.calls)
    assert len(provider.calls) - len(calm.calls) <= 2 * 8


def test_rate_and_budget_hold_across_workers(cli, workers):
    callers = set()

    def charge(call):
        if len(callers) < 2:
            callers.add(caller_of(call).pid)
        return default_reply(call, usage=USAGE | {"cost": 0.01})

    with Provider(charge) as provider:
        status, _ = cli(
            "sweep",
            *provider.flags(),
            *SIZE,
            *workers,
            "--max-time",
            150,
            "--budget",
            0.4,
            "--rpm",
            1200,
        )
    assert (status, len(callers)) == (3, 2)
    assert 35 <= len(provider.calls) <= 40
    assert provider.calls[-1].time - provider.calls[0].time > 0.04 * len(provider.calls)


POISONED = """
import os
from seatau_harness import Agent

class Poisoned(Agent):
    def turn(self):
        if (self.task.id, self.cell.id.language) == ("3", "vi"):
            os._exit(1)
        return (yield from self.draft())
"""


def test_an_episode_that_kills_its_worker_fails_alone(cli, monkeypatch):
    Path("poison.py").write_text(POISONED)
    monkeypatch.syspath_prepend(Path.cwd())
    status, output = cli(
        *("sweep", "--data", "starter", "--scenarios", "l2_interaction", "--domains", "retail"),
        *("--agent-llm", "scripted/gold", "--agent", "poison:Poisoned", *SCRIPTED),
        *("--store", "s.db", "--no-report", "--workers", 2, "--max-concurrency", 4),
    )
    (failed,) = [one for one in episodes() if one.status != "scored"]
    assert (status, len(episodes())) == (3, 40)
    assert (failed.status, failed.task_id, failed.language) == ("failed", "3", "vi")
    assert f"{failed.episode_id} (l2_interaction/retail/vi, task 3" in output


def test_a_frozen_worker_is_replaced(sweep, provider, monkeypatch):
    frozen = []

    def freeze_one(call):
        if call.number == 3:
            frozen.append(caller_of(call))
            frozen[0].suspend()
            monkeypatch.setattr(pool, "FROZEN_SECONDS", 3)

    provider.behaviour = freeze_one
    status, output = sweep("--num-trials", 4, "--workers", 2)
    assert status == 0 and "it was frozen" in output and statuses() == ["scored"] * 4
    assert not frozen[0].is_running()


def test_workers_are_refused_on_windows(sweep, provider, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    status, output = sweep("--workers", 2)
    assert (status, provider.calls) == (2, []) and "use WSL" in output


def test_a_cluster_that_is_not_there_is_refused_quickly(sweep):
    with Provider() as gone:
        address = gone.url.split("/")[2]
    status, output = sweep("--ray", address)
    assert status == 2 and f"Cannot join the Ray cluster at {address}" in output


def test_workers_keep_episodes_on_replicas_and_move_them_when_one_dies(sweep, workers):
    def die(call):
        if call.number > 1:
            call.request.transport.abort()

    with Provider(die) as dying, Provider(latency=0.01) as one, Provider(latency=0.01) as other:
        urls = f"{dying.url},{one.url},{other.url}"
        flags = ("--agent-api-base", urls, "--num-trials", 24, "--max-retries", 0)
        status, output = sweep(*flags, *workers)
    assert status == 0 and output.count("is set aside") == 1
    seeds = [{call.body["seed"] for call in replica.calls} for replica in (one, other)]
    assert all(seeds) and len(seeds[0] | seeds[1]) == 24
    assert len(seeds[0] & seeds[1]) <= 4  # those that it failed before it was set aside

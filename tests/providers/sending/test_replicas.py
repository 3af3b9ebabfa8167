"""Several servers of one model. An episode is known at a server by its trial's seed."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.providers.routing.addresses import endpoint_digest, urls_in
from support.server import Provider, error
from support.sweeps import calls, results, statuses


@pytest.fixture
def replicas():
    with ExitStack() as stack:
        yield [stack.enter_context(Provider(latency=0.01)) for _ in range(3)]


@pytest.fixture
def on_replicas(sweep, replicas):
    urls = ",".join(replica.url for replica in replicas)
    return lambda *flags: sweep("--agent-api-base", urls, *flags)


def homes(replicas):
    found = defaultdict(set)
    for number, replica in enumerate(replicas):
        for call in replica.calls:
            found[call.body["seed"]].add(number)
    return list(found.values())


def drop(call):
    call.request.transport.abort()


@pytest.mark.parametrize("flags", [(), ("--transport", "litellm")])
def test_an_episode_stays_on_one_replica_and_all_are_used(on_replicas, replicas, flags):
    assert on_replicas("--num-trials", 6, *flags)[0] == 0
    assert [len(home) for home in homes(replicas)] == [1] * 6
    assert all(replica.calls for replica in replicas)
    hosts = {call.host for call in calls() if call.role == "agent"}
    assert hosts == {replica.url.split("/")[2] for replica in replicas}


def test_new_episodes_go_to_the_least_busy(on_replicas, replicas):
    async def until_the_others_are_done(call):
        while sum(len(replica.calls) for replica in replicas[1:]) < 3 * 20:
            await asyncio.sleep(0.01)

    replicas[0].behaviour = until_the_others_are_done
    assert on_replicas("--num-trials", 21, "--max-concurrency", 3)[0] == 0
    assert len(replicas[0].calls) == 3


def test_a_replica_that_dies_fails_nothing(sweep, on_replicas, replicas):
    replicas[0].behaviour = lambda call: drop(call) if call.number > 1 else None
    status, output = on_replicas("--num-trials", 18, "--max-retries", 0)
    assert status == 0 and output.count("is set aside") == 1
    assert sweep("--num-trials", 18, "--name", "whole")[0] == 0
    assert results() == results(name="whole")


def test_a_replica_that_returns_is_used_again(on_replicas, replicas, provider):
    async def slow_until_it_is_back(call):  # or the sweep might end first
        if len(replicas[0].calls) == 3:
            await asyncio.sleep(0.1)

    replicas[0].behaviour = lambda call: error(500) if call.number <= 3 else None
    provider.behaviour = slow_until_it_is_back
    status, output = on_replicas("--num-trials", 30, "--max-concurrency", 3)
    assert status == 0 and "answers again" in output
    assert {0} in homes(replicas)


def test_a_replica_that_hangs_is_set_aside(on_replicas, replicas):
    replicas[0].latency = 60
    status, output = on_replicas("--num-trials", 6, "--request-timeout", 1)
    assert status == 0 and "No response in time" in output


def test_one_failure_does_not_move_an_episode(on_replicas, replicas):
    def once(call):
        return error(500) if sum(len(replica.calls) for replica in replicas) == 2 else None

    for replica in replicas:
        replica.behaviour = once
    assert on_replicas()[0] == 0
    assert sorted(len(replica.calls) for replica in replicas) == [0, 1, 3]


def test_with_every_replica_down_the_sweep_stops_and_names_one(on_replicas, replicas):
    for replica in replicas:
        replica.behaviour = drop
    status, output = on_replicas("--preflight", "--max-retries", 1)
    assert status == 3 and "Replica 127.0.0.1" in output
    assert statuses() == ["pending"]


@pytest.mark.usefixtures("hosted")
def test_another_sweep_reuses_replies_whichever_replica_gave_them(on_replicas, replicas):
    assert on_replicas("--num-trials", 6)[0] == 0
    backwards = ", ".join(f"{replica.url}/" for replica in reversed(replicas))
    status, output = on_replicas("--num-trials", 6, "--name", "b", "--agent-api-base", backwards)
    assert status == 0 and "made 0 calls, and reused 36" in output


def test_a_settings_file_lists_replicas(cli, provider, replicas, tmp_path):
    urls = [replica.url for replica in replicas]
    (tmp_path / "s.toml").write_text(
        f"api_base = {[provider.url]}\nuser_api_base = {urls[:2]}\n"
        f"[[agents]]\nmodel = 'openai/agent'\napi_base = {urls[1:]}\n"
    )
    left_out = ("--api-base", provider.url, "--agent-llm", "openai/agent")
    flags = [flag for flag in provider.flags() if flag not in left_out]
    assert cli("sweep", "s.toml", *flags, "--num-tasks", 1, "--num-trials", 8)[0] == 0
    roles = [{call.role for call in replica.calls} for replica in replicas]
    assert roles == [{"user"}, {"user", "agent"}, {"agent"}]


@pytest.mark.parametrize("second", ["localhost:8001/v1", "8001", "http://"])
def test_a_replica_that_is_no_url_is_refused(sweep, provider, second):
    status, output = sweep("--agent-api-base", f"{provider.url},{second}")
    assert (status, provider.calls) == (2, []) and "URL" in output


def test_no_replicas_password_is_shown(sweep, provider, replicas):
    replicas[0].behaviour = lambda call: error(401, "Not with second-s3cret.")
    urls = f"{provider.url},{replicas[0].url.replace('//', '//me:second-s3cret@')}"
    status, output = sweep("--agent-api-base", urls, "--num-trials", 4)
    assert status == 3 and "Not with" in output and "s3cret" not in output


URLS = ["http://a:1/v1", "https://me:p,w@b/v1", "http://c/v1?keys=1,2", "HTTP://[::1]:8000"]


@given(st.permutations(URLS), st.sampled_from([",", ", ", " ", ",\n"]), st.sampled_from(["", ","]))
def test_a_list_reads_the_same_however_it_is_typed(urls, between, after):
    assert urls_in(between.join([*urls, urls[0]]) + after) == urls
    assert endpoint_digest(urls) == endpoint_digest(URLS) != endpoint_digest(URLS[1:])

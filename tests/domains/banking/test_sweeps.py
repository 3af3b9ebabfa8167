"""Banking through the command line and the gym, with its services on 127.0.0.1."""

import asyncio
import json

import pyarrow.parquet as pq
import pytest

from seatau_harness.common.asking import NoAnswer
from seatau_harness.domains.banking.retrieval import grep
from seatau_harness.gym import Arena
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.banking import DOCUMENTS, DOMAIN, FREEZE, RECORDED, service_reply
from support.recordings import digest, load_recordings, strictly
from support.server import Provider, completion, error
from support.sweeps import calls, episodes, results, statuses

SEARCH = ("KB_search", {"query": "What is the wire fee?"})
RERANKED = "openai_embeddings_reranker"


def playing(*turns):
    """The agent makes one call a turn, and then says so. The user leaves at that."""

    def behave(call):
        if call.role == "user":
            return completion("###STOP###" if call.turn else call.messages[0]["content"][-40:])
        if call.role == "agent":
            return (
                completion(None, [turns[call.turn]]) if turns[call.turn :] else completion("Done")
            )
        return service_reply(call)

    return behave


def sweep(cli, provider, folder, variant, *more):
    return cli("sweep", *provider.flags(["--data", folder, "--retrieval-config", variant]), *more)


def embedded(provider):
    return [call.body["input"] for call in provider.calls if "input" in call.body]


def tool_replies(name="default"):
    transcripts = (messages for *_, messages in results(name=name).values())
    return [m.content for messages in transcripts for m in messages if m.role == "tool"]


@pytest.mark.usefixtures("hosted")
def test_services_are_paid_for_once_and_counted(cli, small_folder):
    with Provider(playing(SEARCH, SEARCH)) as provider:
        assert sweep(cli, provider, small_folder, RERANKED)[0] == 0
        documents, *queries = embedded(provider)
        assert documents == [content for _, content in DOCUMENTS.values()]
        assert queries == [[SEARCH[1]["query"]]] * 2  # once in each episode
        costs = [call.cost for call in calls() if call.role in ("embedding", "reranker")]
        assert len(costs) == 3 + 2 * 3 and all(cost > 0 for cost in costs)

        paid = len(provider.calls)
        assert sweep(cli, provider, small_folder, RERANKED, "--name", "again")[0] == 0
        assert len(provider.calls) == paid
        assert tool_replies("again") == tool_replies()
        assert sweep(cli, provider, small_folder, RERANKED, "--num-trials", 2)[0] == 0
        assert embedded(provider).count(documents) == 1


def test_workers_are_given_the_documents_vectors(cli, small_folder):
    with Provider(playing(SEARCH)) as provider:
        status, output = sweep(cli, provider, small_folder, "qwen_embeddings", "--workers", 2)
    assert status == 0, output
    assert [len(texts) for texts in embedded(provider)] == [3, 1, 1]
    assert all(reply.startswith("1. Fees\n") for reply in tool_replies())


OUTAGES = {
    "embeddings": lambda call: error(500) if len(call.body.get("input", ())) == 1 else None,
    "no vector": lambda call: {"data": []} if len(call.body.get("input", ())) == 1 else None,
    "other model": lambda call: (
        {"data": [{"embedding": [1, 2]}]} if len(call.body.get("input", ())) == 1 else None
    ),
    "one grade": lambda call: (
        error(500) if call.model == "gpt-5.2" and "nine" in call.messages[0]["content"] else None
    ),
    "no grade": lambda call: completion("Seven.") if call.model == "gpt-5.2" else None,
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_fails_the_episode_and_a_resume_mends_it(cli, small_folder, outage):
    healthy = playing(SEARCH, *FREEZE)

    def ailing(call):
        return healthy(call) if (response := OUTAGES[outage](call)) is None else response

    flags = small_folder, RERANKED, "--num-tasks", 1, "--max-retries", 1
    with Provider(ailing) as provider:
        assert sweep(cli, provider, *flags)[0] != 0
        [episode] = episodes()
        assert (episode.status, episode.reward, tool_replies()) == ("failed", None, [])
        assert episode.fault.role in ("embedding", "reranker")
        provider.behaviour = healthy
        assert sweep(cli, provider, *flags)[0] == 0
    assert [episode.reward for episode in episodes()] == [1]


def test_no_conversation_begins_until_the_documents_are_embedded(cli, small_folder):
    with Provider(lambda call: error(500)) as provider:
        status, output = sweep(cli, provider, small_folder, RERANKED, "--max-retries", 0)
    assert status != 0 and "The knowledge base cannot be searched" in output
    assert [len(batch) for batch in embedded(provider)] == [3, 2, 1]  # it may have been too large
    assert (len(provider.calls), statuses()) == (3, ["pending"] * 2)


def test_the_budget_holds_for_services(cli, small_folder):
    prices = json.dumps({"openai/text-embedding-3-large": {"input": 1e6, "output": 0}})
    with Provider(playing(SEARCH)) as provider:
        status, output = sweep(
            cli, provider, small_folder, RERANKED, "--budget", 1, "--prices", prices
        )
    assert status != 0 and "budget" in output and not provider.calls


@pytest.mark.parametrize("variant", ["terminal_use", "alltools"])
def test_a_shell_is_refused_without_bubblewrap(cli, small_folder, tmp_path, monkeypatch, variant):
    monkeypatch.setenv("PATH", str(tmp_path))
    with Provider() as provider:
        status, output = sweep(cli, provider, small_folder, variant)
    assert status == 2 and "needs bubblewrap" in " ".join(output.split())
    assert not provider.calls and not (tmp_path / "s.db").exists()


def test_a_sweep_keeps_to_one_variant_and_each_task_has_its_policy(cli, small_folder):
    with Provider(playing()) as provider:
        assert sweep(cli, provider, small_folder, "golden_retrieval")[0] == 0
        status, output = sweep(cli, provider, small_folder, "bm25")
        assert status == 2 and 'retrieval_config: was "golden_retrieval", now "bm25"' in output
        assert sweep(cli, provider, small_folder, "bm25", "--name", "other")[0] == 0
    assert len({e.plan.identity for name in ("default", "other") for e in episodes(name=name)}) == 4
    with Store("s.db") as store:
        policies = {e.plan.task_id: e.context.policy for e in Results(store).episodes("default")}
    assert policies == {
        task_id: "Help the customer.\n## {}\n\n{}".format(*DOCUMENTS[key])
        for task_id, key in (("task_1", "cards_(1)"), ("task_2", "hours"))
    }
    assert cli("export", "--store", "s.db", "--name", "other", "--out", "tables")[0] == 0
    assert pq.read_table("tables/episodes.parquet")["retrieval_config"].to_pylist() == ["bm25"] * 2


def arena(folder, variant, **more):
    return Arena(
        data=folder, domain=DOMAIN, retrieval_config=variant, user_llm="scripted/gold", **more
    )


def action(name, arguments):
    return {"name": name, "arguments": arguments}


def test_a_slow_pattern_holds_up_no_other_conversation(small_folder, monkeypatch):
    monkeypatch.setattr(grep, "SECONDS", 1.5)

    async def race():
        async with arena(small_folder, "grep_only") as both:
            order = []

            async def search(pattern):
                episode = await both.start(task_id="task_1")
                order.append((await episode.step(action("grep", {"pattern": pattern}))).observation)

            await asyncio.gather(search("(a+)+b"), search("nine"))
            return order

    quick, slow = asyncio.run(race())
    assert "Opening hours" in quick and "longer than 1.5 seconds" in slow


def test_a_step_of_the_gym_can_be_taken_again_after_an_outage(small_folder):
    async def play(provider):
        options = {"api_base": provider.url, "max_retries": 0}
        async with arena(small_folder, "openai_embeddings", **options) as one:
            episode = await one.start(task_id="task_1")
            with pytest.raises(NoAnswer):
                await episode.step(action(*SEARCH))
            provider.behaviour = service_reply
            assert (await episode.step(action(*SEARCH))).observation.startswith("tool: 1. Fees")
            for call in FREEZE:
                await episode.step(action(*call))
            return await episode.step(action("done", {}))

    with Provider(lambda call: error(500)) as provider:
        assert asyncio.run(play(provider)).reward == 1


def test_gold_scores_1_on_all_of_upstreams_tasks(cli, shared):
    models = (
        word for role in ("agent", "user", "judge") for word in (f"--{role}-llm", "scripted/gold")
    )
    flags = "--data", shared / "banking.tar.xz", "--retrieval-config", "no_knowledge"
    assert cli("sweep", *flags, *models, "--store", "s.db", "--no-report")[0] == 0
    assert [episode.reward for episode in episodes()] == [1] * 97


def replaying(record):
    replies = {(call["role"], call["request_sha256"]): call["reply"] for call in record["calls"]}

    def answer(call):
        if service := service_reply(call):
            return service
        if (reply := replies.get((call.role, digest(call.body)))) is None:
            return error(400, "No recording of this request")
        made = [
            {"id": c["id"], "type": "function", "function": {k: c[k] for k in c if k != "id"}}
            for c in reply["tool_calls"]
        ]
        return completion(reply["content"], message={"tool_calls": made})

    return answer


@pytest.mark.parametrize("variant", ["openai_embeddings_reranker_grep", "qwen_embeddings_grep"])
def test_run_repeats_a_recording_with_upstreams_requests_to_services(cli, shared, variant):
    *_, record = load_recordings(shared, variant, RECORDED)
    words = ["--data", shared / "banking.tar.xz", "--domain", DOMAIN, "--save-to", "one"]
    words += ["--task-ids", record["task_id"], "--retrieval-config", variant]
    words += ["--retrieval-config-kwargs", json.dumps(record["retrieval_config_kwargs"] or {})]
    with Provider(replaying(record)) as provider:
        flags = [flag for flag in provider.flags(words) if flag != "--no-report"]
        status, output = cli("run", *flags)
    assert status == 0, output
    [(_, _, reward, _, messages)] = results(name="one").values()
    transcript = [message.to_json(turn) for turn, message in enumerate(messages)]
    assert strictly(transcript) == strictly(record["messages"])
    assert reward == record["reward_info"]["reward"]

    sent = {}
    for call in provider.calls:
        sent.setdefault(call.model, call.body)
    recorded = json.loads((shared / RECORDED / "service-requests.json").read_text())
    for name, theirs in recorded.items():
        if not name.startswith("query") and (ours := sent.pop(theirs["body"]["model"], None)):
            rest = {
                k: v for k, v in theirs["body"].items() if k not in ("input", "messages", "stream")
            }
            assert {k: v for k, v in ours.items() if k not in ("input", "messages")} == rest
            assert len(ours.get("input", ())) == theirs.get("inputs_sent", 0)
            assert set(theirs["body"].get("input", ())) <= set(ours.get("input", ()))
    assert sent.keys() <= {"agent", "user", "judge"}


@pytest.mark.parametrize("status", [400, 413, 422])
def test_documents_go_in_the_batches_that_a_server_takes(cli, small_folder, status):
    def strict(call):
        if len(call.body.get("input", ())) > 1:
            return error(status, "The batch is too large.")
        return playing(SEARCH)(call)

    with Provider(playing(SEARCH)) as whole, Provider(strict) as limited:
        assert sweep(cli, whole, small_folder, "openai_embeddings")[0] == 0
        assert sweep(cli, limited, small_folder, "openai_embeddings", "--name", "small")[0] == 0
    assert tool_replies("small") == tool_replies()


def test_the_models_of_services_can_be_named_and_a_sweep_keeps_them(cli, small_folder):
    named = "--embedding-model", "hosted_vllm/vectors", "--reranker-model", "hosted_vllm/grades"
    with Provider(playing(SEARCH)) as provider:
        assert sweep(cli, provider, small_folder, RERANKED, *named)[0] == 0
        assert {call.model for call in provider.calls} == {"agent", "user", "vectors", "grades"}
        status, output = sweep(cli, provider, small_folder, RERANKED)
    assert status == 2 and "embedding_model" in output

"""Result files of every edition: each is recognised, kept apart, and scored by its own tools."""

import json
import lzma
import re

import pytest

from seatau_harness.scoring.rewording import contradicts
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.store import Store
from support.results import load, results, rows, save, simulation, trajectory

FIELD = "reference/field"
PHONE_IN_JSON = {"role": "tool", "id": "c", "content": '{"status_bar": {"vpn_connected": false}}'}


@pytest.mark.parametrize(
    ("name", "document", "edition"),
    [
        ("run/results.json", results(), "tau2"),
        ("run/results.json", results(lang_id=None), "seatau"),
        ("run/results.json", results([simulation(messages=[PHONE_IN_JSON])]), "seatau"),
        ("simulations/english/run/results.json", results(), "seatau"),
        ("l2_interaction/retail_thai/results.json", results(), "seatau"),
        ("en-retail/results.json", results(language="en"), "tau2-2.0"),
        ("m-airline.json", [trajectory()], "tau-bench"),
    ],
)
def test_a_file_is_recognised_and_stays_of_its_edition_through_an_export(
    cli, tmp_path, name, document, edition
):
    assert cli("import", save(tmp_path / name, document))[0] == 0
    assert set(rows("episodes", "edition")) == {edition}
    cli("export", "--format", "tau2", "--out", "out")
    assert cli("import", "out", "--store", "again.db")[0] == 0
    assert set(rows("episodes", "edition", store="again.db")) == {edition}


def test_editions_go_to_sweeps_of_their_own_unless_one_is_named(cli, tmp_path):
    save(tmp_path / "in/a/results.json", results(model="openai/a"))
    save(tmp_path / "in/b/results.json", results(model="openai/b", lang_id="en"))
    assert "another edition" in cli("import", "in")[1]
    assert len(set(rows("episodes", "sweep"))) == len(set(rows("episodes", "edition"))) == 2
    cli("import", "in", "--store", "one.db", "--edition", "SEATau")
    assert set(rows("episodes", "sweep", "edition", store="one.db")) == {("imported", "seatau")}


def test_a_file_that_was_imported_before_there_were_editions_is_not_added_again(cli, tmp_path):
    path = save(tmp_path / "results.json", results())
    cli("import", path)
    with Store("seatau.db", create=True) as store:
        [sweep] = store.sweeps()
        sweep.edition = "seatau"
        store.write([sweep_row(sweep)])
    assert "already" in cli("import", path)[1]


@pytest.mark.parametrize(
    ("folder", "info", "cell"),
    [
        ("l2_tools_mix/retail_mixed_bi", {"lang_id": "th"}, ("en", "2lang_uniform_en-th")),
        ("other/run", {"seatau_info": {"experiment_name": "l2_tools_mix", "tool_mix_config": "x"}},
         ("en", "x")),
        ("l2_tools/run", {"lang_id": "vi", "lang_components": ["tools"],
                          "seatau_info": {"experiment_name": "l2_tools", "run_language": "en"}},
         ("vi", None)),
    ],
)  # fmt: skip
def test_the_later_names_of_tool_scenarios_are_the_same_cells(cli, tmp_path, folder, info, cell):
    cli("import", save(tmp_path / "simulations" / folder / "results.json", results(**info)))
    assert set(rows("episodes", "scenario", "language", "tool_mix")) == {("l2_tools", *cell)}


def test_a_mix_run_that_does_not_name_its_mix_is_not_filed_under_a_language(cli, tmp_path):
    path = save(tmp_path / "simulations/l2_tools_mix/run/results.json", results(lang_id="th"))
    status, output = cli("import", path)
    assert status == 2 and "does not say which second language or tool mix" in output


@pytest.mark.parametrize("tasks_id", ["7_pt_identity", "7"])
def test_upstream_2_is_paired_by_canonical_ids_and_never_scored_by_our_tools(
    cli, tmp_path, tasks_id
):
    regional = simulation("7_pt_identity", language_context={"canonical_task_id": "7"})
    document = results([regional], language="pt")
    document["tasks"][0]["id"] = tasks_id
    save(tmp_path / "run/pt-retail/results.json", document)
    save(
        tmp_path / "run/en-retail/results.json", results([simulation("7", reward=0)], language="en")
    )
    assert cli("import", "run")[0] == 0
    status, output = cli("score", "--data", "starter")
    assert (
        status == 0 and "Skipped 2 episodes, since the tools and data of tau2-bench 2.0" in output
    )
    assert set(rows("episodes", "sweep", "scenario", "language", "task_id", "reward")) == {
        ("imported", "english", "en", "7", 0),
        ("imported", "l2_interaction", "pt", "7", 1),
    }


def test_the_files_that_users_bring_keep_their_rewards_even_on_the_other_pack(cli, shared):
    assert cli("import", shared / FIELD)[0] == 0
    status, output = cli("score", "--data", shared / "benchmark.tar.xz")
    assert status == 0 and "102 of 102 episodes scored again" in output
    assert "Skipped 1 episode, since the domain 'mock' is not installed" in output
    assert all(ours == theirs for ours, theirs in rows("episodes", "reward", "published_reward"))
    assert ("tau2-2.0", "zh", "0") in rows("episodes", "edition", "language", "task_id")


def rescored(cli, shared, tmp_path, document, *flags):
    cli("import", save(tmp_path / "edited.json", document), *flags)
    return cli("score", "--data", shared / "tau2.tar.xz")


@pytest.mark.parametrize("edition", ["seatau", "tau2"])
def test_where_only_the_wording_differs_the_state_decides(cli, shared, tmp_path, edition):
    document = load(shared / FIELD / "telecom_prose.json")
    document["simulations"][0]["reward_info"] = {"reward": 0}
    assert rescored(cli, shared, tmp_path, document, "--edition", edition)[0] == 0
    assert rows("episodes", "reward") == [1]


def test_a_real_mismatch_prints_the_place_where_the_replies_differ(cli, shared, tmp_path):
    document = json.loads(lzma.decompress((shared / FIELD / "gpt-4.1_retail.json.xz").read_bytes()))
    status, output = rescored(cli, shared, tmp_path, document, "--edition", "seatau")
    assert status == 3 and "Run again, modify_pending_order_items gives" in output
    assert re.search(r"gives '[\d.]+' at /items/\d/price, but the transcript has '[\d.]+'", output)


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ('{"charge": 4.0, "message": "Added."}', '{"charge": "4.0", "message": "Done."}', False),
        ('{"charge": 4.0}', '{"charge": "5.0"}', True),
        ('{"message": "Added 2 GB to L1"}', '{"message": "Added 3 GB to L1"}', True),
        ('{"status": "pending", "new": null}', '{"status": "pending"}', False),
        ('{"status": "pending"}', '{"status": "cancelled"}', True),
        ('{"items": [1, 2]}', '{"items": [1]}', True),
        ('{"wifi_enabled": true}', "Wi-Fi is now ON.", False),
        ("Wi-Fi is now ON.", "Wi-Fi is now OFF.", True),
        ("Done.\nStatus Bar: 5G | 80%", "Finished.\nStatus Bar: 5G | 80%", False),
        ("Done.\nStatus Bar: 5G | 80%", "Done.\nStatus Bar: No Signal | 80%", True),
    ],
)
def test_only_another_fact_is_a_contradiction(ours, theirs, expected):
    assert contradicts(ours, theirs) == contradicts(theirs, ours) == expected


def test_variants_of_banking_are_never_pooled_and_come_back_in_an_export(cli, tmp_path):
    banking = {"environment_info": {"domain_name": "banking_knowledge", "policy": "Be kind."}}
    variants = {"a": None, "b": "AllTools", "c": "bm25", "d": "our_own"}
    for model, variant in variants.items():
        save(
            tmp_path / f"in/{model}.json", results(model=model, retrieval_config=variant, **banking)
        )
    cli("import", "in")
    with Store("seatau.db") as store:
        found = {s.retrieval["retrieval_config"]: set(s.contestants) for s in store.sweeps()}
    assert found == {"alltools": {"a", "b"}, "bm25": {"c"}, "our_own": {"d"}}
    cli("export", "--format", "tau2", "--contestants", "a", "--out", "out")
    assert (
        load(next(tmp_path.glob("out/**/results.json")))["info"]["retrieval_config"] == "alltools"
    )

"""`translate`, against a server that pseudo-translates."""

import asyncio
import json
from collections import Counter
from pathlib import Path

import pytest

from seatau_harness.authoring.auditing import own_findings
from seatau_harness.common.files import cache_dir
from seatau_harness.localization.packs.pack import open_pack
from support.forked import Command
from support.server import error
from support.sweeps import replies_stored
from support.talk import cell_of, converse, scored
from support.translator import Translator, pseudo, texts_sent

RETAIL = "tau2/domains/retail"
MALAY = Path("mine", RETAIL, "ms")
GLOSSARY = Path("mine/seatau/translations/ms/retail.glossary.json")


def load(path):
    return json.loads(Path(path).read_bytes())


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def gold_rewards(pack, domain):
    cell = cell_of(pack, domain, "l2_domain", "ms")
    return [scored(converse(cell, task)).reward for task in cell.tasks()]


def test_a_careless_model_still_gives_a_language_that_is_fair(translate, provider):
    provider.behaviour = careless = Translator(carelessness=0.15)
    status, output = translate("--labels", "ms", "id", data="starter")
    assert status == 0 and "The audit of ms" in output
    assert all(careless.slips[kind] for kind in ("item", "placeholder", "not JSON"))
    pack = open_pack("mine")
    assert pack.languages["ms"].labels == ("ms", "id")
    assert pack.languages["ms"].greeting == pseudo(pack.languages["en"].greeting)
    assert own_findings(pack, "ms", (), None) == []
    for domain in ("airline", "retail", "telecom"):
        assert gold_rewards(pack, domain) == [1] * 8
    for asset in load(MALAY / "translation_manifest.json")["assets"].values():
        assert (asset["pipeline"], asset["model"]) == ("model-translated", "openai/translator")
        assert "review" not in asset


def test_a_kill_halfway_costs_only_the_calls_in_flight(cli, provider, real_pack):
    translator = Translator(carelessness=0.1)
    provider.behaviour = lambda call: translator(call) if call.number <= 20 else asyncio.sleep(600)
    words = [
        "translate", "--data", real_pack.location, "--language", "ms", "--display-name", "Malay",
        "--domains", "retail", "--out", "mine", "--translate-llm", "openai/translator",
        "--api-base", provider.url, "--no-preflight", "--max-concurrency", "2",
    ]  # fmt: skip
    with Command(*words) as process:
        process.wait_until(lambda: provider.in_flight and replies_stored("seatau.db") == 20)
    assert not (MALAY / "tasks.json").exists()
    provider.behaviour = translator
    assert cli(*words)[0] == 0
    requests = Counter(json.dumps(call.messages) for call in provider.calls)
    assert sum(count > 1 for text, count in requests.items() if "last try" not in text) <= 2
    pack = open_pack("mine")
    assert own_findings(pack, "ms", ["retail"], None) == []
    assert gold_rewards(pack, "retail") == [1] * 114


def test_a_dry_run_needs_no_key_and_writes_nothing(cli, source, tmp_path):
    flags = ("--data", source, "--language", "ms", "--display-name", "Malay", "--out", "mine")
    status, output = cli("translate", *flags, "--dry-run", "--translate-llm", "openai/gpt-4.1")
    assert status == 0 and "__PH_0__" in output and "$0." in output
    status, output = cli("translate", *flags)
    assert status == 2 and "OPENROUTER_API_KEY" in output
    assert not (tmp_path / "mine").exists()


def test_equal_texts_go_once_and_a_rerun_changes_nothing(translate, provider, source):
    before = snapshot(source)
    assert translate()[0] == 0
    assert texts_sent(provider).count("Rice Cooker") == 1
    written = snapshot("mine")
    assert translate("--store", "another.db")[0] == 0
    assert not provider.calls
    assert snapshot("mine") == written and snapshot(source) == before


def test_a_rerun_translates_what_changed_and_keeps_edits(translate, provider, source, change):
    translate()
    policy = MALAY / "policy.md"
    last_line = policy.read_text("utf-8").splitlines()[-1]
    policy.write_text(policy.read_text("utf-8").replace(last_line, "Baris saya."), "utf-8")

    def edit(tasks):
        for task in tasks[:2]:
            task["user_scenario"]["instructions"]["reason_for_call"] = f"Sebab saya {task['id']}."

    def add_alias(schema):
        next(iter(schema["value_sets"].values()))["values"][0]["aliases"] = ["siap"]

    def change_english(tasks):
        tasks[1]["user_scenario"]["instructions"]["reason_for_call"] = "Something new."
        tasks.reverse()

    change(MALAY / "tasks.json", edit)
    change(MALAY / "data_model.json", add_alias)
    english = source / RETAIL / "policy.md"
    english.write_text("# Preface\n\nBe kind.\n\n" + english.read_text("utf-8"), "utf-8")
    change(source / RETAIL / "tasks.json", change_english)
    change(source / RETAIL / "en/data_model.json", lambda s: s.update(module_description="Shop"))

    status, output = translate()
    assert status == 0 and "the original of a text that a person wrote" in output
    assert sorted(texts_sent(provider)) == ["# Preface\n\nBe kind.", "Shop", "Something new."]
    assert policy.read_text("utf-8").startswith(pseudo("# Preface"))
    assert policy.read_text("utf-8").endswith("Baris saya.\n")
    tasks = load(MALAY / "tasks.json")
    reasons = [task["user_scenario"]["instructions"]["reason_for_call"] for task in tasks]
    assert reasons[-2:] == [pseudo("Something new."), "Sebab saya 0."]
    assert "siap" in (MALAY / "data_model.json").read_text("utf-8")
    assert "Sebab saya 1." in (GLOSSARY.parent / "memory.json").read_text("utf-8")
    assert "stale_file" not in output


def test_a_policy_that_a_person_has_rearranged_is_left_alone(translate, provider):
    translate()
    policy = MALAY / "policy.md"
    policy.write_text(mine := "# Tambahan\n\n" + policy.read_text("utf-8"), "utf-8")
    assert translate("--redo", "--components", "policy", "--store", "another.db")[0] == 0
    assert "pending" not in texts_sent(provider)  # the schema files would no longer agree
    assert policy.read_text("utf-8") == mine


def test_the_glossary_is_reviewed_first_and_binds_the_rest(translate, provider, change):
    assert translate("--glossary-only")[0] == 0
    assert not MALAY.exists() and len(provider.calls) == 3
    change(GLOSSARY, lambda terms: terms["labels"].update(pending="menunggu"))
    change(Path("mine/seatau/languages.json"), lambda codes: codes["ms"].update(greeting="Helo!"))
    assert translate(data=None)[0] == 0
    assert "Rice Cooker" not in texts_sent(provider)
    assert "`menunggu`" in (MALAY / "policy.md").read_text("utf-8")
    assert cell_of(open_pack("mine"), "retail", "l2_domain", "ms").greeting == "Helo!"

    # Later too, and back again: only the texts that hold the term are translated again.
    for label in ("tertunda", "menunggu"):
        change(GLOSSARY, lambda terms, label=label: terms["labels"].update(pending=label))
        assert translate()[0] == 0
        assert len(texts_sent(provider)) == (label == "tertunda")
        assert f"`{label}`" in (MALAY / "policy.md").read_text("utf-8")
        assert f'"localized": "{label}"' in (MALAY / "data_model.json").read_text("utf-8")


def test_an_edited_name_reaches_every_record(translate, change):
    translate()
    change(GLOSSARY, lambda terms: terms["names"].update({"Rice Cooker": "Periuk Nasi"}))
    assert translate()[0] == 0
    assert pseudo("Rice Cooker") not in (MALAY / "db.json").read_text("utf-8")
    assert own_findings(open_pack("mine"), "ms", (), None) == []


def test_terms_stay_apart_whatever_a_model_or_a_person_writes(translate, provider, change):
    alike = dict.fromkeys(["pending", "processed"], "menunggu")
    provider.behaviour = Translator(translate=lambda text: alike.get(text) or pseudo(text))
    assert translate("--glossary-only")[0] == 0
    labels = load(GLOSSARY)["labels"]
    assert (labels["processed"], labels["pending"]) == ("menunggu", "menunggu (pending)")
    change(GLOSSARY, lambda terms: terms["labels"].update(delivered="menunggu"))
    status, output = translate()
    assert status == 2 and "stands for both 'delivered' and 'processed'" in output


def never_the_reason(text):
    return "Tidak." if "Exactly '__PH" in text else pseudo(text)


def test_a_person_may_supply_a_text_that_never_passes(translate, provider, change):
    provider.behaviour = Translator(translate=never_the_reason)
    assert translate()[0] == 3
    todo = GLOSSARY.with_name("retail.todo.json")
    (english,) = load(todo)
    change(todo, lambda texts: texts.update({english: "Batalkan."}))
    status, output = translate()
    assert status == 2 and "retail.todo.json" in output and "it lacks 'Args:'" in output
    change(todo, lambda texts: texts.update({english: english.replace("Cancel", "Batalkan")}))
    assert translate()[0] == 0 and not provider.calls and load(todo) == {}
    assert load(MALAY / "tools.json")["cancel_pending_order"].startswith("Batalkan")


def test_a_text_that_never_passes_holds_back_only_its_file(translate, provider):
    provider.behaviour = Translator(translate=never_the_reason)
    status, output = translate()
    assert status == 3 and "Cancel an order" in output and "lacks __PH_" in output
    assert (MALAY / "tasks.json").exists() and not (MALAY / "tools.json").exists()
    provider.behaviour = Translator()
    assert translate("--translate-llm", "openai/better")[0] == 0
    assert len(texts_sent(provider)) == 1
    asset = load(MALAY / "translation_manifest.json")["assets"]["tools.json"]
    assert asset["model"] == "openai/better, openai/translator"


def test_an_outage_splits_nothing_and_resumes(translate, provider):
    provider.behaviour = lambda call: error(500)
    status, output = translate("--max-retries", "0")
    assert status == 3 and len(provider.calls) <= 3 and "500" in output
    provider.behaviour = Translator()
    assert translate()[0] == 0


def test_the_budget_stops_a_run_and_nothing_is_paid_twice(translate, provider):
    prices = ("--prices", '{"openai/translator": {"input": 1000, "output": 0}}', "--batch-size", 4)
    status, output = translate(*prices, "--budget", "2")
    assert status == 3 and "budget" in output.lower()
    paid = [call.messages for call in provider.calls]
    assert len(paid) > 8 and not MALAY.exists()
    assert translate(*prices)[0] == 0
    assert not [call for call in provider.calls if call.messages in paid]


def test_an_existing_language_is_kept_unless_stale_or_redone(cli, provider, source):
    flags = ("--data", source, "--language", "Thai", "--out", source, "--no-preflight")
    flags += ("--translate-llm", "openai/translator", "--api-base", provider.url)
    thai, english = source / RETAIL / "th", source / RETAIL / "policy.md"
    before = snapshot(thai)
    english.write_text(english.read_text("utf-8") + "\nBe kind.\n", "utf-8")
    assert cli("translate", *flags)[0] == 0
    changed = {path.name for path, data in snapshot(thai).items() if before.get(path) != data}
    assert changed == {"policy.md", "policy.md~", "translation_manifest.json"}
    assert (thai / "policy.md~").read_bytes() == before[thai / "policy.md"]
    assert cli("translate", *flags, "--redo", "--components", "db")[0] == 0
    assert pseudo("Rice Cooker") in (thai / "db.json").read_text("utf-8")
    assert (thai / "tasks.json").read_bytes() == before[thai / "tasks.json"]


def test_an_entry_in_languages_json_is_enough(cli, provider, source, change):
    entry = {"display_name": "Khmer", "labels": ["km"]}
    change(source / "seatau/languages.json", lambda codes: codes.update(km=entry))
    status, _ = cli(
        "translate", "--data", source, "--language", "km", "--out", "mine", "--components", "tools",
        "--translate-llm", "openai/translator", "--api-base", provider.url,
    )  # fmt: skip
    assert status == 0 and "into Khmer" in provider.calls[-1].messages[0]["content"]
    cell = cell_of(open_pack("mine"), "retail", "l2_tools", "km")
    assert all("ŋ" in tool["function"]["description"] for tool in cell.agent_schemas)


def test_a_write_that_was_cut_short_is_finished(translate, provider):
    translate()
    staged = Path("mine/.staged-ms", RETAIL, "ms")
    staged.mkdir(parents=True)
    (MALAY / "policy.md").rename(staged / "policy.md")
    assert translate("--dry-run")[0] == 0
    assert (MALAY / "policy.md").exists() and not Path("mine/.staged-ms").exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--language", "en"], "The original is in 'en' already"),
        (["--language", "../x"], "The entry of '../x'"),
        (["--domains", "retial"], "Did you mean 'retail'"),
        (["--components", "polcy"], "Did you mean 'policy'"),
        (["--translate-llm", "scripted/gold"], "cannot translate"),
        (["--out", "."], "neither a pack's folder nor an empty one"),
        (["--out", "source/prompts.json/x"], "is a file"),
    ],
)
def test_bad_input_is_named(translate, provider, flags, complaint):
    status, output = translate(*flags)
    assert (status, provider.calls) == (2, []) and complaint in output


def test_the_fetched_release_is_never_the_output(translate):
    status, output = translate(out=cache_dir() / "release")
    assert status == 2 and "the harness's own" in output

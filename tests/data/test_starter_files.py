"""The starter pack is complete, fresh, honest about its origin, and shaped like the real one."""

import json
import re
import unicodedata

import pytest

from seatau_harness.localization.packs.staleness import stale_files
from support.talk import cell_of

DOMAINS = ["airline", "retail", "telecom"]
LANGUAGES = ["th", "vi", "id", "zh", "tl"]


def read(pack, name):
    return json.loads(pack.read(name))


def descriptions(schemas):
    """What a model is told about each tool, argument and record field; None if nothing."""
    for function in (schema["function"] for schema in schemas):
        yield None if function["description"] == function["name"] else function["description"]
        parameters = function["parameters"]
        for record in (parameters, *parameters.get("$defs", {}).values()):
            yield from (field.get("description") for field in record.get("properties", {}).values())


@pytest.mark.parametrize("domain", DOMAINS)
def test_nothing_is_stale_and_every_manifest_says_model_translated(starter, domain):
    for code in LANGUAGES:
        assert stale_files(starter, domain, code) == {}
        manifest = read(starter, f"tau2/domains/{domain}/{code}/translation_manifest.json")
        assert manifest["pipeline"] == "model-translated"


@pytest.mark.parametrize("domain", DOMAINS)
def test_every_tool_and_argument_is_described_in_every_language(starter, domain):
    english = cell_of(starter, domain)
    assert all(descriptions(english.agent_schemas + english.user_schemas))
    for code in LANGUAGES:
        translated = list(descriptions(cell_of(starter, domain, "l2_domain", code).agent_schemas))
        assert all(translated)
        assert set(translated).isdisjoint(descriptions(english.agent_schemas))


@pytest.mark.parametrize("domain", DOMAINS)
def test_train_and_test_divide_base(starter, domain):
    splits = read(starter, f"tau2/domains/{domain}/split_tasks.json")
    assert sorted(splits["train"] + splits["test"]) == sorted(splits["base"])
    assert splits["base"] == [t["id"] for t in read(starter, f"tau2/domains/{domain}/tasks.json")]


def test_text_is_normalised_and_addresses_are_fictional(starter):
    hosts = set()
    for name in starter.files():
        text = starter.read(name).decode("utf-8")
        assert unicodedata.is_normalized("NFC", text), name
        hosts.update(re.findall(r"@([a-z.]+[a-z])", text))
    assert hosts == {"example.com"}


def test_the_starter_has_the_files_of_the_real_pack(starter, real_pack):
    # The project's own licence covers the pack, and splits are read from the English folder only.
    spare = {"LICENSE", "tau2/domains/retail/th/split_tasks.json"}
    assert set(starter.files()) == set(real_pack.files()) - spare


def test_the_starters_prompts_have_the_keys_and_slots_of_the_real_ones(starter, real_pack):
    def slots(pack):
        keys = read(pack, "prompts.json")
        return {key: set(re.findall(r"\{(\w+)\}", pack.prompt(key))) for key in keys}

    assert slots(starter) == slots(real_pack)


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_the_starter_shares_no_record_with_the_real_pack(starter, real_pack, domain):
    ours, theirs = (read(pack, f"tau2/domains/{domain}/db.json") for pack in (starter, real_pack))
    assert ours.keys() == theirs.keys()
    for table, records in ours.items():
        assert records.keys().isdisjoint(theirs[table])

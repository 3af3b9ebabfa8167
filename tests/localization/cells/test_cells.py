import json
import random

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import DEFAULT_GREETING, compile_cell
from seatau_harness.localization.cells.matrix import default_domains, plan_cells
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.localization.cells.tool_mix import assign
from seatau_harness.localization.packs.shapes import Mix, validate
from support.packs import RETAIL, edited
from support.recordings import load_openings

ENGLISH = CellId("english", "retail", "en")
THAI = CellId("l2_domain", "retail", "th")
MIX = "2lang_uniform_en-th"


def test_the_default_plan_has_48_cells_and_the_papers_60(starter):
    assert len(plan_cells(starter)) == 3 + 3 * 15
    assert len(plan_cells(starter, tool_mixes=starter.mixes)) == 60


def test_names_are_read_in_any_spelling(starter):
    cells = plan_cells(starter, (), ["Retail"], ["EN", "Thai", "TH"], [f"{MIX.upper()}.json"])
    assert list(map(str, cells)) == [
        "english/retail/en",
        "l2_interaction/retail/th",
        "l2_tools/retail/th",
        f"l2_tools/retail/{MIX}",
        "l2_domain/retail/th",
    ]
    assert plan_cells(starter, ["English"], ["telecom_workflow"])[0].domain == "telecom-workflow"


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"scenarios": ["l2_domian"]}, "Did you mean 'l2_domain'"),
        ({"domains": ["retial"]}, "Did you mean 'retail'"),
        ({"languages": ["Vietnamise"]}, "Did you mean 'vietnamese'"),
        ({"languages": ["fr"]}, "Choose from: en, th, vi"),
        ({"tool_mixes": ["2lang_uniform_th"]}, f"Did you mean '{MIX}'"),
        ({"scenarios": ["l2_domain"], "languages": ["en"]}, "needs a language other than English"),
    ],
)
def test_bad_choices_name_the_nearest_good_one(starter, choice, message):
    with pytest.raises(InputError, match=message):
        plan_cells(starter, **choice)


def test_each_scenario_changes_only_its_own_parts(starter):
    english, interaction, tools, domain = (
        compile_cell(starter, cell) for cell in plan_cells(starter, (), ["retail"], ["th"])
    )

    def changed(cell):
        parts = {
            "greeting": cell.greeting != DEFAULT_GREETING,
            "instructions": bool(cell.user_instruction),
            "policy": not cell.policy().startswith(english.policy()),
            "tools": cell.agent_schemas != english.agent_schemas,
            "tasks": cell.tasks() != english.tasks(),
            "dialogue": cell.expected_language("assistant") != "en",
        }
        return {part for part, differs in parts.items() if differs}

    assert changed(english) == set()
    assert changed(interaction) == {"greeting", "instructions", "dialogue"}
    assert changed(tools) == {"tools"}
    assert changed(domain) == {*changed(interaction), "policy", "tools", "tasks"}
    assert len({cell.digest for cell in (english, interaction, tools, domain)}) == 4
    only = compile_cell(starter, THAI, components=["context"])
    assert changed(only) == {"policy", "tasks"}


def test_languages_and_scenarios_are_data(starter):
    malay = {"display_name": "Malay", "greeting": "Helo!", "labels": ["ms", "id"]}
    languages = starter.parse("seatau/languages.json") | {"ms": malay | {"agent_instruction": "!"}}
    scenarios = "scenarios:\n  agent_only:\n    lang_components: [agent_system]\n"
    pack = edited(starter, {"seatau/languages.json": languages, "seatau/scenarios.yaml": scenarios})
    [cell] = (compile_cell(pack, cell) for cell in plan_cells(pack, languages=["malay"]))
    assert cell.policy().endswith("\n\n!")
    assert [cell.expected_labels(side) for side in ("assistant", "user")] == [("ms", "id"), ("en",)]


@pytest.mark.parametrize(
    "name", ["policy.md", "db.json", "tasks.json", "tools.json", "data_model.json"]
)
def test_a_missing_translation_is_refused_by_name(starter, name):
    pack = edited(starter, {f"{RETAIL}/th/{name}": None})
    with pytest.raises(InputError, match=f"l2_domain/retail/th cannot run.*retail/th/{name}"):
        compile_cell(pack, THAI)
    assert compile_cell(pack, THAI._replace(scenario="l2_interaction")).tasks()


def test_missing_translated_tasks_are_refused_only_if_selected(starter):
    name = f"{RETAIL}/th/tasks.json"
    cell = compile_cell(edited(starter, {name: starter.parse(name)[1::-1]}), THAI)
    assert [task.id for task in cell.tasks(limit=2)] == ["1", "0"]
    with pytest.raises(
        InputError, match=r"l2_domain/retail/th cannot run.*lacks the tasks '2', '3'"
    ):
        cell.tasks(limit=4)


def test_one_untranslated_tool_stays_english_except_in_a_mix(starter):
    name = f"{RETAIL}/th/tools.json"
    docs = starter.parse(name)
    del docs["calculate"]
    pack = edited(starter, {name: docs})
    english, thai = (compile_cell(pack, cell).agent_schemas for cell in (ENGLISH, THAI))
    assert [s["function"]["name"] for s in thai if s in english] == ["calculate"]
    with pytest.raises(InputError, match="lacks the tool 'calculate'"):
        compile_cell(pack, CellId("l2_tools", "retail", "en", "1lang_th"))
    with pytest.raises(InputError, match="lacks the tools"):
        compile_cell(edited(starter, {name: {}}), THAI)


def test_a_mix_of_one_language_changes_descriptions_and_no_enum(starter):
    cells = plan_cells(starter, ["english", "l2_tools"], ["airline"], ["th"], ["1lang_th"])
    english, tools, mix = (json.dumps(compile_cell(starter, cell).agent_schemas) for cell in cells)
    assert '"enum": ["round_trip", "one_way"]' in mix != english
    assert '"enum": ["round_trip", "one_way"]' not in tools


def test_a_mix_needs_only_docstrings(starter):
    cell_id = CellId("l2_tools", "retail", "en", MIX)
    bare = compile_cell(edited(starter, {f"{RETAIL}/th/data_model.json": None}), cell_id)
    assert bare.agent_schemas == compile_cell(starter, cell_id).agent_schemas
    assert set(bare.tool_languages.values()) == {"en", "th"}


def test_episodes_share_nothing_they_can_change(starter):
    cell = compile_cell(starter, ENGLISH)
    task = cell.task("0")
    played = cell.environment(task)
    for action in task.actions:
        played.execute(ToolCall("", action.name, action.arguments))
    assert not played.differences(cell.expected_environment(task))
    assert played.differences(cell.environment(task))
    other = compile_cell(starter, CellId("l2_interaction", "retail", "th"))
    assert other.expected_environment(other.task("0")) is cell.expected_environment(task)
    namesake = task.model_copy(update={"evaluation_criteria": None})
    assert not cell.expected_environment(namesake).differences(cell.environment(task))


def test_a_users_scenario_is_rendered_as_indented_text():
    instructions = {
        "domain": "d",
        "reason_for_call": "r",
        "known_info": "",
        "task_instructions": "t",
    }
    task = Task(id="1", user_scenario={"persona": "a\n\nb", "instructions": instructions})
    assert render_scenario(task) == (
        "Persona:\n\ta\n\n\tb\nInstructions:\n\tDomain: d\n\tReason for call:\n\t\tr\n"
        "\tKnown info:\n\n\tTask instructions:\n\t\tt"
    )
    assert (
        render_scenario(Task(id="1", user_scenario={"instructions": "x"})) == "Instructions:\n\tx"
    )


def mix(codes, weights, **partitioning):
    fields = {"languages": {"codes": codes, "weights": weights}, "partitioning": partitioning}
    return validate(Mix, fields, "mix.json")


def test_a_nested_progressive_mix_shares_tools_by_weight():
    tools, nested = "abcdefghij", {"partition_strategy": "nested_progressive"}
    by_weight = assign(mix(["en", "th", "vi"], [0.25, 0.5, 0.25], **nested), tools, {})
    assert list(by_weight.values()) == ["th"] * 5 + ["vi"] * 3 + ["en"] * 2
    fixed = mix(["en", "th", "vi"], [1, 0, 0], tools_per_added_language=7, **nested)
    assert list(assign(fixed, tools, {}).items()) == list(
        zip(by_weight, ["th"] * 7 + ["vi"] * 3, strict=True)
    )
    grouped = assign(fixed, tools, {"g": "abcdefgh", "empty": "z"})
    assert set(grouped.values()) == {"th"}  # three units in all


def test_weighted_random_draws_groups_first_and_then_the_rest():
    generator, expected = random.Random(7), {}
    for units in ["cd", "a"], ["b", "e", "f"]:
        generator.shuffle(units)
        for unit in units:
            expected |= dict.fromkeys(unit, generator.choices(["en", "th"], [0.4, 0.6])[0])
    config = mix(["en", "th"], [0.4, 0.6], seed=7)
    assert assign(config, "fedcba", {"second": "cd", "first": "a"}) == expected


def test_bad_mixes_are_refused():
    with pytest.raises(InputError, match=r"mix.json, at languages: .* sum to 1"):
        mix(["en", "th"], [0.5, 0.4])
    with pytest.raises(InputError, match="first code"):
        mix(["th", "en"], [0.5, 0.5], partition_strategy="nested_progressive")


def test_schemas_and_policies_equal_the_references(shared, real_pack):
    openings = [found for _, found in load_openings(shared) if found["agent"] == "llm_agent"]
    assert len(openings) == 61
    for opening in openings:
        cell = compile_cell(real_pack, CellId(*(opening[field] for field in CellId._fields)))
        agent, user = opening["requests"]["agent"], opening["requests"]["user"]
        assert json.dumps(cell.agent_schemas) == json.dumps(agent["tools"]), cell
        assert json.dumps(cell.user_schemas) == json.dumps(user.get("tools") or []), cell
        assert f"<policy>\n{cell.policy()}\n</policy>" in agent["messages"][0]["content"], cell


def test_a_variant_or_a_domain_with_documents_runs_by_default_only_when_alone():
    stored = ["banking_knowledge", "retail", "telecom", "telecom-workflow", "not_installed"]
    assert default_domains(stored) == ["retail", "telecom"]
    assert default_domains(["banking_knowledge"]) == ["banking_knowledge"]

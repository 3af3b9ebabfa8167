import codecs
import pickle
import re
import shutil
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.packs.contents import Held
from seatau_harness.localization.packs.pack import Pack, open_pack
from seatau_harness.localization.packs.staleness import stale_files
from seatau_harness.localization.packs.tree import Tree
from support.packs import RETAIL, as_bytes, edited, files_of, write_files
from support.talk import converse, scored

ENGLISH = CellId("english", "retail", "en")
THAI = CellId("l2_domain", "retail", "th")
TASKS, SPLITS = f"{RETAIL}/tasks.json", f"{RETAIL}/split_tasks.json"


def ids(tasks):
    return [task.id for task in tasks]


def test_selection_keeps_the_files_order(starter):
    cell = compile_cell(edited(starter, {SPLITS: {"base": ["5", "3", "1", "0"]}}), ENGLISH)
    assert ids(cell.tasks()) == ["0", "1", "3", "5"]
    assert ids(cell.tasks(ids=["5", "3", "1"], limit=2)) == ["1", "3"]
    assert ids(cell.tasks(None, ["2"])) == ["2"]
    with pytest.raises(InputError, match="split 'base' of retail has no task '2'"):
        cell.tasks(ids=["2"])
    with pytest.raises(InputError, match="Did you mean 'base'"):
        cell.tasks("bse")
    with pytest.raises(InputError, match="No task"):
        cell.tasks(limit=0)


def test_ids_may_be_numbers_and_tasks_may_be_wrapped(starter):
    tasks = [task | {"id": int(task["id"])} for task in starter.parse(TASKS)]
    pack = edited(starter, {TASKS: {"tasks": tasks}, SPLITS: {"base": [0, 1.0]}})
    assert pack.tasks("retail") == starter.tasks("retail")[:2]


def test_only_selected_tasks_are_validated(starter):
    tasks = starter.parse(TASKS)
    del tasks[1]["user_scenario"]
    cell = compile_cell(edited(starter, {TASKS: tasks}), ENGLISH)
    assert ids(cell.tasks(limit=1)) == ["0"]
    with pytest.raises(InputError, match=r"tasks.json, task '1', at user_scenario: Field required"):
        cell.tasks()


def test_a_misspelt_key_is_refused_and_a_foreign_one_ignored(starter):
    first, second, *_ = starter.parse(TASKS)
    first["annotations"] = "anything"
    second["evaluation_criteria"]["Actions"] = second["evaluation_criteria"].pop("actions")
    cell = compile_cell(edited(starter, {TASKS: [first, second], SPLITS: None}), ENGLISH)
    assert cell.task("0") == starter.tasks("retail")[0]
    with pytest.raises(InputError, match=r"evaluation_criteria: .* Did you mean 'actions'"):
        cell.task("1")


def test_two_tasks_with_one_id_are_refused(starter):
    tasks = starter.parse(TASKS)
    with pytest.raises(InputError, match="two tasks have the id '0'"):
        edited(starter, {TASKS: [*tasks, tasks[0]]}).tasks("retail")


def test_a_pack_saved_on_windows_compiles_to_the_same_cell(starter):
    files = files_of(starter, under=RETAIL)
    pack = edited(
        starter, {n: codecs.BOM_UTF8 + d.replace(b"\n", b"\r\n") for n, d in files.items()}
    )
    saved, clean = compile_cell(pack, THAI), compile_cell(starter, THAI)
    assert (saved.digest, saved.tasks()) == (clean.digest, clean.tasks())
    assert stale_files(pack, "retail", "th") == {}


def test_a_portable_pack_needs_no_disk(starter, tmp_path):
    pack = open_pack(write_files(tmp_path / "pack", files_of(starter, under=RETAIL)))
    cell = compile_cell(pack, THAI)
    expected = (cell.digest, cell.tasks(), pack.fingerprint)
    sent = pickle.dumps(pack.portable())
    shutil.rmtree(tmp_path / "pack")
    copy = compile_cell(pickle.loads(sent), THAI)
    assert (copy.digest, copy.tasks(), copy.pack.fingerprint) == expected


def test_a_minimal_pack_with_a_plug_in_domain_borrows_the_shared_files(tmp_path, monkeypatch):
    module = (
        "from seatau_harness.domains.domain import Domain, Toolkit\n"
        "from seatau_harness.domains.tool import write\n"
        "@write\n"
        "def switch(db, lamp: str):\n"
        "    db['lamps'][lamp] = 'on'\n"
        "    return 'Done'\n"
        "LAMPS = Domain('lamps', Toolkit('Lamps', [switch]))\n"
    )
    action = {"action_id": "a", "name": "switch", "arguments": {"lamp": "hall"}}
    task = {"id": 1, "user_scenario": {"instructions": "Ask for light."}}
    files = {
        "policy.md": "Help.",
        "db.json": {"lamps": {"hall": "off"}},
        "tasks.json": [task | {"evaluation_criteria": {"actions": [action]}}],
        "en/tools.json": {"switch": "Turn a lamp on.\n\nArgs:\n    lamp: Its room."},
    }
    write_files(tmp_path / "tau2/domains/lamps", files)
    monkeypatch.syspath_prepend(write_files(tmp_path, {"lamp_world.py": module}))
    pack = open_pack(tmp_path)

    [cell_id] = plan_cells(pack, domains=["lamp_world:LAMPS"])
    cell = compile_cell(pack, cell_id)
    assert cell_id.scenario == "english"
    assert scored(converse(cell, cell.task("1"))).reward == 1
    assert scored(converse(cell, cell.task("1"), "idle")).reward == 0
    [spoken] = plan_cells(pack, ["l2_interaction"], ["lamp_world:LAMPS"], ["Thai"])
    assert compile_cell(pack, spoken).greeting == pack.language("th").greeting
    with pytest.raises(InputError, match=r"no installed domain. It has: lamps"):
        plan_cells(pack)


def test_a_pack_with_its_own_prompts_borrows_none(starter):
    guidelines = "tau2/user_simulator/simulation_guidelines.md"
    pack = edited(starter, {"prompts.json": {"agent_system": "Mine"}, guidelines: None})
    assert (pack.borrowed, pack.prompt("agent_system")) == ((), "Mine")
    with pytest.raises(InputError, match="has no 'user_system'"):
        pack.prompt("user_system")
    with pytest.raises(InputError, match=r"simulation_guidelines.md"):
        compile_cell(pack, ENGLISH).user_guidelines(with_tools=False)


def test_a_translation_is_stale_once_its_english_changes(starter):
    assert stale_files(starter, "retail", "th") == {}
    changes = {f"{RETAIL}/policy.md": "New.", f"{RETAIL}/db.json": None, f"{RETAIL}/th/x.md": "?"}
    assert stale_files(edited(starter, changes), "retail", "th") == {
        "db.json": f"its source {RETAIL}/db.json is missing",
        "policy.md": f"{RETAIL}/policy.md has changed since it was translated",
    }
    for manifest, count in (None, 0), ("{", 5):  # with no manifest, a person wrote the files
        pack = edited(starter, {f"{RETAIL}/th/translation_manifest.json": manifest})
        assert len(stale_files(pack, "retail", "th")) == count


def test_the_real_packs_stale_files_and_stand_ins_are_found(real_pack):
    stale = {
        (folder, code, name)
        for folder in real_pack.domain_folders
        for code in real_pack.second_languages
        for name in stale_files(real_pack, folder, code)
    }
    names = ("main_policy.md", "tech_support_manual.md")
    assert stale == {("telecom", code, name) for code in ("th", "id", "zh", "tl") for name in names}
    notes = real_pack.text("PROVENANCE.md").splitlines()
    stand_ins = {line.split("`")[1]: "changed" for line in notes if "| **stand-in**" in line}
    assert real_pack.release_differences == stand_ins


JUNK = st.sampled_from([None, True, -1, 2.5, "", "x", "(", [], [None], {}, {"x": []}])


def test_damaged_files_run_or_give_a_clean_error(starter):
    used = r"(prompts|seatau|.*telecom/((en|th)/)?[^/]*$)"
    names = [name for name in starter.files() if re.match(used, name)]

    @settings(max_examples=80)
    @given(st.sampled_from(names), st.data())
    def damage(name, data):
        sound = starter.read(name)
        if name.endswith(".json") and data.draw(st.integers(0, 4)):
            damaged = _replaced(starter.parse(name), data)
        else:
            start = data.draw(st.integers(0, len(sound)))
            damaged = sound[:start] + data.draw(st.binary(max_size=3)) + sound[start + 9 :]
        pack = Pack(Tree("damaged", contents | {name: Held(as_bytes(damaged))}))
        with suppress(InputError):
            stale_files(pack, "telecom", "th")
            for cell_id in plan_cells(pack, (), ["telecom"], ["th"], pack.mixes[:1]):
                cell = compile_cell(pack, cell_id, repairs=Repairs.of("repaired"))
                for task in cell.tasks():
                    assert Dialogue(cell, task).request
                    assert cell.expected_environment(task) and cell.digest

    contents = {name: Held(starter.read(name)) for name in starter.files()}
    damage()


def _replaced(value, data):
    """The JSON value with one part, at any depth, removed or replaced."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 5)) == 5:
        return data.draw(JUNK)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 7)) == 7:
        del value[key]
    else:
        value[key] = _replaced(value[key], data)
    return value

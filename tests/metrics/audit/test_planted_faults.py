"""Each check finds a fault planted in a copy of the starter pack, and none in the clean one."""

import json
import shutil
import unicodedata
from importlib.resources import files

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.metrics.audit.run import audit, flagged_tasks
from seatau_harness.metrics.audit.scoring import idle_passes
from seatau_harness.metrics.languages.language import LanguageDetector, find_detector_file

COOKER = "หม้อหุงข้าว"
STORY = "user_scenario/instructions"


class Copy:
    def __init__(self, folder):
        self.folder = shutil.copytree(files("seatau_harness.data") / "starter", folder / "pack")

    def path(self, name):
        return self.folder / "tau2/domains" / name

    def replace(self, name, old, new, count=-1):
        text = self.path(name).read_text("utf-8")
        assert old in text
        self.path(name).write_text(text.replace(old, new, count), "utf-8")

    def set(self, name, address, value):
        document = holder = json.loads(self.path(name).read_bytes())
        *way, last = (int(s) if s.isdigit() and len(s) < 3 else s for s in address.split("/"))
        for step in way:
            holder = holder[step]
        holder[last] = value
        self.path(name).write_text(json.dumps(document), "utf-8")

    def found(self, check, domain="retail", language="th", **options):
        pack = open_pack(self.folder)
        findings = audit(pack, domains=[domain], languages=[language], **options)
        return [finding for finding in findings if finding.check == check]


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


@pytest.fixture(scope="module")
def model():
    return LanguageDetector(find_detector_file(None))


def tasks_of(findings):
    return sorted({task_id for finding in findings for task_id in finding.task_ids})


@pytest.mark.parametrize("protocol", ["reference", "repaired"])
def test_the_clean_pack_has_only_its_intended_idle_passes(starter, model, protocol):
    findings = audit(starter, detector=model, repairs=Repairs.of(protocol))
    assert {(f.check, f.domain, f.task_ids) for f in findings} == {
        ("idle_pass", "retail", ("5",)),
        ("idle_pass", "airline", ("2",)),
    }
    assert {finding.language for finding in findings} == set(starter.languages)


def test_an_expected_action_that_raises_makes_an_idle_pass(copy):
    copy.replace("retail/tasks.json", '"5205002"', '"5205999"')
    (finding,) = copy.found("expected_action_error", language="en")
    assert (finding.task_ids, finding.severity) == (("6",), "error")
    assert "Variant not found" in finding.message
    assert tasks_of(copy.found("idle_pass", language="en")) == ["5", "6"]


def test_a_task_that_perfect_play_fails_is_found(copy):
    copy.set("telecom/tasks.json", "0/evaluation_criteria/actions", [])
    copy.set("telecom/tasks.json", "1/initial_state/initialization_actions/0/func_name", "melt")
    unmet, broken = copy.found("perfect_play_fails", "telecom", "en")
    assert "ENV_ASSERTION" in unmet.message
    assert "melt" in broken.message


def test_a_documented_value_that_the_tool_rejects_is_found_until_it_is_repaired(copy):
    copy.replace("retail/th/tools.json", "'ordered by mistake'", "'สั่งผิด'")
    (finding,) = copy.found("rejected_value")
    assert (finding.task_ids, finding.address) == (("0",), "cancel_pending_order")
    assert finding.cells == ("l2_tools/retail/th", "l2_domain/retail/th")
    assert not copy.found("rejected_value", repairs=Repairs(documented_values=True))


def test_a_schemas_value_that_is_not_mapped_back_is_found(copy):
    copy.set("telecom/th/user_data_model.json", "value_sets/APNNames/values/0/localized", "เน็ต")
    (finding,) = copy.found("rejected_value", "telecom")
    assert "apn_settings/apn_name" in finding.message


def test_two_enum_values_with_one_translation_are_found(copy):
    for position in 0, 1:
        copy.set(
            "airline/th/data_model.json", f"value_sets/CabinClass/values/{position}/localized", "ชั้น"
        )
    (finding,) = copy.found("ambiguous_enum", "airline")
    assert "“business” and “economy”" in finding.message
    assert "0" in tasks_of(copy.found("perfect_play_fails", "airline"))


def test_a_translated_address_is_found(copy):
    copy.replace("retail/th/tasks.json", r"\"Bacolod\"", "บาโคลอด")
    (finding,) = copy.found("lost_value")
    assert finding.address == f"3/{STORY}/task_instructions"
    assert "Bacolod" in finding.source


def test_lost_identifiers_and_login_names_are_found(copy):
    copy.set("retail/th/tasks.json", f"1/{STORY}/known_info", "คุณชื่อ ถุ่ย Luong รหัสไปรษณีย์ 550000")
    found = copy.found("lost_identifier")
    assert [finding.message.split("“")[1].split("”")[0] for finding in found] == [
        "#S310112",
        "Thuy",
    ]
    assert tasks_of(found) == ["1"]


def test_a_tool_name_lost_from_a_policy_is_found(copy):
    copy.replace("telecom/th/tech_support_manual.md", "reseat_sim_card", "ใส่ซิมใหม่")
    (finding,) = copy.found("lost_identifier", "telecom")
    assert finding.file.endswith("th/tech_support_manual.md")


def test_answers_that_only_english_matches_are_found(copy):
    copy.set("retail/tasks.json", "0/evaluation_criteria/communicate_info", ["refund", "1140"])
    assert not copy.found("fragile_answer", language="en")
    assert [finding.severity for finding in copy.found("fragile_answer")] == ["error", "warning"]
    assert len(copy.found("fragile_answer", repairs=Repairs(locale_numbers=True))) == 1


def test_a_product_with_two_names_is_found(copy):
    copy.replace("retail/th/db.json", COOKER, "เครื่องหุงข้าว", 1)
    in_records, in_tasks = copy.found("inconsistent_name")
    assert in_records.source == "Rice Cooker"
    assert COOKER in in_records.message
    assert "1" in in_tasks.task_ids


def test_text_left_in_english_is_found(copy, starter):
    english = starter.tasks("retail")[1].user_scenario.instructions.reason_for_call
    copy.set("retail/th/tasks.json", f"1/{STORY}/reason_for_call", english)
    shutil.copy(copy.path("retail/policy.md"), copy.path("retail/th/policy.md"))
    shutil.copy(copy.path("retail/db.json"), copy.path("retail/th/db.json"))
    found = copy.found("untranslated")
    assert [f.file.rpartition("/")[2] for f in found] == ["tasks.json", "policy.md", "db.json"]


def test_a_stale_file_is_found(copy):
    copy.replace("retail/policy.md", "\n", "\nA new rule.\n", 1)
    assert [finding.file for finding in copy.found("stale_file")] == [
        "tau2/domains/retail/th/policy.md"
    ]


def test_changed_numbers_and_expected_actions_are_found(copy):
    copy.set("retail/th/db.json", "products/52010/variants/5201001/price", "๓๙")
    copy.replace("retail/th/tasks.json", '"ordered by mistake"', '"no longer needed"')
    in_task, in_records = copy.found("changed_data")[:2]
    assert in_task.task_ids == ("0",)
    assert in_records.address.endswith("5201001/price")


@pytest.mark.parametrize(
    "text",
    [
        COOKER.encode().decode("cp1252", "ignore"),
        "Nồi cơm điện".encode().decode("latin-1"),
        unicodedata.normalize("NFD", "Nồi cơm điện"),
        "หม้อ\ufffd",
        "หม้อ\ud800",
        "หม้อ __PH_0__",
        "\\u0e2b",
        "??????",
    ],
    ids=range(8),
)
def test_damaged_text_is_found(copy, text):
    copy.set("retail/th/tasks.json", "1/user_scenario/persona", text)
    assert tasks_of(copy.found("bad_encoding")) == ["1"]


def test_a_missing_file_or_one_in_another_encoding_is_reported(copy):
    copy.path("retail/th/policy.md").write_bytes("นโยบาย".encode("cp874"))
    assert copy.found("bad_encoding")[0].file.endswith("th/policy.md")
    copy.path("airline/th/db.json").unlink()
    (finding,) = copy.found("unusable_cell", "airline")
    assert finding.cells == ("l2_domain/airline/th",)


def test_text_that_fasttext_takes_for_another_language_is_found(copy, model):
    shutil.copy(copy.path("retail/tasks.json"), copy.path("retail/th/tasks.json"))
    (finding,) = copy.found("mislabelled_text", detector=model)
    assert "'en'" in finding.message


def test_one_cells_flags_and_idle_passes_can_be_had_alone(copy):
    copy.replace("retail/th/tasks.json", r"\"Bacolod\"", "บาโคลอด")
    copy.replace("retail/th/tools.json", "'no longer needed'", "'ไม่เอาแล้ว'")
    pack = open_pack(copy.folder)
    for scenario, expected in {
        "l2_interaction": {},
        "l2_tools": {"7": ["rejected_value"]},
        "l2_domain": {"7": ["rejected_value"], "3": ["lost_value"]},
    }.items():
        cell = compile_cell(pack, CellId(scenario, "retail", "th"))
        assert flagged_tasks(cell, cell.tasks()) == expected
        assert idle_passes(cell, cell.tasks()) == {"5"}


def test_the_command_prints_text_as_text_and_writes_json(copy, cli, tmp_path):
    copy.set("retail/th/db.json", "products/52010/name", "[/red]\x1b[2J\ud800")
    scope = ("audit", "--data", copy.folder, "--domains", "retail", "--languages", "TH")
    status, output = cli(*scope, "--json", "found.json", "--show", "inconsistent_name")
    assert status == 0
    assert "[/red]\\x1b" in output
    written = json.loads((tmp_path / "found.json").read_text("utf-8"))
    assert {"bad_encoding", "inconsistent_name"} < {finding["check"] for finding in written}
    assert {(f["domain"], f["language"]) for f in written} == {("retail", "th")}
    assert written[-1]["task_ids"] == ["5"]
    assert "fastText is wrong" in cli(*scope)[1]


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--languages", "thia", "Unknown language"),
        ("--show", "idle_passes", "Did you mean 'idle_pass'"),
        ("--task-split-name", "bsae", "Did you mean 'base'"),
        ("--json", "no/folder/found.json", "folder that exists"),
    ],
)
def test_bad_options_are_refused(cli, flag, value, message):
    status, output = cli("audit", "--data", "starter", flag, value)
    assert (status, message in output) == (2, True)

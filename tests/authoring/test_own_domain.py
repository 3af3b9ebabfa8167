import json
import re
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest

from seatau_harness import InputError, open_pack
from seatau_harness.cli.status import INCOMPLETE
from seatau_harness.common.files import parse_yaml
from seatau_harness.localization.packs.task_file import TaskFile
from seatau_harness.localization.packs.task_saving import add_task
from seatau_harness.metrics.audit.run import audit
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.own_domain import (
    BANK,
    CHOSEN,
    DOMAIN,
    TOOLS,
    bank_cell,
    edit,
    forget_modules,
    write_bank,
)
from support.reports import unpacked
from support.sweeps import episodes

DOCS = Path(__file__).parents[2] / "docs"
OTHERS = ("--user-llm", "scripted/gold", "--judge-llm", "scripted/gold", "--store", "s.db")
GOLD = (*CHOSEN, "--agent-llm", "scripted/gold", *OTHERS, "--no-report")
AGENTS = """
async def finish(session, text="ค่ะ"):
    while await session.say(text):
        text = "ค่ะ"

async def hasty(session):
    await session.call("block_card", {"account_id": "AC-102", "reason": "lost"})
    await finish(session)

async def leaky(session):
    await finish(session, await session.call("get_account", {"account_id": "AC-102"}))

async def buddhist(session):
    await session.call("verify", {"account_id": "AC-102", "pin": "7730"})
    await session.call("book_visit", {"account_id": "AC-102", "day": "2573-03-15"})
    await finish(session)
"""


@pytest.fixture
def bank(tmp_path, monkeypatch):
    write_bank(tmp_path, monkeypatch)


def test_the_pages_commands_lead_to_a_thai_and_english_report(cli, monkeypatch, no_figures):
    forget_modules(monkeypatch)
    page = (DOCS / "guides/own-domain.md").read_text("utf-8")
    block = re.search(r"```sh\n(.*?)```", page, re.S)[1]
    outputs = []
    for program, *words in map(shlex.split, block.replace("\\\n", "").splitlines()):
        if program == "cd":
            monkeypatch.chdir(*words)
        else:
            status, output = cli(*words)
            assert status == 0, output
            outputs.append(output)
    for printed in re.findall(r"seatau-harness .*", outputs[0]):
        assert printed.split() == [w for w in printed.split() if w in block.split()]
    assert "does nothing passes: fraud (if the judge agrees)." in outputs[1]

    files = [TOOLS, *Path("tau2").rglob("*.*")]
    assert len(files) == 3
    assert sum(len(file.read_bytes().splitlines()) for file in files) <= 150
    gold = [one for one in episodes("seatau.db") if one.agent_label == "scripted/gold"]
    assert {str(one.plan.cell) for one in gold} == {
        f"source/{BANK}/th",
        f"l2_interaction/{BANK}/en",
    }
    assert [(one.reward, one.agent_language_correctness) for one in gold] == [(1, 1)] * 10
    assert "gap to th " in outputs[2]
    page = Path("seatau-report-default/index.html").read_text("utf-8")
    assert "Gap to Thai" in page and f">{BANK}" not in page and ">bank<" in page
    assert "5 tasks of bank" in page and f"of {BANK}" not in page


def test_the_dry_run_names_the_source_language(bank, cli):
    cells = "--scenarios", "source", "l2_interaction", "--languages", "en"
    output = cli("sweep", *GOLD, *cells, "--dry-run")[1]
    assert "gap to Thai" in output and "Thai passes" in output


def test_data_check_names_a_verification_that_cannot_fail(bank, cli, monkeypatch):
    assert "lift a rule" not in cli("data", "check", *CHOSEN)[1]
    edit(TOOLS, "raise ToolError(", "return (")
    forget_modules(monkeypatch)
    assert "verify with a wrong pin" in " ".join(cli("data", "check", *CHOSEN)[1].split())


def test_wrong_agents_fail_and_the_report_names_why(bank, cli, no_figures):
    Path("wrong_agents.py").write_text(AGENTS, "utf-8")
    cases = {
        "hasty": ("lost_card", "verify before any write", "In turn 2 the agent called block_card"),
        "leaky": ("fraud", "no balance before verification", "In turn 4 the agent said 98450"),
        "buddhist": ("visit", "book_visit.day", "a Buddhist-era year"),
    }
    for agent, (task, cause, shown) in cases.items():
        chosen = "--agent", f"wrong_agents:{agent}", "--task-ids", task, "--name", agent
        status, output = cli("sweep", *CHOSEN, *chosen, *OTHERS, "--no-report")
        assert status == 0, output
        [episode] = episodes(name=agent)
        assert episode.reward == 0 and cause in str(episode.failure)
        assert shown in " ".join(cli("show", "--store", "s.db", "--name", agent)[1].split())
    assert cli("report", "--store", "s.db", "--out", "report")[0] == 0
    viewer = str([unpacked(file) for file in Path("report/episodes").glob("*.js")])
    assert [shown for *_, shown in cases.values() if shown not in viewer] == []
    page = Path("report/index.html").read_text("utf-8")
    assert "Rule broken" in page and "Wrong argument" in page


def test_a_regression_is_found_against_the_source_language(bank, cli):
    Path("thai_only.py").write_text(
        AGENTS + "\nasync def agent(session):\n"
        "    await (finish if session.language == 'th' else leaky)(session)\n",
        "utf-8",
    )
    cells = "--scenarios", "source", "l2_interaction", "--languages", "en", "--task-ids", "fraud"
    agent = "--agent", "thai_only:agent", "--no-report"
    assert cli("sweep", *CHOSEN, *cells, *agent, *OTHERS)[0] == 0
    status, output = cli("show", "--store", "s.db", "--regressed", "--domains", "bank")
    assert status == 0 and "l2_interaction" in output and "98450" in output


def test_a_listed_assertion_is_counted(bank, cli):
    assert cli("sweep", *GOLD, "--task-ids", "fraud", "--judge-llm", "scripted/idle")[0] == 0
    assert [one.reward for one in episodes()] == [0]


def test_a_bug_in_a_tool_fails_the_episode_with_its_traceback(bank, cli):
    edit(TOOLS, '["card"] = reason', '["card"] = raeson')
    assert cli("sweep", *GOLD, "--task-ids", "lost_card")[0] == INCOMPLETE
    [episode] = episodes()
    assert episode.status == "failed"
    assert re.search(
        r'bank_domain.py", line \d+, in block_card.*NameError', episode.fault.message, re.S
    )
    assert "NameError" in cli("data", "check", *CHOSEN)[1]


def test_an_edited_tool_changes_what_its_episodes_rest_on(bank, monkeypatch):
    digests = [bank_cell().digest]
    for old, new in ("# `edit` gives", "# It gives"), ("-= amount", "-= amount + 1"):
        edit(TOOLS, old, new)
        forget_modules(monkeypatch)
        digests.append(bank_cell().digest)
    assert digests[0] == digests[1] != digests[2]


def test_an_empty_policy_is_refused(bank):
    (DOMAIN.parent / "policy.md").write_text("\n")
    with pytest.raises(InputError, match=r"policy\.md is empty"):
        bank_cell()


def test_an_async_tool_is_refused(bank, cli):
    edit(TOOLS, "def block_card", "async def block_card")
    status, output = cli("sweep", *GOLD)
    assert status == 2 and "block_card is async" in output


def test_data_check_names_all_problems_at_once(bank, cli):
    edit(DOMAIN, "until: verify", "until: verfy")
    edit(DOMAIN, "/accounts/*/balance", "/accounts/*/balanse")
    edit(DOMAIN, "communicate_info: [15200]", "say: [15200]")
    edit(DOMAIN, "amount: 500", "amount: 50000")
    edit(DOMAIN, "reason: lost", "reason: หาย")
    edit(DOMAIN, "name: book_visit", "name: book")
    edit(DOMAIN, "tasks:\n", "tasks:\n  - {id: bare, user_scenario: Hello}\n")
    (DOMAIN.parent / "policy.md").unlink()
    status, output = cli("data", "check", *CHOSEN)
    assert status == 2
    for problem in (
        "8 problems",
        "The pack has no tau2/domains/bank/policy.md",
        "domain.yaml, rule 2: Unknown tool 'verfy'",
        "no value at /accounts/*/balanse",
        "domain.yaml, task 'bare', at evaluation_criteria: Nothing is listed",
        "task 'balance', at evaluation_criteria/say: this key is not known",
        "task 'bill', at evaluation_criteria/actions/1: pay_bill refuses",
        "task 'lost_card', at evaluation_criteria/actions/1: Invalid arguments",
        "task 'visit', at evaluation_criteria/actions/1: Unknown assistant tool 'book'",
    ):
        assert problem in output
    assert cli("sweep", *GOLD)[0] == 2


def test_expected_actions_that_break_a_rule_do_not_pass(bank, cli):
    edit(DOMAIN, "rules:\n", "rules:\n  - {never_call: pay_bill}\n")
    status, output = cli("data", "check", *CHOSEN)
    assert status == 2 and "task 'bill': its expected actions do not score 1" in output


def test_all_missing_files_of_a_translation_are_named_and_a_persons_are_not_stale(bank, cli):
    (english := DOMAIN.parent / "en").mkdir()
    (english / "policy.md").write_text("Verify first.")
    output = cli("data", "check", *CHOSEN)[1]
    assert re.search("no .*/en/tools.json, no .*/en/db.json, no .*/en/tasks.json", output)
    assert "No translation is stale." in output


def test_a_value_that_the_schema_offers_is_not_lost(bank):
    thai, folder = open_pack("."), DOMAIN.parent / "vi"
    folder.mkdir()
    for name in "policy.md", "db.json", "tasks.json":
        (folder / name).write_bytes(thai.read(f"tau2/domains/bank/{name}"))
    (folder / "tools.json").write_text(
        json.dumps(dict.fromkeys(bank_cell().domain.agent_tools, "-"))
    )
    edit(DOMAIN, "คุณทำบัตรหาย", "Your card is lost. ")
    checks = {finding.check for finding in audit(open_pack("."), domains=[BANK])}
    assert "idle_pass" in checks and not checks & {"lost_value", "unusable_cell"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda task: task.update(criteria=task.pop("evaluation_criteria")), "belongs under"),
        (lambda task: task["evaluation_criteria"].update(reward_basis=[]), "any agent would pass"),
    ],
)
def test_lost_criteria_are_refused_in_a_built_in_domain_too(starter, change, cause):
    task = starter.task_file("retail").fields(starter.task_file("retail").ids[0])
    change(task)
    with pytest.raises(InputError, match=cause):
        TaskFile("tasks.json", [task])[task["id"]]


def test_a_sweep_that_has_begun_keeps_its_scoring(cli, monkeypatch):
    shutil.copytree(DOCS / "examples/library", ".", dirs_exist_ok=True)
    monkeypatch.syspath_prepend(".")
    flags = "--data", "pack", "--domains", "library_domain:LIBRARY", "--agent-llm", "scripted/gold"
    sweep = "sweep", *flags, *OTHERS, "--no-report"
    assert cli(*sweep, "--no-sound-scoring")[0] == 0
    assert cli(*sweep, "--num-trials", 2)[0] == 0
    with Store("s.db") as store:
        played = Results(store).episodes("default")
        bases = [one.score.info["reward_basis"] for one in played if one.task_id == "renew"]
    assert bases == [["DB", "COMMUNICATE"]] * 2
    assert cli(*sweep, "--sound-scoring")[0] == 2


def test_a_conversation_becomes_a_task_that_passes(bank, cli, monkeypatch):
    lines = iter(
        [
            'verify(account_id="AC-102", pin="7730")',
            'pay_bill(account_id="AC-102", amount=0)',
            'block_card(account_id="AC-102", reason="stolen")',
            "/stop",
        ]
    )
    monkeypatch.setattr("builtins.input", lambda _: next(lines))
    before = DOMAIN.read_text("utf-8")
    play = "play", "agent", "--data", ".", "--domain", BANK, "--task-id", "lost_card", *OTHERS
    status, output = cli(*play, "--record", "--save-task", DOMAIN)
    assert status == 0 and "Saved as task lost_card_2" in output
    assert DOMAIN.read_text("utf-8").startswith(before)
    saved = bank_cell().task("lost_card_2")
    assert [(one.name, one.arguments.get("reason")) for one in saved.actions] == [
        ("verify", None),
        ("block_card", "stolen"),
    ]
    assert "score 1 in 6 tasks" in cli("data", "check", *CHOSEN)[1]
    [shown] = parse_yaml(cli("show", "--store", "s.db", "--as-task")[1].encode(), "shown")
    assert shown == parse_yaml(DOMAIN.read_bytes(), "saved")["tasks"][-1] | {"id": "lost_card_3"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\n",
        "- id: a",
        "tasks:\n- id: a\n# the data\ndb: {}\n",
        "tasks:\n  - {id: a}\ndb: {}",
    ],
)
def test_a_task_is_added_wherever_the_list_is(tmp_path, text):
    (path := tmp_path / "tasks.yaml").write_text(text)
    key = add_task(path, {"id": "a", "ticket": "one\ntwo"})
    found = parse_yaml(path.read_bytes(), "f")
    assert (found["tasks"] if "db" in text else found)[-1] == {"id": key, "ticket": "one\ntwo"}
    assert key == ("a_2" if "id" in text else "a")


def test_the_schema_takes_the_example_and_finds_a_slip(bank):
    schema = json.loads(Path(".domain.schema.json").read_bytes())
    assert (DOMAIN.parent / re.search(r"\$schema=(.*)", DOMAIN.read_text("utf-8"))[1]).exists()
    jsonschema.validate(parse_yaml(DOMAIN.read_bytes(), "f"), schema)
    edit(DOMAIN, "nl_assertions", "assertions")
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(parse_yaml(DOMAIN.read_bytes(), "f"), schema)


def test_no_file_is_overwritten_and_opening_a_pack_runs_no_code(bank, cli):
    TOOLS.write_text("open('ran', 'w').close()")
    assert cli("domain", "new", "bank", "--out", ".")[0] == 2
    status, output = cli("data", "check", "--data", ".")
    assert status == 2 and "--domains module:OBJECT" in output
    assert TOOLS.read_text().startswith("open") and not Path("ran").exists()

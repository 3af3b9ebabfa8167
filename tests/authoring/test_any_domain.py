"""Every domain translates into a pack that runs, or is refused before a model is paid."""

import json
import re
from pathlib import Path

import pytest

from seatau_harness.authoring.auditing import own_findings
from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import ToolCall
from seatau_harness.domains.retrieval import Retrieval
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.localization.packs.staleness import stale_files
from support import banking
from support.own_domain import CHOSEN, DOMAIN, TOOLS, edit, forget_modules, write_bank
from support.server import Provider, completion
from support.sweeps import results
from support.talk import cell_of, converse, scored
from support.translator import Translator, pseudo, texts_sent

BANK = Path("tau2/domains", banking.DOMAIN)
CLOSE = """Close a card for good.

Args:
    reason (string): Why it is closed: lost, stolen, or account_closing
"""


@pytest.fixture
def bank(tmp_path, change):
    """With upstream's prompts, which cannot name a language."""
    closing = banking.hidden("close_debit_card_4721", card_id="card", reason="lost")
    folder = banking.write_pack(tmp_path / "bank", [*banking.TASKS, banking.task(3, [], *closing)])
    change(folder / "prompts.json", lambda p: [p.pop(key) for key in list(p) if "language" in key])
    change(folder / BANK / "en/tools.json", lambda docs: docs.update(close_debit_card_4721=CLOSE))
    rows = {
        "users": {"data": {"1": {"name": "Dara Quill"}}},
        "accounts": {"data": {"2": {"level": "Teal Account", "description": "ATM AT RHO-BANK"}}},
    }
    change(folder / BANK / "db.json", lambda tables: tables.update(rows))
    hours = {"content": "A Teal Account can be opened at nine, and never on a Sunday."}
    change(folder / BANK / "documents/hours.json", lambda document: document.update(hours))
    return folder


def malay(variant, scenario="l2_domain"):
    cell_id = CellId(scenario, banking.DOMAIN, "ms")
    return compile_cell(open_pack("mine"), cell_id, retrieval=Retrieval(variant))


def reply(cell, name, **arguments):
    call = ToolCall("1", name, arguments, "assistant")
    return cell.environment(cell.tasks()[0]).execute(call).content


def test_banking_is_translated_with_its_policy_documents_and_hidden_tools(
    translate, provider, bank
):
    status, output = translate(data=bank)
    assert status == 0, output
    cell = malay("golden_retrieval")
    policy = cell.policy(task=cell.task("task_2"))  # which names a document by its English title
    assert policy.startswith(pseudo("Help the customer.")) and "Malay" in policy
    assert f"## {pseudo('Opening hours')}\n\n{pseudo('A')} Teal Account {pseudo('can')}" in policy
    unlocked = reply(
        cell, "unlock_discoverable_agent_tool", agent_tool_name="close_debit_card_4721"
    )
    assert pseudo("Close a card for good.") in unlocked
    assert re.search(r"reason: string \(required\) - .*lost, stolen, .* account_closing", unlocked)
    assert [scored(converse(cell, task)).reward for task in cell.tasks()] == [1, 1, 1]
    frozen = converse(cell, cell.task("task_1"))
    assert pseudo("The text frozen.") in str(frozen.messages)

    found = reply(malay("bm25"), "KB_search", query=pseudo("overdraft"))
    assert found.startswith(f"1. {pseudo('Fees')}\n")
    assert malay("full_kb", "l2_interaction").policy().startswith("Help the customer.")
    assert not re.search("Dara|RHO-BANK", " ".join(texts_sent(provider)))
    assert own_findings(open_pack("mine"), "ms", [banking.DOMAIN], None) == []

    assert translate(data=bank)[0] == 0 and provider.calls == []
    Path("mine", BANK, "ms/documents/fees.json").unlink()
    with pytest.raises(InputError, match=r"has no .*ms/documents/fees\.json"):
        malay("bm25")


@pytest.mark.parametrize("lost", ["prompts/components/head.md", "en/tool_texts.json"])
def test_a_pack_that_would_not_run_is_refused_before_a_model_is_paid(
    translate, provider, bank, lost
):
    (bank / BANK / lost).unlink()
    status, output = translate(data=bank)
    assert (status, provider.calls) == (2, []) and Path(lost).name in output
    assert not Path("mine").exists()


def test_upstreams_telecom_gains_the_prompts_and_fixed_replies_that_it_lacks(
    translate, tmp_path, starter
):
    for name in starter.files():
        if re.match(r"tau2/(user_sim|domains/telecom/(en/)?[^/]+$)", name):
            (path := tmp_path / "upstream" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(starter.read(name))
    prompts = {
        key: {"text": starter.prompt(key), "file": "src/tau2/prompts.py"}
        for key in starter.parse("prompts.json")
        if "language" not in key
    }
    (tmp_path / "upstream/prompts.json").write_text(json.dumps(prompts))
    assert translate(data=tmp_path / "upstream")[0] == 0
    pack = open_pack("mine")
    cell = cell_of(pack, "telecom", "l2_domain", "ms")
    assert pack.edition.name == "tau2" and "Malay" in cell.user_instruction
    assert cell.mapping.reply("Line resumed successfully") == pseudo("Line resumed successfully")


@pytest.mark.parametrize(
    "matrix",
    [
        'scenarios = ["english", "l2_domain"]',
        'parts = [{scenarios = ["english"]}, {scenarios = ["l2_domain"]}]',
    ],
)
def test_one_sweep_searches_each_language_by_its_own_embeddings(cli, translate, bank, matrix):
    def search_once(call):
        if call.role == "user":
            return completion("###STOP###" if call.turn else "Hello")
        if call.role == "agent":
            word = pseudo("overdraft") if "Malay" in call.messages[0]["content"] else "Sunday."
            search = [("KB_search", {"query": word})]
            return completion("Done") if call.turn else completion(None, search)
        return banking.service_reply(call)

    translate(data=bank)
    with Provider(search_once) as models:
        flags = models.flags(["--data", "mine", "--retrieval-config", "openai_embeddings"])
        Path("default.toml").write_text(matrix)
        status, output = cli("sweep", "default.toml", *flags, "--num-tasks", 1)
    assert status == 0, output
    replies = (m for *_, messages in results().values() for m in messages if m.role == "tool")
    firsts = {reply.content.partition("\n")[0] for reply in replies}
    assert firsts == {"1. Opening hours", f"1. {pseudo('Fees')}"}


THAI = re.compile("[\u0e00-\u0e7f]+")


def romanised(text):
    return THAI.sub(lambda run: "".join(chr(97 + ord(c) % 26) for c in run[0]) + " ", text)


def test_a_thai_domain_translates_into_english_and_then_into_another_language(
    cli, provider, monkeypatch, tmp_path
):
    assert cli("domain", "new", "vault", "--language", "th", "--out", "own")[0] == 0
    monkeypatch.chdir("own")
    monkeypatch.syspath_prepend(tmp_path / "own")
    name, source = "vault_domain:VAULT", Path("tau2/domains/vault/domain.yaml")
    told = "communicate_info: [ติดต่อสาขา]\n      nl_assertions:"
    text = source.read_text("utf-8").replace("nl_assertions:", told)
    source.write_text(text.replace("balance: 98450,", "balance: 98450, branch: สีลม,"), "utf-8")
    provider.behaviour = Translator(translate=romanised)
    for code in ("en", "vi"):
        status, output = cli(
            "translate", "--domains", name, "--language", code, "--out", ".", "--no-preflight",
            "--translate-llm", "openai/translator", "--api-base", provider.url,
        )  # fmt: skip
        assert status == 0, output
        pack = open_pack(Path.cwd())
        cell = compile_cell(pack, CellId("l2_domain", name, code))
        found = own_findings(pack, code, [name], None)
        found = [one.message for one in found if one.cells != (f"l2_interaction/{name}/{code}",)]
        assert found == ["The database's `branch` stays in Thai, as in “สีลม”."]
        assert stale_files(pack, "vault", code) == {}
        assert [scored(converse(cell, task)).reward for task in cell.tasks()] == [1] * 5
        tasks = [task.model_dump() for task in cell.tasks()]
        refusal = reply(cell, "verify", account_id="AC-101", pin="0")
        assert not THAI.search(str([cell.policy(), cell.agent_schemas, tasks, refusal]))
        assert "PIN" in refusal and "2030" in cell.task("visit").user_scenario.instructions
        assert "สมชาย" in reply(cell, "get_account", account_id="AC-101")
    assert "from Thai into Vietnamese" in provider.calls[-1].messages[0]["content"]
    assert not Path("tau2/domains/vault/tasks.json").exists() and "zh" in pack.languages


def test_an_edited_domain_is_not_compared_with_its_old_translation(
    cli, provider, monkeypatch, tmp_path
):
    def run(*words):
        forget_modules(monkeypatch)
        return cli(*words, *CHOSEN)

    def translate():
        model = "--translate-llm", "openai/translator", "--api-base", provider.url
        assert run("translate", "--language", "vi", "--out", ".", "--no-preflight", *model)[0] == 0

    def plan(scenario):
        models = (f"--{role}-llm=scripted/gold" for role in ("agent", "user", "judge"))
        return run("sweep", "--languages", "vi", "--scenarios", scenario, *models, "--dry-run")

    write_bank(tmp_path, monkeypatch)
    edit(DOMAIN, "  accounts:\n", "  accounts:\n    kh-7: {name: A}\n")
    task = "{id: a, user_scenario: ถามเรื่อง kh-7 ด้วย, evaluation_criteria: {actions: []}}"
    edit(DOMAIN, "tasks:\n", f"tasks:\n  - {task}\n")
    provider.behaviour = Translator(translate=lambda text: pseudo(romanised(text)))
    translate()
    assert "kh-7" in open_pack(".").text("tau2/domains/bank/vi/tasks.json")

    edit(DOMAIN, "balance: 98450", "balance: 5")
    assert plan("l2_tools")[0] == 0  # which reads no translated database
    edit(TOOLS, 'pin: str):\n    """', 'pin: str):\n    """ก่อนอื่น ')
    status, output = plan("l2_domain")
    assert status == 2 and "vi/db.json" in output and "vi/tools.json" in output
    assert "the domain's code has changed" in run("data", "check")[1]
    translate()
    assert plan("l2_domain")[0] == 0
    assert "No translation is stale." in run("data", "check")[1]

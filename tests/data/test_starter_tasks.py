"""Every task of the starter pack can be won, has to be earned, and is fair in every language."""

import pytest

from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.metrics.audit.run import audit
from seatau_harness.metrics.languages.language import LanguageDetector, find_detector_file
from support.talk import cell_of, converse, scored

REFUSALS = {"airline": ["2"], "retail": ["5"], "telecom": [], "telecom-workflow": []}


@pytest.fixture(scope="module", params=REFUSALS)
def cells(request, starter):
    planned = plan_cells(starter, domains=[request.param], tool_mixes=starter.mixes)
    assert len(planned) == 1 + 3 * 5 + 4  # English, three scenarios in five languages, the mixes
    return [compile_cell(starter, cell_id) for cell_id in planned]


def passed(cell, model, **options):
    return [t.id for t in cell.tasks() if scored(converse(cell, t, model, **options)).reward == 1]


def test_gold_wins_every_task_of_every_cell_without_a_failed_call(cells):
    for cell in cells:
        assert len(cell.tasks()) == 8
        for task in cell.tasks():
            conversation = converse(cell, task)
            assert not any(message.error for message in conversation.messages), (cell.id, task.id)
            assert scored(conversation).reward == 1, (cell.id, task.id)


def test_every_expected_action_runs(cells):
    for cell in cells:
        for task in cell.tasks():
            assert cell.environment(task).perform(task.actions) == [], (cell.id, task.id)


def test_doing_nothing_passes_only_the_intended_refusals(cells):
    for cell in cells:
        assert passed(cell, "idle") == REFUSALS[cell.id.domain], cell.id


@pytest.mark.parametrize("domain", ["telecom", "telecom-workflow"])
def test_every_ticket_can_be_settled_alone(starter, domain):
    translated = [cell_of(starter, domain, "l2_domain", code) for code in starter.second_languages]
    for cell in [cell_of(starter, domain), *translated]:
        assert all(task.ticket for task in cell.tasks())
        assert len(passed(cell, "gold", agent="llm_agent_solo")) == 8, cell.id
        assert passed(cell, "idle", agent="llm_agent_solo") == [], cell.id


@pytest.mark.parametrize("domain", ["airline", "retail", "telecom"])
def test_no_expected_write_can_be_left_out(starter, domain):
    cell = cell_of(starter, domain)
    writes = [
        (task, action)
        for task in cell.tasks()
        for action in task.actions
        if cell.domain.tool(action.name).kind == "write"
    ]
    assert len(writes) >= 8
    for task, skipped in writes:
        rest = tuple(action for action in task.actions if action is not skipped)
        criteria = task.evaluation_criteria.model_copy(update={"actions": rest})
        conversation = converse(cell, task.model_copy(update={"evaluation_criteria": criteria}))
        conversation.task = task
        assert scored(conversation).reward == 0, (task.id, skipped.name)


def test_the_audit_finds_only_the_intended_refusals(starter):
    findings = audit(starter, detector=LanguageDetector(find_detector_file(None)))
    assert {(f.check, f.domain, f.language, f.task_ids) for f in findings} == {
        ("idle_pass", domain, code, tuple(ids))
        for domain, ids in REFUSALS.items()
        for code in starter.languages
        if ids
    }

"""The importer, on a checkout whose texts are our own."""

import json

import pytest

from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.domains.banking.texts import PASSAGES
from seatau_harness.localization.fetching.banking import banking_files
from seatau_harness.localization.packs.contents import Held, read

DATA, SOURCE = "data/tau2/domains/banking_knowledge/", "src/tau2/domains/banking_knowledge/"


def tools_source():
    """Each passage starts inside an f-string, and has strings before and after it."""
    lines = ["class KnowledgeTools:"]
    for tool, places in grouped(PASSAGES.values(), lambda place: place.tool).items():
        lines += ["    @is_discoverable_tool(WRITE)", f"    def {tool}(self, card):"]
        lines.append(f'        """Quotes {places[0].opening}."""')
        for place in places:
            rest = "".join(f'"line {number}", ' for number in range(2, place.strings + 2))
            lines.append(f'        parts = [f"Card {{card}}. {place.opening} ", {rest}]')
    lines += ["class KnowledgeUserTools:", "    @is_tool(READ)", "    def look(self): 'Look.'"]
    return "\n".join([*lines, "    def helper(self): 'No tool.'"])


def checkout():
    files = {
        f"{SOURCE}tools.py": tools_source(),
        f"{SOURCE}retrieval_mixins.py": "class A:\n    @is_tool(READ)\n    def grep(self): 'Grep.'",
        f"{DATA}tasks.json": '[{"id": "stale"}]',
        f"{DATA}tasks/task_010.json": '{"id": "task_010"}',
        f"{DATA}tasks/task_002.json": '{"id": "task_002"}',
    }
    for name in "db.json", "documents/a.json", "prompts/components/b.md", "tasks_voice.json":
        files[DATA + name] = "{}"
    return {name: Held(text.encode()) for name, text in files.items()}


def test_a_checkout_gives_the_packs_tasks_tools_and_texts():
    made = {
        name.partition("banking_knowledge/")[2]: json.loads(read(content))
        for name, content in banking_files(checkout()).items()
    }
    assert made.pop("tasks.json") == [{"id": "task_002"}, {"id": "task_010"}]
    assert made.pop("en/user_tools.json") == {"look": "Look."}
    assert list(made.pop("en/tools.json"))[:2] == ["grep", "get_atm_deposit_images_8473"]
    texts = made.pop("en/tool_texts.json")
    assert texts["velocity_cleared"] == "The card is now \nline 2\nline 3"
    assert texts["referral_share"] == "Share your referral "
    assert made.keys() == {"db.json", "documents/a.json", "prompts/components/b.md"}


@pytest.mark.parametrize(
    ("wording", "count"), [("Frozen:", 0), ('While frozen:", "While frozen:', 2)]
)
def test_a_passage_that_has_changed_is_refused(wording, count):
    changed = Held(tools_source().replace(". While frozen:", f". {wording}").encode())
    with pytest.raises(InputError, match=f"'While frozen:' in freeze_debit_card_3892, .* {count}"):
        banking_files(checkout() | {f"{SOURCE}tools.py": changed})

"""A small banking pack of our own, and the stand-in services that the recordings had."""

import base64
import hashlib
import json
from functools import cache

import numpy as np

from seatau_harness.common.cell_id import CellId
from seatau_harness.domains.banking import AGENT, USER
from seatau_harness.domains.banking.retrieval.tools import TOOLS
from seatau_harness.domains.banking.retrieval.variants import VARIANTS
from seatau_harness.domains.banking.texts import PASSAGES
from seatau_harness.domains.retrieval import Retrieval
from seatau_harness.domains.services import Grades, Similarities
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import starter_pack
from support.server import completion

RECORDED = "reference/banking"
DOMAIN = "banking_knowledge"
CELL = CellId("english", DOMAIN, "en")
DOCUMENTS = {
    "cards_(1)": ("Lost cards", "Freeze a lost card with freeze_debit_card_3892. No fee applies."),
    "fees": ("Fees", "The wire fee is $25. The overdraft FEE is $30. " + "a" * 40 + "!"),
    "hours": ("Opening hours", "Branches open at nine — never on Sundays."),
}


def task(number, required, *actions, basis="DB"):
    expected = [
        {"action_id": str(position), "name": name, "arguments": arguments}
        for position, (name, arguments) in enumerate(actions)
    ]
    return {
        "id": f"task_{number}",
        "user_scenario": {"instructions": f"You are customer {number}."},
        "evaluation_criteria": {"actions": expected, "reward_basis": [basis]},
        "required_documents": required,
        "user_tools": [],
    }


def hidden(tool, **arguments):
    """The two calls that use a hidden tool."""
    named = {"agent_tool_name": tool}
    return (
        ("unlock_discoverable_agent_tool", named),
        ("call_discoverable_agent_tool", named | {"arguments": json.dumps(arguments)}),
    )


FREEZE = hidden("freeze_debit_card_3892", card_id="card")
TASKS = [task(1, ["cards_(1)"], *FREEZE), task(2, ["Opening hours", "unknown"])]


def write_pack(folder, tasks=TASKS):
    files = {
        "tasks.json": tasks,
        "db.json": {"debit_cards": {"data": {"card": {"status": "ACTIVE"}}, "notes": ""}},
        "en/tools.json": dict.fromkeys([*TOOLS, *AGENT.by_name], "A tool."),
        "en/user_tools.json": dict.fromkeys(USER.by_name, "A tool."),
        "en/tool_texts.json": {key: f"The text {key}." for key in PASSAGES},
        "prompts/components/head.md": "Help the customer.",
    }
    for key, (title, content) in DOCUMENTS.items():
        files[f"documents/{key}.json"] = {"id": key, "title": title, "content": content}
    slots = {"required_docs": "{{required_documents}}", "full_kb": "{{full_knowledge_base}}"}
    for template, *_ in VARIANTS.values():
        files[f"prompts/{template}.md"] = "{{component:head}}\n" + slots.get(template, "")
    files = {f"tau2/domains/{DOMAIN}/{name}": content for name, content in files.items()}
    starter = starter_pack()
    for name in layout.GUIDELINES, layout.GUIDELINES_WITH_TOOLS:
        files[name] = starter.text(name)
    prompts = {"reranker": "Grade {} against {}", "embedding_query_instruction": "Find it"}
    files[layout.PROMPTS] = starter.parse(layout.PROMPTS) | prompts
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def banking_cell(pack, variant="no_knowledge", options=None):
    retrieval = Retrieval(variant, options)
    return pack.share(repr(retrieval), lambda: compile_cell(pack, CELL, retrieval=retrieval))


@cache
def embedding(text):
    vector = np.zeros(64)
    for word in text.lower().split():
        place, weight = _word(word)
        vector[place] += weight
    return vector


@cache
def _word(word):
    first, second = hashlib.sha256(word.encode()).digest()[:2]
    return first % 64, 1 + second / 256


def grade(prompt):
    return hashlib.sha256(prompt.encode()).digest()[0] % 13 - 1


def serve(dialogue):
    """Answer the requests of tools until there is none."""
    while request := dialogue.service_request:
        if isinstance(request, Similarities):
            texts = dialogue.conversation.cell.domain.knowledge.needs.documents
            documents, query = np.stack([embedding(t) for t in texts]), embedding(request.text)
            lengths = np.linalg.norm(documents, axis=1) * np.linalg.norm(query)
            dialogue.serve(documents @ query / lengths)
        elif isinstance(request, Grades):
            dialogue.serve([grade(prompt) for prompt in request.prompts])
        else:
            dialogue.serve(request.run())


def service_reply(call):
    """For a `Provider`: what OpenAI's and OpenRouter's services answer. None for other calls."""
    if call.request.path.endswith("/embeddings"):
        packed = call.body["encoding_format"] == "base64"
        vectors = (embedding(text).astype("<f4") for text in call.body["input"])
        data = [
            {"index": at, "embedding": base64.b64encode(v).decode() if packed else v.tolist()}
            for at, v in enumerate(vectors)
        ]
        return {"data": data[::-1], "usage": {"prompt_tokens": 1000, "total_tokens": 1000}}
    if call.model in ("gpt-5.2", "grades"):
        return completion(json.dumps({"relevance_score": grade(call.messages[0]["content"])}))
    return None

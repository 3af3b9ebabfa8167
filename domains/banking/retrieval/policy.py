"""A variant's policy: its template, with components and documents filled in."""

import re

from seatau_harness.domains.banking.retrieval.documents import DocumentCollection, joined
from seatau_harness.domains.banking.retrieval.variants import Variant
from seatau_harness.domains.retrieval import DomainFiles
from seatau_harness.domains.tasks import Task

TASK_SPECIFIC = "(Policy is task-specific - see 'policy' field in each simulation)"
_REQUIRED = "{{required_documents}}"
_DENSE = "The `KB_search_dense` tool uses **{}** with embedding model `{}` for dense retrieval."
_DENSE_IN_ANY_LANGUAGE = "`KB_search_dense`: **{}**, `{}`"


class Policy:
    def __init__(self, files: DomainFiles, variant: Variant, documents: DocumentCollection) -> None:
        text = re.sub(
            r"\{\{component:(\w+)\}\}",
            lambda slot: files.text(f"prompts/components/{slot[1]}.md"),
            files.text(f"prompts/{variant.template}.md"),
        )
        if embedder := variant.embedder:
            sentence = (_DENSE if files.is_english else _DENSE_IN_ANY_LANGUAGE).format(
                embedder.provider_title, embedder.model.rpartition("/")[2]
            )
            text = text.replace("{{all_tools_dense_instructions}}", sentence)
        self.template = text.replace("{{full_knowledge_base}}", joined(documents.all))
        self._documents = documents
        self._is_per_task = _REQUIRED in text
        self._filled: dict[tuple[str, ...], str] = {}

    def __call__(self, task: Task | None) -> str:
        if not self._is_per_task:
            return self.template
        if task is None:
            return TASK_SPECIFIC
        names = tuple(task.required_documents or ())
        if names not in self._filled:
            self._filled[names] = self.template.replace(_REQUIRED, self.required_text(task))
        return self._filled[names]

    def required_text(self, task: Task) -> str:
        required = self._documents.named(task.required_documents or ())
        return joined(required) or "(No documents provided)"

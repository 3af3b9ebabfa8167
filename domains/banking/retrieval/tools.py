"""The tools that a variant may add to the agent's."""

from collections.abc import Callable
from functools import partial
from typing import Any

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.retrieval.knowledge_base import Hits, KnowledgeBase
from seatau_harness.domains.banking.retrieval.sandbox import Workspace
from seatau_harness.domains.banking.retrieval.shell import blocked, reply_to
from seatau_harness.domains.services import BlockingCall, Serving
from seatau_harness.domains.tool import Function, Tool

# The benchmark prints measured times here, with which no request could ever be reused.
TIMING = "\n\n[Timing: retrieval=0ms, reranking=0ms, total=0ms]"


class SearchableBank(Bank):
    workspace: Workspace | None = None  # the shell's files, once a command that may write has run

    def __init__(self, knowledge: KnowledgeBase, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.knowledge = knowledge


def _read(owner: str) -> Callable[[Function], Tool]:
    return partial(Tool, kind="read", owner=owner)


@_read("KBSearchMixin")
def KB_search(db: SearchableBank, query: str) -> Serving[str]:
    base = db.knowledge
    hits = (yield from base.by_embedding(query)) if base.variant.embedder else base.by_bm25(query)
    if base.variant.reranks:
        hits = yield from base.reranked(query, hits)
    return _found(db, hits)


@_read("KBSearchBm25AllToolsMixin")
def KB_search_bm25(db: SearchableBank, query: str, k: int = 10) -> str:
    return _found(db, db.knowledge.by_bm25(query)[:k])


@_read("KBSearchDenseAllToolsMixin")
def KB_search_dense(db: SearchableBank, query: str, k: int = 10) -> Serving[str]:
    hits = yield from db.knowledge.by_embedding(query)
    return _found(db, hits[:k])


@_read("GrepMixin")
def grep(db: SearchableBank, pattern: str) -> Serving[str]:
    hits = yield from db.knowledge.by_matches(pattern)
    return db.knowledge.listed(hits, "") if hits else f"No matches found for pattern: {pattern}"


@_read("ShellMixin")
def shell(db: SearchableBank, command: str) -> Serving[str]:
    if (outcome := blocked(command)) is None:
        run = partial(db.knowledge.sandbox.run, command, db.workspace)
        outcome, db.workspace = yield BlockingCall("shell", run)
    return reply_to(command, outcome)


def _found(db: SearchableBank, hits: Hits) -> str:
    return db.knowledge.listed(hits, TIMING) if hits else f"No relevant documents found.{TIMING}"


TOOLS = {tool.name: tool for tool in (KB_search, KB_search_bm25, KB_search_dense, grep, shell)}

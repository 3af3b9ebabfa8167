"""The documents under one retrieval variant, and the ways to rank them."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import encode
from seatau_harness.domains.banking.retrieval.bm25 import Scores
from seatau_harness.domains.banking.retrieval.documents import DocumentCollection
from seatau_harness.domains.banking.retrieval.grep import Grep
from seatau_harness.domains.banking.retrieval.policy import Policy
from seatau_harness.domains.banking.retrieval.sandbox import Sandbox, check_sandbox
from seatau_harness.domains.banking.retrieval.shell import shell_files
from seatau_harness.domains.banking.retrieval.variants import (
    VARIANTS,
    options_of,
    variant_name,
)
from seatau_harness.domains.domain import Knowledge
from seatau_harness.domains.retrieval import DomainFiles, Retrieval
from seatau_harness.domains.services import BlockingCall, Grades, Needs, Serving, Similarities
from seatau_harness.domains.tool import ToolError

# Positions of documents with their scores, the best first.
Hits = tuple[tuple[int, float], ...]
BEST_GRADE = 10
MAX_QUERY_CHARACTERS = 20_000
_PATTERNS_KEPT = 10_000
_REPLIES_KEPT = 256  # trials of a task often search alike, and then share one reply


class KnowledgeBase:
    def __init__(self, files: DomainFiles, retrieval: Retrieval) -> None:
        self._name = variant_name(retrieval.retrieval_config)
        self.variant = variant = VARIANTS[self._name]
        self._options = options_of(retrieval.retrieval_config_kwargs)
        self._documents = files.share("documents", lambda: DocumentCollection(files))
        self._policy = Policy(files, variant, self._documents)
        self._reranker_prompt = _reranker_prompt(files) if variant.reranks else ""
        self._instruction = ""
        if variant.embedder and variant.embedder.is_instructed:
            self._instruction = f"Instruct: {files.prompt('embedding_query_instruction')}\nQuery:"
        self._corpus = hashlib.sha256(encode(self._documents.contents)).hexdigest()
        self._grep = Grep(self._documents.contents, self._options.case_sensitive)
        self._matching: dict[str, Hits] = {}
        self.listed = lru_cache(_REPLIES_KEPT)(self._listed)

    def described(self, texts: Any) -> Knowledge:
        """`texts` is all the other prose that a reply may hold."""
        variant, options = self.variant, self._options.model_dump(exclude_defaults=True)
        documents = [document.model_dump() for document in self._documents.all]
        prompts = [self._policy.template, self._reranker_prompt, self._instruction]
        digest = hashlib.sha256(encode([self._name, options, prompts, documents, texts]))
        embedded = self._documents.contents if variant.embedder else ()
        embedder = variant.embedder
        needs = Needs(
            embedding_model=embedder and (self._options.embedding_model or embedder.model),
            documents=[self._instruction + content for content in embedded],
            corpus=self._corpus,
            reranker_model=self._options.reranker_model if variant.reranks else None,
            check=partial(check_sandbox, self._name) if "shell" in variant.tools else None,
        )
        retrieval = Retrieval(self._name, options or None)
        policy = self._policy
        return Knowledge(retrieval, policy, digest.hexdigest(), needs, policy.required_text)

    @cached_property
    def sandbox(self) -> Sandbox:
        return Sandbox(shell_files(self._documents.all), may_write=self.variant.may_write)

    def by_bm25(self, query: str) -> Hits:
        if _is_blank(query):
            return ()
        return _best(self._documents.bm25.scores(query), self._options.top_k)

    def by_embedding(self, query: str) -> Serving[Hits]:
        if _is_blank(query):
            raise ToolError(
                "Empty or missing input for key 'query': cannot generate embedding from blank text."
            )
        if len(query) > MAX_QUERY_CHARACTERS:  # the service's refusal would pass for an outage
            raise ToolError(f"The query is longer than {MAX_QUERY_CHARACTERS:,} characters")
        cosines = yield Similarities(self._instruction + query, self._corpus)
        return _best(cosines, self._options.top_k)

    def by_matches(self, pattern: str) -> Serving[Hits]:
        if not pattern.strip():
            return ()
        if (hits := self._matching.get(pattern)) is None:
            counts = yield BlockingCall("grep", partial(self._grep.counts, pattern))
            if isinstance(counts, ToolError):
                raise counts
            hits = tuple(hit for hit in _best(np.array(counts), self._options.grep_top_k) if hit[1])
            if len(self._matching) < _PATTERNS_KEPT:
                self._matching[pattern] = hits
        return hits

    def reranked(self, query: str, hits: Hits) -> Serving[Hits]:
        if not hits:
            return hits
        positions, contents = [position for position, _ in hits], self._documents.contents
        prompts = [self._reranker_prompt.format(query, contents[at]) for at in positions]
        grades: Sequence[int] = yield Grades(prompts)
        graded = zip(positions, (min(max(grade, 0), BEST_GRADE) for grade in grades), strict=True)
        kept = (hit for hit in graded if hit[1] >= self._options.reranker_min_score)
        return tuple(sorted(kept, key=lambda hit: -hit[1]))

    def _listed(self, hits: Hits, ending: str) -> str:
        found = ((self._documents.all[position], score) for position, score in hits)
        entries = [
            f"{rank}. {one.title}\n   ID: {one.id}\n   Score: {score:.4f}\n"
            f"   Content: {one.content}\n"
            for rank, (one, score) in enumerate(found, 1)
        ]
        return "\n".join(entries) + ending


def _best(scores: Scores, count: int) -> Hits:
    positions = np.argsort(-scores, kind="stable")[:count]
    return tuple(zip(positions.tolist(), scores[positions].tolist(), strict=True))


def _is_blank(query: str) -> bool:
    return not query or not query.strip()


def _reranker_prompt(files: DomainFiles) -> str:
    prompt = files.prompt("reranker")
    try:
        prompt.format("query", "document")
    except (LookupError, ValueError, AttributeError):
        raise InputError("The prompt 'reranker' should have two slots, each written {}.") from None
    return prompt

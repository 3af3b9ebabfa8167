"""How the agent reaches the documents of `banking_knowledge`."""

from pydantic import Field

from seatau_harness.domains.retrieval import Retrieval
from seatau_harness.settings.base import JsonObject, Section, Settings


class VariantSettings(Settings):
    section = Section.MATRIX

    retrieval_config: str | None = Field(
        None,
        min_length=1,
        description="For banking_knowledge: bm25_grep, golden_retrieval or another of its 20 "
        "variants (default: alltools)",
    )
    retrieval_config_kwargs: JsonObject = Field(
        {}, description="The variant's top_k, grep_top_k, case_sensitive and reranker_min_score"
    )

    @property
    def retrieval(self) -> Retrieval:
        return Retrieval(self.retrieval_config, self.retrieval_config_kwargs or None)


class RetrievalSettings(VariantSettings):
    section = Section.MODELS

    embedding_api_base: str | None = Field(None, description="The endpoint of banking's embeddings")
    reranker_api_base: str | None = Field(None, description="The endpoint of banking's reranker")

"""How the agent reaches the documents of `banking_knowledge`."""

from typing import Annotated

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

    embedding_model: Annotated[str | None, Section.MODELS] = Field(
        None, min_length=1, description="The model of banking's embeddings (default: the variant's)"
    )
    reranker_model: Annotated[str | None, Section.MODELS] = Field(
        None, min_length=1, description="The model of banking's reranker (default: the variant's)"
    )

    @property
    def retrieval(self) -> Retrieval:
        """The models are options of the variant, so that an episode's identity covers them."""
        models = self.model_dump(include={"embedding_model", "reranker_model"}, exclude_none=True)
        return Retrieval(self.retrieval_config, self.retrieval_config_kwargs | models or None)


class RetrievalSettings(VariantSettings):
    section = Section.MODELS

    embedding_api_base: str | None = Field(None, description="The endpoint of banking's embeddings")
    reranker_api_base: str | None = Field(None, description="The endpoint of banking's reranker")

"""The 20 retrieval variants. Each chooses a policy template and the tools for the documents."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import normalised

DEFAULT_VARIANT = "alltools"
RERANKER = "openai/gpt-5.2"


class Embedder(NamedTuple):
    model: str
    provider_title: str
    is_instructed: bool  # every text is sent after an instruction, documents included


OPENAI = Embedder("openai/text-embedding-3-large", "OpenAI API", is_instructed=False)
QWEN = Embedder("openrouter/qwen/qwen3-embedding-8b", "OpenRouter", is_instructed=True)


class Variant(NamedTuple):
    template: str
    tools: tuple[str, ...] = ()
    embedder: Embedder | None = None  # without one, `KB_search` uses BM25
    reranks: bool = False
    may_write: bool = False


def _searching(name: str, template: str, embedder: Embedder | None) -> dict[str, Variant]:
    alone = Variant(f"classic_rag_{template}_no_grep", ("KB_search",), embedder)
    with_grep = Variant(f"classic_rag_{template}", ("KB_search", "grep"), embedder)
    return {
        name: alone,
        f"{name}_grep": with_grep,
        f"{name}_reranker": alone._replace(reranks=True),
        f"{name}_reranker_grep": with_grep._replace(reranks=True),
    }


_ALL_TOOLS = ("KB_search_bm25", "KB_search_dense", "shell")
VARIANTS = {
    "no_knowledge": Variant("no_knowledge"),
    "full_kb": Variant("full_kb"),
    "golden_retrieval": Variant("required_docs"),
    "grep_only": Variant("grep_only", ("grep",)),
    **_searching("bm25", "bm25", None),
    **_searching("openai_embeddings", "openai", OPENAI),
    **_searching("qwen_embeddings", "qwen", QWEN),
    "terminal_use": Variant("agentic_search", ("shell",)),
    "terminal_use_write": Variant("agentic_search_write", ("shell",), may_write=True),
    "alltools": Variant("all_tools", _ALL_TOOLS, OPENAI),
    "alltools-qwen": Variant("all_tools", _ALL_TOOLS, QWEN),
}


class RetrievalOptions(BaseModel):
    """Other keys are ignored, as the benchmark ignores them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    top_k: int = Field(10, ge=0)
    grep_top_k: int = Field(10, ge=0)
    case_sensitive: bool = False
    reranker_min_score: float = 5.0
    embedding_model: str | None = None  # None stands for the variant's own
    reranker_model: str = RERANKER


def variant_name(given: str | None) -> str:
    for name in VARIANTS:
        if normalised(name) == normalised(given or DEFAULT_VARIANT):
            return name
    raise unknown("retrieval variant", str(given), VARIANTS)


def options_of(given: Json | None) -> RetrievalOptions:
    try:
        return RetrievalOptions.model_validate(
            {k: v for k, v in (given or {}).items() if v is not None}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"The retrieval option {problem['loc'][0]}: {problem['msg']}.") from None

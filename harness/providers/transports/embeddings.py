"""OpenAI-compatible embeddings, in the shape of a chat so that limits and the journal apply.

Each message of the request is one text. The reply's content is their vectors, packed.
"""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer, read_completion, read_response
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.transports import Transport
from seatau_harness.providers.transports.direct import address
from seatau_harness.providers.transports.pool import Pool

LARGEST_RESPONSE = 256_000_000  # 700 vectors of 4,096 numbers take 60 MB as text
_FLOAT = np.dtype("<f4")


class EmbeddingTransport(Transport):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def send(self, route: Route, request: Request, args: Json, log: AttemptLog) -> Answer:
        texts = [decode(part)["content"] for part in request.chat.parts]
        body = encode({"input": texts, "model": route.bare_model, **args})
        url, headers = address(route, "/embeddings")
        response = await self._pool.post(url, headers, body, log, LARGEST_RESPONSE)
        document = read_response(route, *response)
        try:
            content = _packed(document["data"], len(texts))
            usage = {"completion_tokens": 0} | (document.get("usage") or {})
        except (LookupError, TypeError, ValueError):
            message = "The response does not hold one embedding for each text."
            raise Failure("retry", message, is_billed=True) from None
        choice = {"message": {"content": content}, "finish_reason": "stop"}
        return read_completion(route, document | {"choices": [choice], "usage": usage})


def unit_vectors(content: str, count: int) -> NDArray[np.float64]:
    """Unpack a reply into one row for each text, scaled to length 1 unless it is all zeros."""
    vectors = np.frombuffer(base64.b64decode(content), _FLOAT).reshape(count, -1).astype(np.float64)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths == 0, 1, lengths)


def _packed(data: list[Json], count: int) -> str:
    by_index = {dict(item).get("index", at): item["embedding"] for at, item in enumerate(data)}
    vectors = np.stack([_vector(by_index[index]) for index in range(count)])
    if (
        len(data) != count
        or vectors.ndim != 2
        or not vectors.size
        or not np.isfinite(vectors).all()
    ):
        raise ValueError
    return base64.b64encode(vectors.tobytes()).decode()


def _vector(embedding: Any) -> NDArray[np.float32]:
    """Servers give numbers or base64, not always as they were asked to."""
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding, validate=True), _FLOAT)
    return np.array(embedding, _FLOAT)

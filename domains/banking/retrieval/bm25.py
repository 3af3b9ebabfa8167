"""Okapi BM25. The arithmetic keeps the benchmark's order, so that the same documents tie."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

K1, B = 1.5, 0.75
FLOOR = 0.25  # of the mean idf, for a token that most documents hold

Scores = NDArray[np.float64]


class BM25:
    def __init__(self, texts: Sequence[str], tokens: Callable[[str], list[str]]) -> None:
        self._tokens = tokens
        counts = [Counter(tokens(text)) for text in texts]
        lengths = np.array([count.total() for count in counts])
        self._damping = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
        self._holders: dict[str, dict[int, int]] = defaultdict(dict)
        for position, count in enumerate(counts):
            for token, times in count.items():
                self._holders[token][position] = times
        idfs = [self._idf(token) for token in self._holders]
        self._least_idf = FLOOR * sum(idfs) / (len(idfs) or 1)
        self._gains: dict[str, tuple[NDArray[np.int64], Scores]] = {}

    def scores(self, query: str) -> Scores:
        scores = np.zeros(len(self._damping))
        for token in self._tokens(query):
            if token in self._holders:
                positions, gains = self._gains.get(token) or self._weigh(token)
                scores[positions] += gains
        return scores

    def _weigh(self, token: str) -> tuple[NDArray[np.int64], Scores]:
        holders, idf = self._holders[token], self._idf(token)
        positions, times = np.array(list(holders)), np.array(list(holders.values()))
        saturated = times * (K1 + 1) / (times + self._damping[positions])
        self._gains[token] = positions, (self._least_idf if idf < 0 else idf) * saturated
        return self._gains[token]

    def _idf(self, token: str) -> float:
        holding = len(self._holders[token])
        return math.log(len(self._damping) - holding + 0.5) - math.log(holding + 0.5)

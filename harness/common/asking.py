"""All that code below `harness/` knows of models: one async callable, and two ways it can fail."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from seatau_harness.common.jsontext import Json

T = TypeVar("T")


class UnusableReply(Exception):
    """Raised by whoever reads a reply, to have it rejected and perhaps drawn again."""


class EmptyReply(UnusableReply):
    """No tool call, and no text but whitespace."""


class NoAnswer(Exception):
    """Retries and further draws are used up. The work can be taken up again by a later run."""


class Ask(Protocol):
    async def __call__(
        self, messages: Sequence[Json], read: Callable[[str], T], *, subject: object = None
    ) -> T:
        """Send chat messages and return `read(reply text)`, or raise `NoAnswer`.

        `subject` is what the question is about. It is never sent; scripted models look at it.
        """

"""The editions of the benchmark: SEATauBench, and upstream tau2-bench 1.0.1.

An edition is a pack's data plus these switches, plus each domain's own tools for it. Scores of two
editions are never averaged together.
"""

from dataclasses import dataclass

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.names import normalised


@dataclass(frozen=True, slots=True)
class Edition:
    name: str
    title: str
    # An empty reply of the agent is drawn again and then fails the episode. Otherwise it scores 0.
    redraws_empty_replies: bool = False
    # When both limits are reached at once, the ending is `too_many_errors` and not `max_steps`.
    errors_end_first: bool = False
    # `reward_info` notes the agent's language correctness.
    notes_language: bool = True


SEATAU = Edition("seatau", "SEATauBench")
TAU2 = Edition(
    "tau2",
    "tau2-bench 1.0.1",
    redraws_empty_replies=True,
    errors_end_first=True,
    notes_language=False,
)
EDITIONS = {edition.name: edition for edition in (SEATAU, TAU2)}
UPSTREAM_MODEL = "gpt-4.1-2025-04-14"  # tau2's default agent, user and judge
# Editions that only imported files have.
TAU_BENCH = "tau-bench"  # the first version, whose tools have the effects of SEATauBench's
UPSTREAM_2 = "tau2-2.0"
# Early versions of tau2-bench lack these, and their packs are played without them.
LATER_TOOLS = frozenset({"get_item_details"})


def get_edition(name: str) -> Edition:
    """The edition whose tools and rules score an episode of this one."""
    if name == TAU_BENCH:
        return SEATAU
    if name == UPSTREAM_2:
        raise InputError("The tools and data of tau2-bench 2.0 are not supported.")
    if edition := EDITIONS.get(normalised(name)):
        return edition
    raise unknown("edition", name, EDITIONS)

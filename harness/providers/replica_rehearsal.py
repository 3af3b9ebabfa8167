"""A rehearsal with every replica of a model. One that fails where another passes is left out."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import anyio

from seatau_harness.common.errors import InputError
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.rehearsal import Opening, Rehearsal, RequestRefused
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.replicas import leave_out

REPEATS, CLEAR_GAP = 8, 7  # healthy replicas differ by so many at most once in 3,800 times
SHORTEST_WAIT, SLOWEST = 2.0, 10  # for the rest, in seconds and in times what the first took
_Endings = dict[Rehearsal, InputError | Stopped | None]


async def rehearse_replicas(
    route: Route,
    rehearsal_of: Callable[[str | None], Rehearsal],
    openings: Sequence[Opening],
    patience: float,
    notify: Callable[[str], None],
) -> Rehearsal:
    """Return the rehearsal that speaks for the model. Raises as that does, if no replica passes.

    A replica that is down or slow is not left out, since it may still be loading.
    """
    hosts = [one.host for one in route.replicas if one.host not in route.left_out]
    endings = await _together(list(map(rehearsal_of, hosts)), openings, patience)
    if all(endings.values()) and any(
        isinstance(error, RequestRefused) for error in endings.values()
    ):
        await rehearsal_of(None).run(openings)  # which guesses what they all demand
        endings = await _together(list(map(rehearsal_of, hosts)), openings, patience)
    errors = {one: error for one, error in endings.items() if error}
    if not (passed := [one for one in endings if one not in errors]):
        raise min(errors.values(), key=lambda error: isinstance(error, Stopped))
    best = max(passed, key=lambda one: one.went_well)
    causes = {one: str(error) for one, error in errors.items() if isinstance(error, InputError)}
    if best.went_well and (doubtful := [one for one in passed if not one.went_well]):
        with suppress(InputError, Stopped):  # the sweep's own comparison is still to come
            most = await best.passes(REPEATS)
            for one in doubtful if most >= CLEAR_GAP else ():
                if most - (count := await one.passes(REPEATS)) >= CLEAR_GAP:
                    causes[one] = (
                        f"It did as it was asked in {count} of {REPEATS} tests, and "
                        f"{best.replica} in {most}. Check its chat template and its parsers."
                    )
    for one, cause in causes.items():
        leave_out(route, [str(one.replica)])
        notify(f"The replica {one.replica} of {route.model} is left out. {cause}")
    return best


async def _together(
    rehearsals: list[Rehearsal], openings: Sequence[Opening], patience: float
) -> _Endings:
    """Return how each ended, but for those that took far longer than the first to pass."""
    endings: _Endings = {}
    started = time.monotonic()

    async def run(rehearsal: Rehearsal) -> None:
        try:
            await rehearsal.run(openings)
        except (InputError, Stopped) as error:
            endings[rehearsal] = error
            return
        endings[rehearsal] = None
        if rehearsal.went_well:
            took = time.monotonic() - started
            wait = max(SHORTEST_WAIT, SLOWEST * min(took, 30), patience - took)
            scope.deadline = min(scope.deadline, anyio.current_time() + wait)

    async with anyio.create_task_group() as group:
        scope = group.cancel_scope
        for rehearsal in rehearsals:
            group.start_soon(run, rehearsal)
    return endings

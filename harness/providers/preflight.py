"""The preflight: a rehearsal with each model, and one table of what was found."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from io import StringIO

from seatau_harness.common.terminal import UNRULED, plain_console, table
from seatau_harness.providers.admission.coordinator import Coordinator
from seatau_harness.providers.client import Client
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.rehearsal import Opening, Rehearsal, stand_in
from seatau_harness.providers.replica_rehearsal import rehearse_replicas
from seatau_harness.providers.routing.routes import Route
from seatau_harness.settings.calls import CallSettings

OWNER = "preflight"


class Preflight:
    """With `openings`, which only a sweep has, its findings are announced in one table."""

    def __init__(
        self,
        client: Client,
        coordinator: Coordinator,
        sweep: str,
        settings: CallSettings,
        openings: Mapping[Route, Sequence[Opening]] | None,
    ) -> None:
        self._coordinator, self._openings = coordinator, openings
        self._journal, self._client, self._settings = (
            Journal(client, sweep, OWNER),
            client,
            settings,
        )
        self._rehearsals: list[Rehearsal] = []

    async def try_route(self, route: Route, with_tools: bool) -> None:
        """Raises `InputError` if a setting must change, and `Stopped` if the server is down."""
        given = (self._openings or {}).get(route) or [stand_in(route, with_tools)]
        openings = [one for one in given if not one.listener]
        rehearsal = partial(Rehearsal, self._client, self._journal, route, self._settings)
        if route.replicas:
            patience = self._settings.preflight_wait
            notify = self._coordinator.notify
            chosen = await rehearse_replicas(route, rehearsal, openings, patience, notify)
        else:
            await (chosen := rehearsal(None)).run(openings)
        await chosen.hear([one for one in given if one.listener])
        self._rehearsals.append(chosen)

    @contextmanager
    def announcing(self) -> Iterator[None]:
        coordinator = self._coordinator
        coordinator.record.is_quiet = self._openings is not None
        try:
            yield
        finally:
            coordinator.record.is_quiet = False
        if not coordinator.stopped:
            if self._openings is not None and self._rehearsals:
                coordinator.notify(self._table())
            for rehearsal in self._rehearsals:
                for notice in dict.fromkeys(rehearsal.notices):
                    coordinator.notify(f"The {rehearsal.who}: {notice}")

    def _table(self) -> str:
        adapted = self._coordinator.record.adaptations
        rows = dict.fromkeys(
            (
                one.route.role,
                one.route.model,
                one.tools,
                one.price,
                "\n".join(adapted.get(one.route.name, ())) or "nothing",
            )
            for one in self._rehearsals
        )
        headings = ("Preflight", "Model", "Tools", "$ a million in / out", "Adapted")
        console = plain_console(file=(text := StringIO()), width=10_000, color_system=None)
        console.print(table(headings, rows=rows, look=UNRULED))
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

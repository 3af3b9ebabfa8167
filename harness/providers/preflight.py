"""The preflight: a rehearsal with each model, and one table of what was found."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from io import StringIO

from seatau_harness.common.terminal import UNRULED, plain_console, table
from seatau_harness.providers.client import Client
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.rehearsal import Opening, Rehearsal, stand_in
from seatau_harness.providers.replica_rehearsal import rehearse_replicas
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.adaptation_record import AdaptationRecord
from seatau_harness.settings.calls import CallSettings

OWNER = "preflight"


class Preflight:
    """With `openings`, which only a sweep has, its findings are announced in one table."""

    def __init__(
        self,
        client: Client,
        journal: Journal,
        record: AdaptationRecord,
        notify: Callable[[str], None],
        settings: CallSettings,
        openings: Mapping[Route, Sequence[Opening]] | None,
    ) -> None:
        self._client, self._journal, self._settings = client, journal, settings
        self._record, self._notify, self._openings = record, notify, openings
        self._rehearsals: list[Rehearsal] = []

    async def try_route(self, route: Route, with_tools: bool) -> None:
        """Raises `InputError` if a setting must change, and `Stopped` if the server is down."""
        given = (self._openings or {}).get(route) or [stand_in(route, with_tools)]
        openings = [one for one in given if not one.listener]
        rehearsal = partial(Rehearsal, self._client, self._journal, route, self._settings)
        if route.replicas:
            patience = self._settings.preflight_wait
            notify = self._notify
            chosen = await rehearse_replicas(route, rehearsal, openings, patience, notify)
        else:
            await (chosen := rehearsal(None)).run(openings)
        await chosen.hear([one for one in given if one.listener])
        self._rehearsals.append(chosen)

    def announce(self) -> None:
        if self._openings is not None and self._rehearsals:
            self._notify(self._table())
        for rehearsal in self._rehearsals:
            for notice in dict.fromkeys(rehearsal.notices):
                self._notify(f"The {rehearsal.who}: {notice}")

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Leave the adaptations that are learnt meanwhile to the table, if there is one."""
        self._record.is_quiet = self._openings is not None
        try:
            yield
        finally:
            self._record.is_quiet = False

    def _table(self) -> str:
        adapted = self._record.adaptations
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

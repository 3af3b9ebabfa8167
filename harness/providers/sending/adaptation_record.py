"""What a run has adapted for each route: announced once, and stored with the sweep at once."""

from collections.abc import Callable, Iterable, Sequence

from seatau_harness.common.jsontext import Json
from seatau_harness.providers.routing.adaptations import together
from seatau_harness.providers.routing.retirement import retirement_notice
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.adapter import RequestShape
from seatau_harness.store.rows import Row, sweep_row
from seatau_harness.store.values import Sweep


class AdaptationRecord:
    def __init__(
        self, notify: Callable[[str], None], write: Callable[[Sequence[Row]], None]
    ) -> None:
        self.adaptations: dict[str, list[str]] = {}
        self.sent_args: dict[str, Json] = {}
        self.is_quiet = False  # while the preflight runs, whose table announces them
        self._notify, self._write = notify, write
        self._routes: dict[str, Route] = {}
        self._sweep: Sweep | None = None

    def add(self, route: Route) -> None:
        is_new = all(route.model != known.model for known in self._routes.values())
        self._routes[route.name] = route
        if is_new and (notice := retirement_notice(route)):
            self._notify(notice)

    def keep_in(self, sweep: Sweep, before: Sweep | None, routes: Iterable[Route]) -> None:
        """Store in this sweep, and go on with what its earlier runs learnt of these endpoints."""
        self._sweep = sweep
        self.adaptations = sweep.adaptations
        for route in routes:
            if before and route.endpoint.hex() in before.endpoints:
                route.adaptations.learn(sweep.adaptations.get(route.name, ()))

    def inherit(self, others: Iterable[Sweep]) -> None:
        """Replies that are reused from other sweeps came in the form that those had learnt."""
        assert self._sweep
        for other in others:
            for name, model in _models(other).items():
                for route in self._routes.values():
                    is_same = (name.split()[0], *model) == (route.role, route.model, route.args)
                    if is_same and route.endpoint.hex() in other.endpoints:
                        if learnt := other.adaptations.get(name):
                            known = self.adaptations.get(route.name, ())
                            self.adaptations[route.name] = list(together(known, learnt))
                        if name in other.sent_args:
                            self._sweep.sent_args.setdefault(route.name, other.sent_args[name])
        self._write([sweep_row(self._sweep)])

    def note(self, name: str, shape: RequestShape) -> None:
        route = self._routes[name]
        # One worker may not have met yet what another has, so what was left out stays out.
        earlier = self.sent_args.get(name, route.args)
        self.sent_args[name] = sent_args = {
            key: value
            for key, value in shape.sent_args.items()
            if key in earlier or key not in route.args
        }
        if new := [a for a in shape.adaptations if a not in self.adaptations.get(name, ())]:
            self.adaptations.setdefault(name, []).extend(new)
            route.adaptations.learn(new)
            if not self.is_quiet:
                self._notify(f"Adapted to the {route.role} model {route.model}: {'; '.join(new)}.")
        if self._sweep and (new or self._sweep.sent_args.get(name) != sent_args):
            self._sweep.sent_args[name] = sent_args
            self._write([sweep_row(self._sweep)])


def _models(sweep: Sweep) -> dict[str, tuple[str | None, Json | None]]:
    """The model and arguments of each of its routes."""
    agents = {f"agent {label}": who for label, who in sweep.contestants.items()}
    users = {f"user {model}": {"model": model, "args": args} for model, args in sweep.users.items()}
    roles: dict[str, Json] = agents | users | {"judge": sweep.judge}
    return {name: (who.get("model"), who.get("args")) for name, who in roles.items()}

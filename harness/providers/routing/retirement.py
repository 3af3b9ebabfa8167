"""A notice for a model that its provider has retired, or soon will, by LiteLLM's table."""

from datetime import date, timedelta

from seatau_harness.providers.prices.catalog import facts_about
from seatau_harness.providers.routing.routes import Route

WARNING_TIME = timedelta(days=90)  # long enough for a study to finish, or to start on another
_FLAGS = {"judge": "--judge-llm", "user": "--user-llm", "agent": "--agent-llm"}
_COMPARABLE = {
    "judge": " `seatau-harness score` can judge stored episodes again with the new one.",
    "user": " Scores with another user model are not comparable with earlier ones.",
}


def retirement_notice(route: Route) -> str | None:
    day = _last_day(route)
    if day is None or day > date.today() + WARNING_TIME:
        return None
    verb = "was retired on" if day <= date.today() else "will be retired on"
    flag = f" with {_FLAGS[route.role]}" if route.role in _FLAGS else ""
    return (
        f"The {route.role} model {route.model} {verb} {day}, according to LiteLLM's table. "
        f"Name a current model{flag}, or this one at a host that still serves it."
        f"{_COMPARABLE.get(route.role, '')}"
    )


def _last_day(route: Route) -> date | None:
    facts = facts_about(route.provider, route.bare_model)
    if route.provider == "openrouter" and not facts.get("deprecation_date"):
        # It passes requests on to the model's maker, whose name for Gemini differs from LiteLLM's.
        maker, _, name = route.bare_model.partition(":")[0].partition("/")
        name = name.replace(".", "-") if maker == "anthropic" else name
        facts = facts_about("gemini" if maker == "google" else maker, name)
    try:
        return date.fromisoformat(facts.get("deprecation_date") or "")
    except ValueError:
        return None

"""The services that a sweep's tools and its speech need, made ready before its first episode."""

from collections.abc import Iterable, Iterator

from seatau_harness.common.user_profile import TEXT
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.services import DOCUMENTS, Services
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.store.schema import Planned


async def prepare_services(session: CallSession, services: Services) -> None:
    """A service that does not answer stops the session, before any conversation is paid for."""

    async def prepare(owner: str) -> None:
        try:
            await services.prepare(session.journal(owner), preflight=session.settings.preflight)
        except (Unanswered, Stopped) as error:
            session.switch.stop(f"The knowledge base cannot be searched. {error}")

    if services.routes:
        session.add(services.routes)
        await session.run([DOCUMENTS], prepare)


async def prepare_speech(session: CallSession, plan: Plan, episodes: Iterable[Planned]) -> None:
    if speech := plan.roles.speech:
        from seatau_harness.scheduler.planning.voices import prepare_voices

        cells = {one.cell for one in episodes if one.channel != TEXT}
        spoken = {plan.cells[cell].expected_language("user") for cell in cells}
        voices = [voice for code, voice in speech.voices.items() if code in spoken]
        await prepare_voices(session, speech, voices, plan.settings.max_voice_errors)


def idle_retrieval_settings(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    if any(cell.domain.knowledge for cell in plan.cells.values()):
        from seatau_harness.domains.banking.retrieval.variants import RetrievalOptions

        for key in sorted(
            settings.retrieval_config_kwargs.keys() - RetrievalOptions.model_fields.keys()
        ):
            known = ", ".join(RetrievalOptions.model_fields)
            yield f"The retrieval option {key!r} is ignored. The options are {known}."
    elif any(settings.retrieval):
        yield "--retrieval-config changes nothing: it is for --domains banking_knowledge."

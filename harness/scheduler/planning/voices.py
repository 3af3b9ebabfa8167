"""A sweep's voices: which models speak and listen in each language, and the preflight of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from hashlib import blake2b
from operator import attrgetter

from seatau_harness.common.errors import InputError
from seatau_harness.conversation.chat import Reply, Role
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.simulated import SCRIPTED, is_scripted
from seatau_harness.metrics.speech.hearing import error_rate
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.preflight import OWNER
from seatau_harness.providers.prices.billing import BillingOptions
from seatau_harness.providers.prices.catalog import facts_about
from seatau_harness.providers.prices.speech import SpeechRate
from seatau_harness.providers.prices.tariff import MILLION
from seatau_harness.providers.routing.retirement import retirement_notice
from seatau_harness.providers.routing.routes import Route, resolve
from seatau_harness.providers.speech import Speech, Voice
from seatau_harness.settings.models import Model
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.values import digest_of
from seatau_harness.voice.noise import noises_of, recordings_in
from seatau_harness.voice.script import check_sentences

SIMULATED = f"{SCRIPTED}/gold"
_UNITS = {"tts": "a million characters", "asr": "a minute"}


def speech_for(settings: SweepSettings, pack: Pack, languages: Mapping[str, bool]) -> Speech:
    """Return the voices of these languages, each given with whether it needs a recogniser.

    A scripted user needs no model to be named.
    """
    is_simulated = all(is_scripted(one.model) for one in settings.user_models)
    default = SIMULATED if is_simulated and not (settings.tts_model or settings.asr_model) else ""
    route = cache(partial(_route, settings))
    voices = {}
    for code, is_transcribed in languages.items():
        tts = route("tts", _chosen("--tts-model", settings.tts_model, pack, code, default))
        asr = None
        if is_transcribed or settings.asr_model or default:
            asr = route("asr", _chosen("--asr-model", settings.asr_model, pack, code, default))
        scripted = {one.provider == SCRIPTED for one in (tts, asr) if one}
        if True in scripted and (False in scripted or not is_simulated):
            raise InputError(
                "Scripted speech is no real voice. It goes only with a scripted user, and must be "
                "both --tts-model and --asr-model."
            )
        name = _chosen("--tts-voice", settings.tts_voice, pack, code, "tones" * (True in scripted))
        voices[code] = Voice(code, name, tts, asr, check_sentences(pack, code))
    sounds = [blake2b(pack.read(name)).hexdigest() for name in recordings_in(pack)]
    digest = digest_of(sounds) if sounds and settings.speech_complexity != "control" else ""
    line = settings.speech_complexity, noises_of(pack), digest
    return Speech(voices, *line, settings.keep_audio, settings.max_voice_errors)


def _chosen(flag: str, given: Iterable[str], pack: Pack, code: str, default: str) -> str:
    """Return a setting for one language, from values such as `alloy` and `th=premwadee`."""
    names: dict[str, str] = {}
    for value in given:
        language, _, name = value.rpartition("=")
        language = language and pack.language(language.strip()).code
        if names.setdefault(language, name.strip()) != name.strip():
            raise InputError(
                f"{flag} has two values for {language or 'all languages'}. Write each as "
                f"LANGUAGE=NAME, such as zh={name}."
            )
    if name := names.get(code) or names.get("") or default:
        return name
    raise InputError(
        f"Speech in {pack.language(code).display_name} needs {flag}: give NAME for all languages, "
        f"or {code}=NAME. No model or voice is a default."
    )


def _route(settings: SweepSettings, role: Role, name: str) -> Route:
    args, api_base, price = attrgetter(f"{role}_args", f"{role}_api_base", f"{role}_price")(
        settings
    )
    model = Model(model=name, args={"temperature": None} | args, api_base=api_base)
    route = resolve(role, model, settings, name)
    rate = SpeechRate.listed(facts_about(route.provider, route.bare_model))
    if route.provider == SCRIPTED:
        rate = SpeechRate()
    elif price is not None:
        rate = SpeechRate(price / MILLION) if role == "tts" else SpeechRate(second=price / 60)
    elif name in settings.prices or (rate is None and settings.budget is not None):
        cause = "--prices is for tokens" if name in settings.prices else "--budget cannot be kept"
        raise InputError(
            f"{cause}: give the price of {name} with --{role}-price, in dollars {_UNITS[role]}."
        )
    # Service tiers and prompt caches are for chats.
    priced = partial(replace, billing=BillingOptions(speech=rate), sent_args=route.args)
    return priced(route, replicas=tuple(map(priced, route.replicas)))


async def prepare_voices(
    session: CallSession, speech: Speech, voices: Sequence[Voice], most_errors: float
) -> None:
    """Listen to each voice on a clean line, and stop the session if one cannot be understood.

    A voice that has passed is not paid for again, unless its endpoints have changed.
    """
    rates: dict[str, float] = {}
    problems: list[str] = []

    async def listen(voice: Voice) -> None:
        async def vet(reply: Reply) -> None:
            rates[voice.language] = rate = error_rate(voice.check, reply.content or "")
            if rate > most_errors:
                raise InputError(
                    f"The voice {voice.name} cannot be understood in {voice.language}: its "
                    f"character error rate is {rate:.0%}.\n  Said:  {voice.check}\n"
                    f"  Heard: {voice.asr.scrub(reply.content or '')[:300]}"
                )

        endpoints = [route.endpoint.hex() for route in voice.routes]
        journal = session.journal(f"{OWNER} {digest_of([voice.identity, endpoints])}")
        try:
            await vet(Reply(await speech.try_out(journal, voice, vet)))
        except InputError as error:
            problems.append(str(error))
        except (Unanswered, Stopped) as error:
            session.switch.stop(f"Speech does not work. {error}")

    session.add(speech.routes)
    real = [one for one in voices if one.recogniser and one.tts.provider != SCRIPTED]
    if not session.settings.preflight:
        return
    await session.run(real, listen)
    if rates:
        shown = ", ".join(f"{code} {rates[code]:.0%}" for code in speech.voices if code in rates)
        session.notices.announce("voices", f"Character error rate on a clean line: {shown}.")
    for notice in filter(None, map(retirement_notice, speech.routes)):
        session.notices.announce(notice, notice)
    if problems:
        advice = (
            f"The limit is {most_errors:.0%} (--max-voice-errors), since the agent would be blamed "
            "for the voice. Choose another --tts-voice or --asr-model, or leave the language out."
        )
        raise InputError("\n".join([*sorted(problems), advice]))

"""A route is a model in a role, with its endpoint, key and price worked out once."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from seatau_harness import scripted
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import (
    LOGIN,
    SHORTEST_SECRET,
    logins_in,
    safe_error,
    secrets_in,
    url_secrets,
)
from seatau_harness.conversation.chat import Role
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.prices import catalog
from seatau_harness.providers.prices.billing import BillingOptions, billing_options
from seatau_harness.providers.routing import arguments
from seatau_harness.providers.routing.adaptations import (
    Adaptation,
    Adaptations,
    adapted_args,
    left_out,
)
from seatau_harness.providers.routing.addresses import endpoint_digest, is_in_the_clear, urls_in
from seatau_harness.settings.calls import CallSettings, Limits, Price
from seatau_harness.settings.models import FUNCTION, REMOTE, Model
from seatau_harness.store.values import digest_of

_OPENAI_HEADERS = {
    "OpenAI-Organization": ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID"),
    "OpenAI-Project": ("OPENAI_PROJECT_ID", "OPENAI_PROJECT"),
}


class Provider(NamedTuple):
    """LiteLLM's names for a provider's variables, where they are not `X_API_KEY`, `X_API_BASE`."""

    keys: tuple[str, ...] = ()
    bases: tuple[str, ...] = ()
    default_base: str | None = None


DIRECT = {
    "openai": Provider(bases=("OPENAI_BASE_URL",), default_base="https://api.openai.com/v1"),
    "openrouter": Provider(keys=("OR_API_KEY",), default_base="https://openrouter.ai/api/v1"),
    "hosted_vllm": Provider(),
}
# Those whose key is a single variable. Others, such as Vertex and Bedrock, have their own logins.
KEYED = DIRECT | {
    "anthropic": Provider(keys=("ANTHROPIC_AUTH_TOKEN",), bases=("ANTHROPIC_BASE_URL",)),
    "gemini": Provider(keys=("GOOGLE_API_KEY",)),
    "deepseek": Provider(),
    "groq": Provider(),
    "mistral": Provider(),
    "moonshot": Provider(),
    "xai": Provider(),
}
# Their variables hold the key of the user's own server, or they sign requests and send no key.
OWN_LOGINS = (
    *("hosted_vllm", "litellm_proxy", "llamafile", "lm_studio", "ollama", "ollama_chat"),
    *("openai_like", "xinference", "bedrock", "sagemaker", "sagemaker_chat", FUNCTION, REMOTE),
)
NO_KEY = "none"  # for a server that needs none; LiteLLM would refuse to start
_LOCAL = ("ollama", "ollama_chat", "lm_studio", "llamafile", "docker_model_runner", "vllm")


@dataclass(frozen=True, eq=False)
class Route:
    name: str  # "agent LABEL", "user", "judge", ...
    role: Role
    model: str  # as the user wrote it
    provider: str
    bare_model: str  # without the provider's prefix
    args: Json  # as requested
    sent_args: Json  # without those that the model is known to refuse
    adaptations: Adaptations
    identity: bytes  # a digest of the model and its arguments
    endpoint: bytes  # a digest of where it is served
    host: str  # safe to show
    billing: BillingOptions  # its prices, service tier and prompt cache
    limits: Limits
    is_direct: bool
    max_retries: int
    timeout: float
    configuration_error: str | None  # why it cannot be called, if it cannot
    api_base: str | None = field(repr=False)
    api_key: str | None = field(repr=False)
    connection: Json = field(repr=False)  # headers and logins
    secret_args: Json = field(repr=False)  # those of `args` that hold a secret, with it
    secrets: tuple[str, ...] = field(repr=False)
    replicas: tuple["Route", ...] = ()  # this route at each of its addresses, if it has several
    left_out: set[str] = field(default_factory=set)  # the hosts that were found to be bad

    @property
    def has_custom_address(self) -> bool:
        """Whether its name says nothing sure of its weights, as a provider's own catalogue does."""
        usual = KEYED.get(self.provider, Provider()).default_base
        return self.api_base not in (None, usual) or self.provider in _LOCAL

    withheld_key: str | None = None  # the variable of a key that would have gone unencrypted

    @property
    def price(self) -> Price | None:
        return self.billing.tariff.price if self.billing.tariff else None

    @property
    def likely_price(self) -> Price | None:
        """For estimates only. OpenRouter passes on its hosts' prices, and the table lists few."""
        return self.billing.likely_tariff.price if self.billing.likely_tariff else None

    @property
    def provider_names(self) -> list[str]:
        bases = [one.api_base for one in self.replicas or (self,)]
        return [*_names(self.provider, bases), table_name(self.model)]

    @property
    def query(self) -> dict[str, str]:
        """For the URL of each request."""
        query = dict(parse_qsl(urlsplit(self.api_base or "").query, keep_blank_values=True))
        return query | {k: str(v) for k, v in (self.connection.get("extra_query") or {}).items()}

    def require(self) -> None:
        if self.configuration_error:
            raise InputError(self.configuration_error)

    def scrub(self, text: str) -> str:
        return safe_error(text, self.secrets)


def resolve(role: Role, model: Model, settings: CallSettings, label: str | None = None) -> Route:
    args, connection = arguments.split(model.args)
    given_base = (
        _variable(connection.pop("api_base_env", None))
        or connection.pop("api_base", None)
        or connection.pop("base_url", None)
    )
    base = model.api_base or given_base or settings.api_base
    provider, bare = _provider_and_name(model.model, base)
    adaptations: list[str] = [Adaptation.RESPONSES] if bare.startswith("responses/") else []
    bare = bare.removeprefix("responses/")
    adaptations += map(left_out, arguments.refused(provider, bare, args))
    connection.pop("stream_options", None)
    if connection.pop("stream", None):
        adaptations.append(Adaptation.STREAM)
    if provider == "openai":
        connection["extra_headers"] = _openai_headers(connection)
    secret_args = {k: v for k, v in model.args.items() if k in args and args[k] != v}
    known = KEYED.get(provider, Provider())
    key_names = (f"{provider.upper()}_API_KEY", *known.keys)
    base = base or _first_set(*known.bases, f"{provider.upper()}_API_BASE")
    given_key, key_name = connection.pop("api_key", None), connection.pop("api_key_env", None)
    key_name = model.api_key_env or key_name
    key = given_key or _first_set(*([key_name] if key_name else key_names))

    configuration_error = None
    if provider == SCRIPTED:
        base = key = None
    elif key_name and not key:
        configuration_error = f"The key variable of {model.model}, {_shown(key_name)}, is not set."
    elif key and not (str(key).isascii() and str(key).isprintable()):
        configuration_error = f"The key of {model.model} holds characters that no key has."
    elif provider == "hosted_vllm" and not base:
        configuration_error = (
            f"{model.model} needs an endpoint: give --api-base, or set HOSTED_VLLM_API_BASE."
        )
    elif provider in KEYED and not key and not base:
        configuration_error = (
            f"The {role} model {model.model} needs a key: set {key_names[0]} in the environment "
            f"or in .env, or name an endpoint with --{role}-api-base."
        )
    base = base or known.default_base
    bases = urls_in(base) if base else []
    base = bases[0] if bases else None
    sent_key, is_named = key, bool(given_key or key_name)
    withholds_key = not is_named and provider not in OWN_LOGINS and any(map(is_in_the_clear, bases))
    if withholds_key:  # given no key at all, LiteLLM would look the provider's up by itself
        sent_key = None if provider in DIRECT else NO_KEY
    price = model.price or settings.prices.get(model.model)
    billing = billing_options(provider, bare, base, args, connection, price, settings)
    host = _host(base) if base else provider
    retries = connection.pop("num_retries", connection.pop("max_retries", settings.max_retries))
    timeout = connection.pop(
        "timeout", connection.pop("request_timeout", billing.timeout(settings))
    )
    patience = CallSettings.parse({"max_retries": retries, "request_timeout": timeout}, model.model)
    route = Route(
        name=f"{role} {label}" if label else role,
        role=role,
        model=model.model,
        provider=provider,
        bare_model=bare,
        args=args,
        sent_args=adapted_args(provider, args, adaptations) | billing.tier_args,
        adaptations=Adaptations(adaptations),
        identity=digest_of([model.model, args]).encode(),
        endpoint=endpoint_digest(bases or [provider]),
        host=host,
        billing=billing,
        limits=_limits(settings, _names(provider, bases)),
        is_direct=provider in DIRECT and settings.transport == "auto",
        max_retries=patience.max_retries,
        timeout=patience.request_timeout,
        configuration_error=configuration_error,
        api_base=base,
        api_key=str(sent_key) if sent_key else None,
        connection=connection,
        secret_args=secret_args,
        secrets=_secrets(model.model, key, bases, connection, secret_args),
        withheld_key=key_names[0] if withholds_key and key else None,
    )
    if len(bases) < 2:
        return route
    hosts = [_host(url) for url in bases]
    if len(set(hosts)) < len(hosts):  # they differ in their paths, which may hold a key
        hosts = [f"{_host(url)}/{digest_of(url.rstrip('/'))[:4]}" for url in bases]
    pairs = zip(bases, hosts, strict=True)
    replicas = tuple(replace(route, api_base=url, host=name) for url, name in pairs)
    return replace(route, host=f"{host} +{len(bases) - 1}", replicas=replicas)


def _provider_and_name(model: str, base: str | None) -> tuple[str, str]:
    provider, slash, bare = model.partition("/")
    if provider == SCRIPTED and bare not in scripted.MODELS:
        raise unknown("scripted model", model, (f"{SCRIPTED}/{name}" for name in scripted.MODELS))
    if slash:
        return provider, bare
    if assumed := catalog.provider_of(model) or (base and "openai"):
        return assumed, model
    raise InputError(
        f"The model {model!r} names no provider. Write it as LiteLLM does, such as "
        f"openrouter/VENDOR/{model}, openai/{model} or hosted_vllm/{model}."
    )


def _first_set(*variables: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), None)


def _openai_headers(connection: Json) -> Json:
    """Who is billed, as OpenAI's own client says it."""
    found = {header: _first_set(*variables) for header, variables in _OPENAI_HEADERS.items()}
    if organization := connection.pop("organization", None):
        found["OpenAI-Organization"] = organization
    given = connection.get("extra_headers") or {}
    named = {header.lower() for header in given}
    return {k: v for k, v in found.items() if v and k.lower() not in named} | given


def _variable(name: str | None) -> str | None:
    if name and not _first_set(name):
        raise InputError(f"The endpoint variable {_shown(name)} is not set.")
    return name and _first_set(name)


def _shown(variable: str) -> str:
    """People paste the key itself where its variable's name belongs."""
    return variable if variable.isidentifier() and variable.isupper() else "the one named"


def _host(base: str) -> str:
    try:
        url = urlsplit(base)
        if url.scheme in ("http", "https") and url.hostname:
            return f"{url.hostname}:{url.port}" if url.port else url.hostname
    except (ValueError, AttributeError):
        pass
    raise InputError("An endpoint is not a URL. Write it like http://localhost:8000/v1.")


def _names(provider: str, bases: Iterable[str | None]) -> list[str]:
    """The names that a `[providers.NAME]` table may use for it, the most specific last."""
    places = [
        place
        for base in filter(None, bases)
        for place in (urlsplit(base).hostname or "", _host(base), base)
    ]
    return [table_name(name) for name in (provider, *places)]


def table_name(name: str) -> str:
    return name.rstrip("/").lower()


def _limits(settings: CallSettings, names: list[str]) -> Limits:
    limits = settings.model_dump(include=set(Limits.model_fields))
    tables = {table_name(name): table for name, table in settings.providers.items()}
    for table in filter(None, map(tables.get, names)):
        limits |= table.model_dump(exclude_none=True)
    return Limits(**limits)


def _secrets(
    model: str, key: object, bases: list[str], connection: Json, secret_args: Json
) -> tuple[str, ...]:
    """This model's keys and passwords, to blank wherever its provider echoes them."""
    found = [str(key or ""), *secrets_in(secret_args)]
    found += [part for base in bases for part in url_secrets(base) if part not in model]
    for name, value in connection.items():
        if isinstance(value, dict) or LOGIN.search(name):
            found += logins_in(value, name)
    return tuple({secret for secret in found if len(secret) >= SHORTEST_SECRET})

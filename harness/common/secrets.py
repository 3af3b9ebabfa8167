"""Telling keys and addresses from ordinary text, so that they stay out of what is kept or shown."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

BLANK = "[key]"
SHORTEST_SECRET = 4
LOGIN = re.compile("auth|key|token|secret|password|credentials|cookie", re.IGNORECASE)
_ALWAYS_SECRET = re.compile(
    r"(.*_)?((api|access|secret|private|subscription|license)_?key(_id)?"
    r"|(api|access|auth|bearer|refresh|session)_?token"
    r"|auth|authorization|bearer|secret|password|passwd|credentials?|cookie|headers)s?"
)
# Such a name is also given to a template's markers and to labels, so its value decides.
_MAYBE_SECRET = re.compile(r"(?!.*cache)(.*_)?(key|token)s?")
# In these, `password` or `key` is the name of a field that the model is to write.
_SCHEMAS = ("response_format", "json_schema", "guided_json", "structured_outputs", "logit_bias")
_KEY = re.compile(
    r"\b(?:sk[-_]|gsk_|hf_|xai-|nvapi-|AIza|AKIA|eyJ)[\w.-]{16,}|(?<=Bearer )[\w.~+/=-]{12,}",
    re.ASCII,
)
# As in `x-api-key: ...`, `token='...'` and `"Authorization": "Basic ..."`.
_NAMED_VALUE = re.compile(
    r"(?:key|token|secret|password|authorization)\\?[\"']?\s?[:=]\s?b?\\?[\"']?(?:[a-z]{5,6} )?"
    r"([\w.~+/=-]{12,})",
    re.IGNORECASE | re.ASCII,
)
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,15}://[^\s\"'<>]+", re.IGNORECASE)
_URL_LOGIN = re.compile(r"://[^\s/:@]{0,200}:([^\s/@]{4,200})@")
_HOST = r"(?:\[[\da-fA-F:]+\]|\w[\w.-]{0,252})"
# Our messages begin `MODEL at HOST: `, and aiohttp's say `host HOST:PORT`.
_NAMED_HOST = re.compile(
    rf"(?:^\S+ at|\bReplica) ({_HOST}|[\da-f:]+?)(?::\d+)?(?: \+\d+)?: |\bhost ({_HOST}):\d+"
)
_ADDRESS = re.compile(
    r"\('[\w.:-]+', \d+(, \d+, \d+)?\)"  # as the socket module writes it
    r"|\b(\d{1,3}\.){3}\d{1,3}\b(:\d+)?"
    r"|\b(localhost|[a-z][\w-]{0,62}(\.[a-z][\w-]{0,62}){1,9}):\d{2,5}\b",
    re.IGNORECASE,
)


def snake_case(name: str) -> str:
    """`apiKey`, `API-Key` and `api_key` are one name."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|[-. ]", "_", name).lower()


def looks_like_a_secret(text: str) -> bool:
    """True if it is too long to occur in a reply by chance, as `not-needed` could."""
    return len(text) >= (12 if _has_digit(text) and not text.isdigit() else 20)


def without_secrets(value: Any) -> Any:
    """JSON without the entries that hold a login, at any depth, and with other keys blanked."""
    return _sift(value, [])


def secrets_in(value: Any) -> list[str]:
    """The texts that `without_secrets` removes."""
    found: list[str] = []
    _sift(value, found)
    return found


def _sift(value: Any, found: list[str]) -> Any:
    if isinstance(value, list):
        return [_sift(item, found) for item in value]
    if isinstance(value, str):
        keys = _KEY.findall(value) + [k for url in _URL.findall(value) for k in url_secrets(url)]
        found += keys
        return blanked(value, keys)
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        if name in _SCHEMAS:
            kept[name] = item
        elif _is_secret(snake_case(name), item):
            found += logins_in(item, name)
        else:
            kept[name] = _sift(item, found)
    return kept


def _is_secret(name: str, value: Any) -> bool:
    if _ALWAYS_SECRET.fullmatch(name):
        return isinstance(value, str | dict | list)
    if not _MAYBE_SECRET.fullmatch(name):
        return False
    texts = value if isinstance(value, list) else [value]
    return any(isinstance(t, str) and looks_like_a_secret(t) and t[0] not in "<[" for t in texts)


def logins_in(value: Any, name: str = "") -> Iterator[str]:
    """The secrets among headers and the like, where any long value may be one."""
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from logins_in(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from logins_in(item, name)
    elif isinstance(value, str) and _URL.match(value):
        yield from url_secrets(value)
    elif value is not None:
        word = str(value).strip().rpartition(" ")[2]  # without `Bearer`
        if len(word) >= SHORTEST_SECRET and (LOGIN.search(name) or looks_like_a_secret(word)):
            yield word


def url_secrets(url: str) -> list[str]:
    """Its login, the keys in its query, and the parts of its path that are no plain words."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return [url]
    login = parts.password or parts.username or ""
    found = [login, *logins_in(dict(parse_qsl(parts.query)))]
    found += [
        part
        for part in parts.path.split("/")
        if len(part) >= 16 or (len(part) >= 8 and not part.replace("-", "").isalpha())
    ]
    return [s for text in found for s in {text, unquote(text)} if len(s) >= SHORTEST_SECRET]


def blanked(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):  # one may hold another
        text = text.replace(secret, BLANK)
    return text


def keys_in_environment() -> list[str]:
    """The keys that an own agent or a plug-in may have read, and that no route knows of."""
    named = (text.strip() for name, text in os.environ.items() if _is_secret(name.lower(), text))
    return [text for text in named if looks_like_a_secret(text) and not os.access(text, os.F_OK)]


def safe_error(text: str, secrets: Iterable[str] = ()) -> str:
    """An error's text with its keys blanked. Every stored or printed error passes here.

    A key is known as one of `secrets`, by the environment, by its shape, or by its name.
    """
    found = [*secrets, *keys_in_environment(), *_KEY.findall(text), *_URL_LOGIN.findall(text)]
    found += (
        one for one in _NAMED_VALUE.findall(text) if looks_like_a_secret(one) and _has_digit(one)
    )
    return blanked(text, found)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def without_addresses(text: str) -> str:
    """Reports are passed around, and where a model is served is private."""
    hosts = {host for found in _NAMED_HOST.findall(text) for host in found if host}
    text = _ADDRESS.sub("[address]", _URL.sub("[address]", text))
    for host in sorted(hosts, key=len, reverse=True):
        text = re.sub(rf"(?<![\w./\[-]){re.escape(host)}(:\d+)?(?![\w/-])", "[address]", text)
    return text

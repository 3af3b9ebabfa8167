"""tau2 stores a model's arguments as they were given, keys included. We keep none of those."""

from typing import Any

from seatau_harness.common.secrets import (
    blanked,
    logins_in,
    looks_like_a_secret,
    secrets_in,
    without_secrets,
)
from seatau_harness.providers.routing import arguments


def without_keys(value: Any, secrets: list[str]) -> Any:
    """A file's `info` without what says where a model is served or how to log in, at any depth.

    The secrets that are left out are added to `secrets`.
    """
    if isinstance(value, list):
        return [without_keys(item, secrets) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        if not arguments.public({name: ""}):
            secrets += logins_in(item, name)
            if isinstance(item, str) and looks_like_a_secret(item):  # such as a whole address
                secrets.append(item)
        elif name.endswith("args"):  # and not a policy, which may well quote an address
            public = without_keys(item, secrets)
            secrets += secrets_in(public)
            kept[name] = without_secrets(public)
        else:
            kept[name] = without_keys(item, secrets)
    return kept


def scrubbed(value: Any, secrets: list[str]) -> Any:
    """A provider's error may quote the key."""
    if isinstance(value, dict):
        return {name: scrubbed(item, secrets) for name, item in value.items()}
    if isinstance(value, list):
        return [scrubbed(item, secrets) for item in value]
    return blanked(value, secrets) if isinstance(value, str) else value

"""An endpoint as it is written: one URL, or those of several replicas."""

import re
from hashlib import blake2b
from ipaddress import ip_address
from urllib.parse import urlsplit

from seatau_harness.common.errors import InputError

MOST_REPLICAS = 1024
# A password or a query may hold a comma, so only one that comes before a URL separates.
_SEPARATOR = re.compile(r"[,\s]+(?=https?://)", re.IGNORECASE)
_WITHOUT_SCHEME = re.compile(r"[^?]*,[^?@]*(\?.*)?")


def urls_in(endpoint: str) -> list[str]:
    found = _SEPARATOR.split(endpoint.strip(", \t\r\n"))
    if any(_WITHOUT_SCHEME.fullmatch(url) for url in found):
        raise InputError(
            "Each replica needs a whole URL: http://localhost:8000/v1,http://localhost:8001/v1."
        )
    if len(found) > MOST_REPLICAS:
        raise InputError(f"An endpoint may have {MOST_REPLICAS:,} replicas, not {len(found):,}.")
    return list({url.rstrip("/"): url for url in found}.values())


def is_in_the_clear(url: str) -> bool:
    """Say whether a request to this URL leaves the machine unencrypted."""
    if not url.lower().startswith("http://"):
        return False
    host = ""
    try:
        host = urlsplit(url).hostname or ""
        address = ip_address(host)
    except ValueError:
        return host != "localhost"
    return not (address.is_loopback or address.is_unspecified)


def endpoint_digest(urls: list[str]) -> bytes:
    """The same for the same replicas, in whatever order they are given."""
    together = ",".join(sorted(url.rstrip("/") for url in urls))
    return blake2b(together.encode(), digest_size=4).digest()

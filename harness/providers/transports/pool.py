"""The one connection pool. It has no cap: the rate limiters decide how many calls are open."""

import ssl
import urllib.request
from collections.abc import Mapping
from functools import cache
from typing import Any

import aiohttp
from yarl import URL

from seatau_harness.providers.failures import Failure
from seatau_harness.providers.log import AttemptLog

LARGEST_RESPONSE = 32_000_000


class Pool:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ttl_dns_cache=300),
            timeout=aiohttp.ClientTimeout(sock_connect=30),  # the client keeps the deadline
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._proxy_for = cache(_proxy_for)  # aiohttp's own lookup would run on every request

    async def close(self) -> None:
        await self._session.close()

    async def post(
        self, url: URL, headers: Mapping[str, str], body: Any, log: AttemptLog
    ) -> tuple[int, Mapping[str, str], bytes]:
        if log.shows_bodies:
            log.sent(url, headers, body.decode(errors="replace"))
        try:
            async with self._session.post(
                url, data=body, headers=headers, proxy=self._proxy_for(url), allow_redirects=False
            ) as response:
                content = bytearray()
                while chunk := await response.content.readany():
                    content += chunk
                    if len(content) > LARGEST_RESPONSE:
                        raise Failure(
                            "refused", f"The response is over {LARGEST_RESPONSE:,} bytes."
                        )
                if log.shows_bodies:
                    log.received(response.status, response.headers, bytes(content))
                return response.status, response.headers, bytes(content)
        except ssl.SSLCertVerificationError as error:
            advice = "Set SSL_CERT_FILE to a bundle that holds its authority."
            raise Failure("stop", f"The certificate is not trusted. {advice} {error}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Failure("retry", f"{type(error).__name__}: {error}") from None


def _proxy_for(url: URL) -> str | None:
    if url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host or ""):
        return None
    proxy = urllib.request.getproxies().get(url.scheme)
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"

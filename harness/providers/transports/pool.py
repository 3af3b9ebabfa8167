"""The one connection pool. It has no cap: the rate limiters decide how many calls are open."""

import ssl
from collections.abc import Mapping
from functools import cache
from typing import Any

import aiohttp
from yarl import URL

from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.transports.network import proxy_for, tls_context

LARGEST_RESPONSE = 32_000_000


class Pool:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ttl_dns_cache=300),
            timeout=aiohttp.ClientTimeout(sock_connect=30),  # the client keeps the deadline
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._proxy_for = cache(proxy_for)  # aiohttp's own lookup would run on every request
        self._tls_context = cache(tls_context)

    async def close(self) -> None:
        await self._session.close()

    async def post(
        self,
        url: URL,
        headers: Mapping[str, str],
        body: Any,
        log: AttemptLog,
        largest: int = LARGEST_RESPONSE,
    ) -> tuple[int, Mapping[str, str], bytes]:
        if log.shows_bodies:
            log.sent(url, headers, body.decode(errors="replace"))
        try:
            async with self._session.post(
                url,
                data=body,
                headers=headers,
                proxy=self._proxy_for(url),
                ssl=self._tls_context() if url.scheme == "https" else True,
                allow_redirects=False,
            ) as response:
                content = bytearray()
                while chunk := await response.content.readany():
                    content += chunk
                    if len(content) > largest:
                        raise Failure("refused", f"The response is over {largest:,} bytes.")
                if log.shows_bodies:
                    log.received(response.status, response.headers, bytes(content))
                return response.status, response.headers, bytes(content)
        except ssl.SSLCertVerificationError as error:
            advice = "Set SSL_CERT_FILE to a bundle that holds its authority."
            raise Failure("stop", f"The certificate is not trusted. {advice} {error}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Failure("retry", f"{type(error).__name__}: {error}") from None

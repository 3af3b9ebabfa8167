"""The one connection pool. It has no cap: the rate limiters decide how many calls are open.

aiohttp connects, tunnels, parses and decompresses, but its `ClientSession` is left out. That builds
a request, a response and a task for every call, for redirects, cookies and retries that we do not
want, and took a fifth of a sweep's CPU. Here a request's head is prepared once for each address.
"""

import asyncio
import ssl
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import SupportsBytes

from aiohttp import ClientError, ClientRequest, ClientTimeout, TCPConnector, hdrs
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError, StreamWriter
from yarl import URL

from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.transports.network import proxy_for, tls_context

LARGEST_RESPONSE = 32_000_000
_CONNECTING = ClientTimeout(sock_connect=30)  # the client keeps the deadline for the rest
Response = tuple[int, Mapping[str, str], bytes]  # status, headers and body


class Pool:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._connector = TCPConnector(limit=0, ttl_dns_cache=300)
        self._proxy_for, self._tls_context = cache(proxy_for), cache(tls_context)
        self._prepared = lru_cache(maxsize=256)(self._prepare)  # signed headers never repeat

    async def close(self) -> None:
        await self._connector.close()

    async def post(
        self,
        url: URL,
        headers: Mapping[str, str],
        body: SupportsBytes,
        log: AttemptLog,
        largest: int = LARGEST_RESPONSE,
    ) -> Response:
        """Send JSON, once, and return the whole response. Raises `Failure`."""
        if log.shows_bodies:
            log.sent(url, headers, bytes(body).decode(errors="replace"))
        try:
            request = self._prepared(url, *headers.items())
            connection = await self._connector.connect(request, [], _CONNECTING)
            try:
                protocol = connection.protocol
                assert protocol is not None
                await self._write(protocol, request, bytes(body))
                response = await _read(protocol, largest)
                # A server may refuse a request before all of it has been sent.
                if connection.transport and not connection.transport.get_write_buffer_size():
                    connection.release()
            finally:
                connection.close()  # unless it has gone back to the pool
        except ssl.SSLCertVerificationError as error:
            advice = "Set SSL_CERT_FILE to a bundle that holds its authority."
            raise Failure("stop", f"The certificate is not trusted. {advice} {error}") from None
        except (ClientError, HttpProcessingError, OSError) as error:
            raise Failure("retry", f"{type(error).__name__}: {error}") from None
        if log.shows_bodies:
            log.received(*response)
        return response

    def _prepare(self, url: URL, *headers: tuple[str, str]) -> ClientRequest:
        proxy = self._proxy_for(url)
        request = ClientRequest(
            "POST",
            url,
            headers=headers,
            proxy=URL(proxy) if proxy else None,
            ssl=self._tls_context() if url.scheme == "https" else True,
            loop=self._loop,
        )
        request.headers.setdefault(hdrs.CONTENT_TYPE, "application/json")
        return request

    async def _write(self, protocol: ResponseHandler, request: ClientRequest, body: bytes) -> None:
        is_forwarded = request.proxy and not request.is_ssl()  # else direct, or in a tunnel
        target = request.url.with_user(None) if is_forwarded else request.url.raw_path_qs
        headers = request.headers.copy()
        headers[hdrs.CONTENT_LENGTH] = str(len(body))
        protocol.set_response_params(read_until_eof=True)
        writer = StreamWriter(protocol, self._loop)
        await writer.write_headers(f"POST {target} HTTP/1.1", headers)
        await writer.write(body, drain=False)


async def _read(protocol: ResponseHandler, largest: int) -> Response:
    head, stream = await protocol.read()
    while head.code < 200:  # such as `100 Continue`
        head, stream = await protocol.read()
    content = bytearray()
    while chunk := await stream.readany():
        content += chunk
        if len(content) > largest:
            raise Failure("refused", f"The response is over {largest:,} bytes.")
    return head.code, head.headers, bytes(content)

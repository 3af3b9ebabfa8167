"""The one connection pool. It has no cap: the rate limiters decide how many calls are open.

aiohttp connects, tunnels, parses and decompresses, but its `ClientSession` is left out. That builds
a request, a response and a task for every call, for redirects, cookies and retries that we do not
want, and took a fifth of a sweep's CPU. Here a request's head is prepared once for each address.
"""

import asyncio
import re
import ssl
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import SupportsBytes
from weakref import WeakSet

from aiohttp import (
    ClientConnectionResetError,
    ClientError,
    ClientRequest,
    ClientTimeout,
    TCPConnector,
    hdrs,
)
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError
from yarl import URL

from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.transports.network import proxy_for, tls_context

LARGEST_RESPONSE = 32_000_000
_CONNECTING = ClientTimeout(sock_connect=30)  # the client keeps the deadline for the rest
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
Response = tuple[int, Mapping[str, str], bytes]  # status, headers and body


class Pool:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._connector = TCPConnector(limit=0, ttl_dns_cache=300)
        self._proxy_for, self._tls_context = cache(proxy_for), cache(tls_context)
        self._prepared = lru_cache(maxsize=256)(self._prepare)  # signed headers never repeat
        self._with_parser: WeakSet[ResponseHandler] = WeakSet()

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
            request, head = self._prepared(url, *headers.items())
            connection = await self._connector.connect(request, [], _CONNECTING)
            try:
                protocol = connection.protocol
                assert protocol is not None
                self._write(protocol, head, bytes(body))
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

    def _prepare(self, url: URL, *headers: tuple[str, str]) -> tuple[ClientRequest, bytes]:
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
        return request, _head_of(request)

    def _write(self, protocol: ResponseHandler, head: bytes, body: bytes) -> None:
        if protocol not in self._with_parser:  # one parser reads all of a connection's responses
            self._with_parser.add(protocol)
            protocol.set_response_params(read_until_eof=True)
        if protocol.transport is None or protocol.transport.is_closing():
            raise ClientConnectionResetError("Cannot write to closing transport")
        protocol.transport.write(b"".join((head, b"%d\r\n\r\n" % len(body), body)))


def _head_of(request: ClientRequest) -> bytes:
    """Return a request's line and headers, up to where the length of its body goes."""
    is_forwarded = request.proxy and not request.is_ssl()  # else direct, or in a tunnel
    target = request.url.with_user(None) if is_forwarded else request.url.raw_path_qs
    request.headers.popall(hdrs.CONTENT_LENGTH, None)
    lines = [f"POST {target} HTTP/1.1", *map(": ".join, request.headers.items())]
    if any(map(_CONTROL.search, lines)):
        raise ValueError("A header holds a line break or another control character.")
    return "\r\n".join([*lines, f"{hdrs.CONTENT_LENGTH}: "]).encode(errors="ignore")


async def _read(protocol: ResponseHandler, largest: int) -> Response:
    head, stream = await protocol.read()
    while head.code < 200:  # such as `100 Continue`
        head, stream = await protocol.read()
    if stream.is_eof() and stream.total_bytes <= largest:  # a short response arrives at once
        return head.code, head.headers, stream.read_nowait()
    content = bytearray()
    while chunk := await stream.readany():
        content += chunk
        if len(content) > largest:
            raise Failure("refused", f"The response is over {largest:,} bytes.")
    return head.code, head.headers, bytes(content)

"""The pool speaks HTTP/1.1 as servers do, and reuses a connection only when that is safe."""

import asyncio
import gzip
from types import SimpleNamespace

import pytest
from yarl import URL

from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.transports.pool import Pool

OK = b"HTTP/1.1 200 OK\r\n"
PLAIN = OK + b"Content-Length: 2\r\n\r\n{}"
ZIPPED = gzip.compress(b"{}")
NO_LOG = SimpleNamespace(shows_bodies=False)


def post_twice(response, *, hangs_up=False, login="", body=b"[]", largest=100):
    """Return the two results, and the heads of the requests that came on each connection."""
    connections = []

    async def serve(reader, writer):
        connections.append(heads := [])
        try:
            while not (heads and hangs_up):
                heads.append(await reader.readuntil(b"\r\n\r\n"))
                await reader.readexactly(len(body))
                writer.write(response)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async def scenario():
        pool = Pool()
        async with await asyncio.start_server(serve, "127.0.0.1") as server:
            url = URL(f"http://{login}127.0.0.1:{server.sockets[0].getsockname()[1]}/v1?a=1")
            try:
                return [(await pool.post(url, {}, body, NO_LOG, largest))[::2] for _ in range(2)]
            finally:
                await pool.close()

    return asyncio.run(asyncio.wait_for(scenario(), 30)), connections


@pytest.mark.parametrize(
    "response",
    [
        PLAIN,
        b"HTTP/1.1 100 Continue\r\n\r\n" + PLAIN,
        OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n",
        OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(ZIPPED), ZIPPED),
    ],
    ids=["plain", "continue", "chunked", "gzip"],
)
def test_a_whole_response_leaves_its_connection_for_the_next_request(response):
    results, connections = post_twice(response, body=b" " * 3_000_000)
    assert results == [(200, b"{}")] * 2 and len(connections) == 1


def test_a_response_may_end_with_its_connection():
    results, connections = post_twice(OK + b"Connection: close\r\n\r\n{}", hangs_up=True)
    assert results == [(200, b"{}")] * 2 and len(connections) == 2


def test_a_request_names_its_path_type_length_and_login():
    _, [[first, second]] = post_twice(PLAIN, login="a:b@")
    lines = first.decode().splitlines()
    assert first == second and lines[0] == "POST /v1?a=1 HTTP/1.1"
    assert {"Content-Type: application/json", "Content-Length: 2"} <= set(lines)
    assert "Authorization: Basic YTpi" in lines


@pytest.mark.parametrize(
    "response",
    [b"", b"not HTTP\r\n\r\n", PLAIN[:-1], PLAIN.replace(OK, OK + b"Content-Encoding: gzip\r\n")],
    ids=["nothing", "garbage", "cut off", "badly compressed"],
)
def test_a_broken_response_is_to_be_retried(response):
    with pytest.raises(Failure) as raised:
        post_twice(response, hangs_up=True)
    assert raised.value.kind == "retry"


def test_a_response_over_the_limit_is_refused():
    with pytest.raises(Failure) as raised:
        post_twice(PLAIN, largest=1)
    assert raised.value.kind == "refused"

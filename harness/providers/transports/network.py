"""Proxies and certificates, from the variables that LiteLLM's clients and `requests` read."""

import os
import ssl
import urllib.request
from pathlib import Path

import certifi
from yarl import URL

from seatau_harness.providers.responses.failures import Failure

_BUNDLES = ("SSL_VERIFY", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def proxy_for(url: URL) -> str | None:
    is_local = url.host in ("localhost", "127.0.0.1", "::1")
    if is_local or urllib.request.proxy_bypass(f"{url.host}:{url.port}"):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and proxy.lower().startswith("socks"):
        advice = f"Name an HTTP proxy in {url.scheme.upper()}_PROXY, or add this host to NO_PROXY."
        raise Failure("stop", f"A SOCKS proxy cannot be used. {advice}")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def tls_context() -> ssl.SSLContext | bool:
    """It trusts certifi's authorities as well as the system's, of which some Pythons have none."""
    if os.environ.get("SSL_VERIFY", "").lower() == "false":
        return False
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    for name in (*_BUNDLES, "SSL_CERTIFICATE"):
        if not (path := os.environ.get(name)):
            continue
        try:
            if name == "SSL_CERTIFICATE":  # our own, for a server that asks for one
                context.load_cert_chain(path)
            elif Path(path).is_dir():
                context.load_verify_locations(capath=path)
            elif Path(path).is_file():  # LiteLLM also passes over a file that is gone
                context.load_verify_locations(path)
        except OSError as error:
            raise Failure("stop", f"The certificates in {name} cannot be read: {error}") from None
    return context

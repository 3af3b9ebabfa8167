"""The one blanker of errors."""

import pytest

from seatau_harness.common.secrets import safe_error

KEY = "a1b2c3d4e5f6a7b8c9d0"


@pytest.mark.parametrize(
    "text",
    [
        f"401 for url 'https://example.com/m:generate?key={KEY}&alt=sse'",
        f"Illegal header value b'Bearer {KEY}\\n'",
        f"headers={{'x-api-key': '{KEY}'}}",
        f'{{"Authorization": "Basic {KEY}"}}',
        f"Cannot reach postgres://me:{KEY}@db/orders",
        f"Incorrect: sk-{KEY}.",
    ],
)
def test_a_key_is_known_by_its_shape_or_its_name(text):
    assert KEY not in safe_error(text) and "[key]" in safe_error(text)


def test_a_key_is_known_by_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("ACME_TOKEN", f"{KEY}\n")
    monkeypatch.setenv("ACME_CREDENTIALS", str(tmp_path))
    assert safe_error(f"{KEY} is not in {tmp_path}") == f"[key] is not in {tmp_path}"


@pytest.mark.parametrize(
    "text",
    ["KeyError: 'credit_card_9513926'", "max_tokens: 131072", "key=payment_method_identifier"],
)
def test_other_text_is_left_alone(text):
    assert safe_error(text) == text

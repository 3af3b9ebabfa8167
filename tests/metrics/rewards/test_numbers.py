import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.metrics.rewards.numbers import find_number

THAI = str.maketrans("0123456789", "๐๑๒๓๔๕๖๗๘๙")


@pytest.mark.parametrize(
    ("expected", "text", "spelling"),
    [
        ("2345", "Totalnya $2.345.", "2.345"),
        ("2345", "2 345,00 USD", "2 345,00"),
        ("2345", "共２，３４５美元", "２，３４５"),
        ("2,345", "2345", "2345"),
        ("481.50", "481,5 đô", "481,5"),
        ("2345", "23.45", None),
        ("2345", "12.345", None),
        ("2345", "1.002.345", None),
        ("2345", "2.345,50", None),
        ("2345", "2.345.000", None),
        ("cotton", "cotton", None),
    ],
)
def test_a_number_is_matched_in_each_locales_spelling(expected, text, spelling):
    assert find_number(expected, text) == spelling


@given(st.integers(0, 10**9), st.sampled_from(["", ",", ".", " ", "\u202f", "'"]), st.booleans())
def test_a_number_is_found_in_any_spelling_and_its_neighbour_is_not(number, separator, thai):
    spelling = f"{number:,}".replace(",", separator).translate(THAI if thai else {})
    assert find_number(str(number), f"ยอด {spelling} บาท") == spelling
    assert find_number(str(number + 1), f"ยอด {spelling} บาท") is None

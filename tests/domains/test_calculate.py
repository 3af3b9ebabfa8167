import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness.domains.common import calculate
from support.worlds import use, world_of


@pytest.mark.parametrize(
    ("expression", "reply"),
    [
        (" 2 + 2", "4.0"),
        ("-0.001", "-0.0"),
        ("10**16", "1e+16"),
        ("-2**2", "-4.0"),
        ("2**3**2 // 5", "102.0"),
        ("2.675", "2.67"),
        ("9**400 / 9**399", "9.0"),
        ("1**(9**400)", "1.0"),
        ("+".join(["1"] * 500), "500.0"),
        ("1 + x", "Error: Invalid characters in expression"),
        ("__import__('os')", "Error: Invalid characters in expression"),
        ("2(3)", "Error: 'int' object is not callable"),
        ("9**9**9", "Error: int too large to convert to float"),
        ("*".join(["9**6000"] * 100), "Error: int too large to convert to float"),
        ("1+" * 600 + "1", "Error: The expression is longer than 1,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_an_expression_gets_its_exact_reply(starter, expression, reply):
    assert use(world_of(starter, "retail"), "calculate", expression=expression) == reply


@pytest.mark.parametrize("expression", ["", "1/0", "(1", "01", "()", "...", "(-8)**.5", 5, None])
def test_what_is_no_arithmetic_is_an_error(starter, expression):
    assert use(world_of(starter, "airline"), "calculate", expression=expression).startswith("Error")


def outcome(function):
    try:
        return function()
    except Exception:
        return "error"


TOKENS = ["1", "2", "0.5", "3.", " + ", " - ", " * ", " / ", " // ", "**2", "(", ")", "7"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(TOKENS), max_size=7).filter(lambda t: t.count("**2") < 2))
def test_calculate_agrees_with_python(tokens):
    expression = " ".join(tokens)
    with warnings.catch_warnings(action="ignore"):
        expected = outcome(lambda: str(round(float(eval(expression)), 2)))
    assert outcome(lambda: calculate.run({}, expression)) == expected

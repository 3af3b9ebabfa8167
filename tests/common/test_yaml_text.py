import pytest

from seatau_harness.common import yaml_text
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import parse_yaml


def test_a_value_is_what_its_writer_typed():
    text = b"1001: [no, 0812, 12:30, 2030-03-15, 1e3, 1_000, 7, 1.5, true, null]"
    texts = ["no", "0812", "12:30", "2030-03-15", "1e3", "1_000"]
    value = {"1001": [*texts, 7, 1.5, True, None]}
    assert parse_yaml(text, "f") == value
    assert parse_yaml(yaml_text.dump(value).encode(), "f") == value


def test_a_merge_may_be_overridden():
    assert parse_yaml(b"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "f")["b"] == {"x": 1, "y": 3}


DOUBLING = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2", "line 2.*'a' is there twice"),
        ("a: Return order #W12 today", "line 1.*starts a comment"),
        ("a: Say this: hello", "holds a colon in quotes"),
        ("a:\n\tb: 1", "Indent with spaces"),
        ("a: [1,250,000]", "column 5.*thousands with no separator"),
        ("a: {amount: 1,500}", "thousands with no separator"),
        ("a: 14.700", "thousands with no separator"),
        (DOUBLING, "limit of 5,000,000 values"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_what_would_be_lost_or_run_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_yaml(text.encode(), "f")

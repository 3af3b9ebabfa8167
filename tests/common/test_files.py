import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import (
    decode_text,
    parse_json,
    parse_toml,
    parse_yaml,
    read_bytes,
)
from seatau_harness.domains.tasks import Task

SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "utf-32-le": lambda text: text.encode("utf-32-le"),
    "utf-32-be": lambda text: text.encode("utf-32-be"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_any_way_of_saving_reads_like_the_clean_file(save):
    value = {"a": "ไทย\nViệt"}
    assert decode_text(save("# ไทย\n\nb\n"), "f") == "# ไทย\n\nb\n"
    assert parse_json(save(json.dumps(value, indent=1, ensure_ascii=False)), "f") == value
    assert parse_toml(save('a = """ไทย\nViệt"""\n'), "f") == value
    assert parse_yaml(save("a: |-\n  ไทย\n  Việt\n"), "f") == value


@pytest.mark.parametrize(
    ("parse", "data", "message"),
    [
        (parse_json, b'{\n "a": 1,\n b}', "f.x, line 3, column 2"),
        (parse_json, b" \n", "f.x is empty"),
        (parse_json, b"[" * 100_000, "nested too deeply"),
        (parse_toml, b"a = 1\nb = ", "f.x is not valid TOML"),
        (parse_yaml, b"a: 1\n b: [", "f.x, line 2"),
        (decode_text, "ok\ncafé".encode("cp1252"), "f.x, line 2: .* Save the file as UTF-8"),
    ],
    ids=range(6),
)
def test_errors_name_the_file_and_the_place(parse, data, message):
    with pytest.raises(InputError, match=message):
        parse(data, "f.x")


@given(st.binary(max_size=40) | st.text('{}[]":,=!&*-\n a1\\', max_size=20).map(str.encode))
def test_junk_is_parsed_or_refused_by_name(data):
    for parse in parse_json, parse_toml, parse_yaml:
        try:
            parse(data, "junk")
        except InputError as error:
            assert str(error).startswith("junk")


def test_an_oversized_or_missing_file_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(b"12345")
    assert read_bytes(tmp_path / "f", 5) == b"12345"
    with pytest.raises(InputError, match="larger than the limit"):
        read_bytes(tmp_path / "f", 4)
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        read_bytes(tmp_path / "absent")


@pytest.mark.parametrize(
    "text",
    [
        "a." * 30_000 + "a = 1",
        "[" + '"a" . ' * 30_000 + "a]",
        "b = {c = 1, " + "'a'." * 30_000 + "a = 1}",
        "a = " + "[" * 101 + "]" * 101,
        "a = " + "[" * 5000 + "]" * 5000,
    ],
    ids=range(5),
)
def test_toml_past_the_limit_of_nesting_is_refused(text):
    with pytest.raises(InputError, match="limit of 100 levels"):
        parse_toml(text.encode(), "f")


@pytest.mark.parametrize("depth", [101, 5000])
def test_arguments_past_the_limit_of_nesting_are_refused(sweep, depth):
    status, output = sweep("--agent-llm-args", '{"a":' * depth + "1" + "}" * depth)
    assert status == 2 and "limit of 100 levels" in " ".join(output.split())


def test_a_task_past_the_limit_of_nesting_is_refused():
    deep = parse_json(b"[" * 600 + b"]" * 600, "f")
    with pytest.raises(ValueError, match="limit of 100 levels"):
        Task.model_validate({"id": "0", "user_scenario": {"instructions": ""}, "issues": deep})

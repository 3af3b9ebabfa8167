"""Whatever is done to a file, reading it gives a result or an `InputError`, and nothing else."""

import gzip
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness import InputError, read_tables
from seatau_harness.cli.commands import sweep
from seatau_harness.interchange.export import export
from seatau_harness.interchange.importing import import_results
from seatau_harness.interchange.runs import Hints
from seatau_harness.results.reader import Results
from seatau_harness.settings.files import load_dotenv
from support.results import results, simulation, trajectory

SETTINGS = """name = "การทดลอง"
data = "starter"
store = "runs/s.db"
languages = ["th", "vi"]
task_ids = ["0", "1"]
max_time = "45m"
cache = false

[[agents]]
model = "scripted/gold"
args = { temperature = 0.5 }
"""
DOTENV = 'A_KEY=sk-abc\n# a note\nA_PLACE="ที่ นี่"\n'
ODD_VALUES = [
    None,
    True,
    -1,
    1.5,
    10**30,
    float("nan"),
    "",
    "x",
    "\ud800",
    "\0",
    [],
    [[]],
    {},
    {"": 1},
]


def rich_results():
    action = {"action_id": "a", "name": "calculate", "arguments": {"expression": "2"}}
    assertion = {"env_type": "user", "func_name": "is_on", "arguments": {}}
    counts = {"assistant_turn_count": 1, "correct_turn_count": 0, "incorrect_turn_indices": [0]}
    error = {"source": "user", "severity": "minor", "turn_idx": 1, "error_tags": ["other"]}
    one = simulation(
        review={"has_errors": True, "errors": [error]}, auth_classification={"status": "failed"}
    )
    one["seatau_harness"] = {"labels": [[1, "th", 0.9]], "fault": ["empty", "agent", "So."]}
    one["reward_info"] |= {
        "action_checks": [{"action": action, "action_match": False, "tool_type": "write"}],
        "env_assertions": [{"env_assertion": assertion, "met": False}],
        "communicate_checks": [{"info": "10", "met": False}],
        "nl_assertions": [{"nl_assertion": "Kind.", "met": True}],
        "reward_basis": ["DB"],
        "info": {"language_correctness": {"expected_language": "th", "score": 0.0, **counts}},
    }
    document = results([one], lang_id="th", lang_components=["greeting"], seed=3)
    document["tasks"][0]["initial_state"] = {"message_history": [{"role": "user", "content": "Hi"}]}
    return document


def places(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(*path, key), *places(value[key], (*path, key))]]


def with_one_value_changed(document, place, value):
    changed = holder = json.loads(json.dumps(document))
    for key in place[:-1]:
        holder = holder[key]
    if value is ...:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return json.dumps(changed).encode()


def one_value_changed(document):
    changes = st.sampled_from(places(document)), st.sampled_from([..., *ODD_VALUES])
    return st.builds(with_one_value_changed, st.just(document), *changes)


@st.composite
def spliced(draw, data):
    start = draw(st.integers(0, len(data)))
    end = start + draw(st.sampled_from([0, 1, 8, len(data)]))
    slips = [b"\0", b"\\", b'"', b"'", b"=", b"\n", b"[", b"\xff", b"${", b"\\u0000", b"~x/"]
    return data[:start] + draw(st.sampled_from(slips) | st.binary(max_size=4)) + data[end:]


def packed_forms():
    plain = json.dumps(results()).encode()
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("run/results.json"), plain, zipfile.ZIP_DEFLATED)
    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w:xz") as archive:
        (entry := tarfile.TarInfo("run/results.json")).size = len(plain)
        archive.addfile(entry, io.BytesIO(plain))
    return [plain, gzip.compress(plain, mtime=0), zipped.getvalue(), tarred.getvalue()]


def import_and_use(folder, data):
    (path := folder / "results.json").write_bytes(data)
    store = folder / "s.db"
    try:
        list(import_results([path], store, "imported", Hints()))
    except InputError as error:
        assert str(path) in str(error)
        assert not store.exists()
        return
    read_tables(store)
    with Results(store) as results:
        written = list(export(results, "tau2", folder / "out"))
    if written:
        list(import_results([folder / "out"], store, "again", Hints()))


@settings(max_examples=120)
@given(one_value_changed(rich_results()) | one_value_changed([trajectory()]))
def test_a_result_file_with_a_wrong_value_is_read_or_cleanly_refused(tmp_path_factory, data):
    import_and_use(tmp_path_factory.mktemp("wrong"), data)


@settings(max_examples=120)
@given(st.sampled_from(packed_forms()).flatmap(spliced))
def test_a_result_file_with_damaged_bytes_is_read_or_cleanly_refused(tmp_path_factory, data):
    import_and_use(tmp_path_factory.mktemp("damaged"), data)


@pytest.mark.parametrize("depth", [300, 900, 5000])
def test_a_deeply_nested_result_file_is_read_or_cleanly_refused(tmp_path, depth):
    import_and_use(
        tmp_path, json.dumps(results()).replace("2.0}", "[" * depth + "]" * depth + "}").encode()
    )


@settings(max_examples=200)
@given(spliced(SETTINGS.encode()))
def test_a_damaged_settings_file_is_read_or_refused_by_name(tmp_path_factory, data):
    (path := tmp_path_factory.getbasetemp() / "damaged.toml").write_bytes(data)
    try:
        loaded = sweep.load({"preset": str(path)})
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert "\0" not in f"{loaded.store}{loaded.data}"


@settings(max_examples=200)
@given(spliced(DOTENV.encode()))
def test_a_damaged_dotenv_never_shows_its_keys(tmp_path_factory, data):
    (path := tmp_path_factory.getbasetemp() / "damaged.env").write_bytes(data)
    with patch.dict(os.environ):
        try:
            load_dotenv(path)
        except InputError as error:
            assert f"{path}, line " in str(error) and "sk-abc" not in str(error)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_are_read_as_windows_saves_them(tmp_path, encoding):
    (path := tmp_path / "s.toml").write_text(SETTINGS, "utf-8")
    clean = sweep.load({"preset": str(path)})
    typed = SETTINGS.replace('["0", "1"]', "[0, 1]").replace('["th", "vi"]', '"th, vi"')
    typed = typed.replace("[[agents]]", "[agents]").replace("max_time", "Max-Time")
    path.write_text(typed.replace("starter", "Starter"), encoding, newline="\r\n")
    assert sweep.load({"preset": str(path)}) == clean

    (path := tmp_path / ".env").write_text(DOTENV, encoding, newline="\r\n")
    with patch.dict(os.environ):
        load_dotenv(path)
        assert (os.environ["A_KEY"], os.environ["A_PLACE"]) == ("sk-abc", "ที่ นี่")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("```toml", "``` lines"),
        ("seed =\u00a01", "no-break"),
        ("name = “a”", "curly quotes"),
        (r'data = "C:\Users\me"', "single quotes"),
        (r'data = "C:\new"', "single quotes"),
        ("cache = False", "lower case"),
        ("languages = [th]", 'in "quotes"'),
    ],
)
def test_common_slips_in_settings_are_named(cli, line, cause):
    Path("s.toml").write_text(f"{line}\n", "utf-8")
    status, output = cli("sweep", "s.toml")
    assert status == 2 and "s.toml" in output and cause in output


def test_paths_from_files_work_under_a_plain_locale(tmp_path):
    (tmp_path / ".env").write_text("SEATAU_CACHE=แคช\n", "utf-8")
    text = SETTINGS.replace("runs/", "ผล/").replace('"vi"', '"th"')
    (tmp_path / "s.toml").write_text(text, "utf-8")
    flags = "--user-llm scripted/gold --judge-llm scripted/gold --domains retail --no-report"
    command = [sys.executable, "-m", "seatau_harness", "sweep", "s.toml", *flags.split()]
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    del plain["SEATAU_CACHE"]
    subprocess.run(command, cwd=tmp_path, env=plain, check=True, capture_output=True)
    assert (tmp_path / "ผล/s.db").exists()

import json
import shutil
import tarfile

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.fetching.locate import locate_pack
from seatau_harness.localization.fetching.python_source import parse_python, text_of
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.localization.packs.staleness import stale_files
from support.packs import RETAIL, checkout_files, files_of, write_files

TOOLS = "src/tau2/domains/retail/tools.py"


@pytest.fixture
def checkout(starter, tmp_path):
    extras = {"data/tau2/domains/mock/db.json": "{}", f"data/{RETAIL}/tasks_voice.json": "[]"}
    return write_files(tmp_path / "fork", checkout_files(starter) | extras)


def test_a_checkout_becomes_a_pack_that_runs_the_same(cli, checkout, starter, tmp_path):
    status, output = cli("data", "import", checkout, "--to", "pack")
    assert status == 0
    assert "no such domain is installed: mock" in output
    assert "5 of 5 cells can run" in output
    pack = open_pack(tmp_path / "pack")
    assert not pack.exists(f"{RETAIL}/tasks_voice.json")
    assert pack.borrowed == ()
    for key in starter.parse("prompts.json"):
        assert pack.prompt(key) == starter.prompt(key)
    cell = CellId("l2_domain", "retail", "th")
    assert compile_cell(pack, cell).agent_schemas == compile_cell(starter, cell).agent_schemas


def test_records_and_value_sets_are_extracted(checkout):
    schema = locate_pack(checkout, fetch=False).parse(f"{RETAIL}/en/data_model.json")
    fields = {
        "colour": {"annotation": "Colour", "description": "Its colour", "value_set": "Colour"},
        "size": {"annotation": "Optional[Literal['big']]", "value_set": "Box.size"},
    }
    assert schema["models"] == {"Box": {"fields": fields, "description": "Holds things."}}
    assert list(schema["value_sets"]) == ["Reason", "Colour", "Box.size"]
    red = {"canonical": "red", "localized": "red", "member": "RED"}
    assert schema["value_sets"]["Colour"] == {"kind": "enum", "values": [red]}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('X = """\n a {b}\n""".strip()', "a {b}"),
        ('A = "a"\nX: str = A + "b"\nX += "c"', "abc"),
        ('A = "a"\nX = f"{A} {later}"', "a {later}"),
        ('X = "old"\nX = compute()', None),
        ('Y = "other"', None),
    ],
)
def test_prompts_are_read_or_left_out_but_never_guessed(source, expected):
    assert text_of(parse_python(source.encode(), "f.py"), "X") == expected


def test_data_takes_a_checkout_its_data_folder_or_its_archive(cli, checkout, tmp_path):
    cli("data", "import", checkout, "--to", "pack")
    zipped = shutil.make_archive(tmp_path / "fork-main", "zip", tmp_path, "fork")
    with tarfile.open(tmp_path / "fork.tgz", "w:gz") as tar:
        tar.add(checkout, "fork-main")
        link = tarfile.TarInfo("fork-main/web/domains")
        link.type, link.linkname = tarfile.SYMTYPE, "../data"
        tar.addfile(link)
    sources = ["pack", checkout, checkout / "data", zipped, "fork.tgz"]
    assert len({locate_pack(tmp_path / source, fetch=False).fingerprint for source in sources}) == 1


def test_missing_and_broken_files_cost_only_their_cells(cli, checkout):
    (checkout / f"data/{RETAIL}/th/db.json").unlink()
    write_files(checkout, {"src/tau2/evaluator/auth_classifier.py": "def ("})
    status, output = cli("data", "import", checkout, "--to", "pack")
    assert status == 0
    assert "auth_classifier.py is not valid Python" in output
    assert f"The pack has no {RETAIL}/th/db.json.\n    l2_domain/retail/th\n" in output
    assert "4 of 5 cells can run" in output
    assert cli("data", "check", "pack")[0] == 0
    assert cli("data", "check", "--data", "pack", "--strict")[0] == 2

    (checkout / "src/tau2/user/user_simulator.py").unlink()
    status, output = cli("data", "check", checkout)
    assert status == 2
    assert "has no 'user_system'" in output


def test_a_translation_is_stale_once_its_python_source_changes(checkout):
    origin = json.loads(locate_pack(checkout, fetch=False).read("origins.json"))[TOOLS]
    name = f"data/{RETAIL}/th/translation_manifest.json"
    manifest = json.loads((checkout / name).read_bytes())
    manifest["assets"]["tools.json"]["source_files"] = [{"path": TOOLS, "sha256": origin["sha256"]}]
    write_files(checkout, {name: manifest})
    assert "tools.json" not in stale_files(locate_pack(checkout, fetch=False), "retail", "th")
    write_files(checkout, {TOOLS: (checkout / TOOLS).read_bytes() + b"# changed\n"})
    assert "tools.json" in stale_files(locate_pack(checkout, fetch=False), "retail", "th")


def test_import_overwrites_nothing(cli, checkout, tmp_path):
    (tmp_path / "pack").mkdir()
    assert cli("data", "import", checkout, "--to", "pack")[0] == 0
    before = files_of(open_pack(tmp_path / "pack"))
    assert cli("data", "import", checkout, "--to", "pack")[0] == 0
    write_files(checkout, {f"data/{RETAIL}/policy.md": "New."})
    status, output = cli("data", "import", checkout, "--to", "pack")
    assert (status, "holds something else" in output) == (2, True)
    assert files_of(open_pack(tmp_path / "pack")) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fork", "pack"]


def test_no_pack_at_all_says_how_to_get_one(cli):
    status, output = cli("data", "check")
    assert (status, "data fetch" in output) == (2, True)


def test_data_in_a_language_that_no_cell_reads_is_named(cli, checkout):
    names = [f"data/{RETAIL}/{n}" for n in ("tasks_ko.json", "ja/tasks.json", "ko-KR/a/policy.md")]
    write_files(checkout, dict.fromkeys(names, "[]"))
    status, output = cli("data", "import", checkout, "--to", "pack")
    assert status == 0 and [name for name in names if name not in output] == []
    assert "tasks_voice" not in output and "th/tasks.json" not in output


def test_a_checkout_in_which_no_cell_runs_is_refused(cli, checkout, tmp_path):
    (checkout / "data" / RETAIL / "tasks.json").unlink()
    status, output = cli("data", "import", checkout, "--to", "pack")
    assert status == 2 and "No cell" in output and "tasks.json" in output
    assert not (tmp_path / "pack").exists()

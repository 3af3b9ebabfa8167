"""`annotate export` and `annotate import`."""

import json
import re
import zipfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.localization.workbook import cells, reading
from seatau_harness.localization.workbook.listing import SheetRow
from seatau_harness.localization.workbook.writing import write_workbook
from seatau_harness.metrics.audit.run import audit
from support.translator import texts_sent

RETAIL = "tau2/domains/retail"
NAME, FINAL, SHOWN = "Rice Cooker", "Your correction (vi)", "Translation (vi)"


@pytest.fixture
def export(cli, source):
    def run(name="a.xlsx", reviewer="Reviewer A", *flags, data=source, language="vi"):
        flags = ("--data", data, "--language", language, "--reviewer", reviewer, *flags)
        status, output = cli("annotate", "export", "--out", name, *flags)
        assert status == 0, output
        return name

    return run


@pytest.fixture
def take(cli, source):
    def run(*words, data=source, out="reviewed"):
        return cli("annotate", "import", *words, "--data", data, "--out", out)

    return run


def rows(book):
    """Each row of the first sheet, as its cells by heading."""
    header, *lines = book.worksheets[0].iter_rows(min_row=3)
    yield from (dict(zip((c.value for c in header), line, strict=True)) for line in lines)


def review(path, english, changes):
    """Fills in the first row whose English starts so, and returns where that is."""
    book = load_workbook(path)
    row = next(row for row in rows(book) if row["Original"].value.startswith(english))
    for column, value in changes.items():
        row[column].value = value(row[SHOWN].value) if callable(value) else value
    book.save(path)
    return f"sheet {row['Original'].parent.title}, row {row['Original'].row}"


def names_in(folder):
    database = json.loads(Path(folder, RETAIL, "vi/db.json").read_bytes())
    return re.findall(r'"name": "(.*?)"', json.dumps(database, ensure_ascii=False))


def assets(folder):
    return json.loads(Path(folder, RETAIL, "vi/translation_manifest.json").read_bytes())["assets"]


def test_all_domains_are_listed_and_an_unedited_import_changes_nothing(export, take, starter):
    book = load_workbook(export(data="starter"))
    listed = [(row["Domain"].value, row["Original"].value) for row in rows(book)]
    assert len(listed) == len(set(listed))
    assert {domain for domain, _ in listed} == {"greeting", "airline", "retail", "telecom"}
    assert book.sheetnames == ["Review", "Annotation guideline"]
    assert [cell.value for cell in book.active[3][:3]] == ["Original", SHOWN, FINAL]
    status, output = take("a.xlsx", data="starter")
    assert status == 0 and "Disagreements" not in output and "The audit of vi" in output
    assert open_pack("reviewed").fingerprint == starter.fingerprint


def test_only_the_chosen_split_is_listed(export, source, change):
    change(source / RETAIL / "split_tasks.json", lambda splits: splits.update(few=["3"]))
    book = load_workbook(export("a.xlsx", "", "--task-split-name", "few"))
    addresses = [row["Address"].value for row in rows(book)]
    assert {a.split("/")[0] for a in addresses if a.startswith("tasks")} == {"tasks.json::3"}


def test_findings_come_first_and_an_edit_mends_them(export, take, source):
    tasks, database = (source / RETAIL / "vi" / name for name in ("tasks.json", "db.json"))
    tasks.write_text(
        tasks.read_text("utf-8").replace('\\"48 Mabini Street', '\\"48 phố M'), "utf-8"
    )
    usual = names_in(source)[0]
    database.write_text("Tên khác".join(database.read_text("utf-8").rsplit(usual, 1)), "utf-8")
    book = load_workbook(export())
    first, second, *_ = rows(book)
    assert "48 Mabini Street" in first["Findings"].value and second["Original"].value == NAME
    assert "Tên khác" in second["Findings"].value

    mended = {FINAL: lambda text: text.replace("48 phố M", "48 Mabini Street")}
    review("a.xlsx", first["Original"].value, mended)
    review("a.xlsx", NAME, {"Status": " Approved "})
    status, output = take("a.xlsx")
    assert status == 0 and "The audit found nothing" in output


def test_a_partial_review_is_recorded_for_its_rows_alone(export, take, source):
    usual, before = names_in(source)[0], open_pack(source).fingerprint
    review(export(), NAME, {FINAL: "Nồi mới", "Your note": "Shorter."})
    review("a.xlsx", "Steel Wok", {"Status": "approved"})
    review("a.xlsx", "Batik Shirt", {FINAL: lambda text: text})
    review("a.xlsx", "Hello", {FINAL: "Chào bạn!"})
    assert take("a.xlsx")[0] == 0
    assert names_in("reviewed") == ["Nồi mới" if n == usual else n for n in names_in(source)]
    assert open_pack("reviewed").languages["vi"].greeting == "Chào bạn!"
    asset = assets("reviewed")["db.json"]
    assert asset["pipeline"] == "model-translated"
    assert asset["review"] == {
        "texts": 8, "approved": 2, "edited": 1, "unreviewed": 5,
        "reviewers": {"Reviewer A": {"approved": 2, "edited": 1}},
    }  # fmt: skip
    assert assets("reviewed")["policy.md"] == assets(source)["policy.md"]
    assert "Shorter." in Path("reviewed/seatau/translations/vi/memory.json").read_text("utf-8")
    assert open_pack(source).fingerprint == before


def test_a_review_lapses_when_its_text_is_changed(cli, export, take):
    review(export(), NAME, {FINAL: "Nồi mới"})
    take("a.xlsx")
    database = Path("reviewed", RETAIL, "vi/db.json")
    database.write_text(database.read_text("utf-8").replace("Nồi mới", "Nồi khác"), "utf-8")
    cli("translate", "--language", "vi", "--out", "reviewed", "--components", "db")
    assert "Nồi khác" in names_in("reviewed") and "review" not in assets("reviewed")["db.json"]


def test_conflicts_are_shown_and_settled_by_name(export, take):
    here = review(export(), NAME, {FINAL: "Nồi A"})
    review(export("b.xlsx", "Reviewer B"), NAME, {"Status": "approved"})
    for name in ("a.xlsx", "b.xlsx"):
        review(name, "Steel Wok", {FINAL: "Chảo chung"})
    status, output = take("a.xlsx", "b.xlsx")
    assert status == 2 and "1 conflict" in output and not Path("reviewed").exists()
    assert f"Reviewer A edited “Nồi A” (a.xlsx, {here})" in output
    assert "Reviewer B approved" in output

    assert take("a.xlsx", "b.xlsx", "--prefer", "Reviewer A")[0] == 0
    counts = assets("reviewed")["db.json"]["review"]["reviewers"]
    assert counts == {
        "Reviewer A": {"approved": 0, "edited": 2},
        "Reviewer B": {"approved": 0, "edited": 1},
    }


def test_a_later_import_conflicts_only_with_reviews_that_it_has_not_seen(export, take):
    review(export(), NAME, {FINAL: "Nồi A"})
    review(export("b.xlsx", "Reviewer B"), NAME, {FINAL: "Nồi B"})
    take("a.xlsx")
    status, output = take("b.xlsx", data="reviewed", out="second")
    assert status == 2 and "Reviewer A edited “Nồi A” (an earlier import)" in output
    review(export("c.xlsx", "Reviewer B", data="reviewed"), NAME, {FINAL: "Nồi B"})
    assert take("c.xlsx", data="reviewed", out="second")[0] == 0
    assert "Nồi B" in names_in("second") and "Nồi A" not in names_in("second")


def test_every_problem_is_named_and_nothing_is_written(export, take, source):
    export(reviewer="")
    cases = [
        ("You are Niran", {FINAL: "Bạn là Niran."}, "the text cannot be used: it lacks"),
        ("## In every", {FINAL: "Không có tiêu đề"}, "the text cannot be used: its Markdown"),
        (NAME, {FINAL: "=SUM(A1)"}, "the final cell holds a formula"),
        ("Steel Wok", {"Status": "maybe"}, "the status 'maybe'"),
        ("Batik Shirt", {"Status": "edited"}, "the status is edited, but"),
        ("Coffee Beans", {FINAL: names_in(source)[0]}, f"{names_in(source)[0]!r} also stands for"),
        (
            "Standing Fan",
            {"Original": "Sitting Fan", FINAL: "Quạt"},
            "its original has “Sitting Fan”",
        ),
        ("Granite Mortar", {SHOWN: "Cối", "Status": "approved"}, "it approves a translation"),
        ("Rattan Basket", {FINAL: 3.5}, "the final cell holds 3.5"),
    ]
    expected = [f"{review('a.xlsx', text, changes)}: {said}" for text, changes, said in cases]
    review("a.xlsx", "Cotton Hammock", {FINAL: "Võng tốt"})
    status, output = take("a.xlsx")
    assert status == 2 and not Path("reviewed").exists()
    assert [line for line in [*expected, "names no reviewer"] if line not in output] == []


def test_moved_columns_and_extra_rows_and_sheets_change_nothing(export, take):
    review(export(), NAME, {FINAL: " Nồi mới\r\n"})
    book = Workbook()
    book.active.append(["my own notes", "=1+1"])
    for sheet in load_workbook("a.xlsx").worksheets[:1]:
        name, _, header, *lines = ([*reversed(line), None, "mine"] for line in sheet.values)
        moved = book.create_sheet(sheet.title)
        header = [f" {str(title).upper()}" for title in header]
        for line in (
            ["A title"],
            name,
            [],
            header,
            [None, "a remark"],
            *reversed(lines),
            [],
            header,
        ):
            moved.append(line)
    book.save("b.xlsx")
    assert take("a.xlsx", out="a")[0] == take("b.xlsx", out="b")[0] == 0
    assert assets("a")["db.json"]["review"] == assets("b")["db.json"]["review"]
    assert names_in("a") == names_in("b") and "Nồi mới" in names_in("b")


def test_a_sheet_that_has_lost_its_headings_is_not_passed_over(export, take):
    book = load_workbook(export())
    book.copy_worksheet(book["Review"]).delete_rows(3)
    book["Review"].delete_cols(2)
    book.save("a.xlsx")
    status, output = take("a.xlsx")
    assert status == 2 and "sheet Review Copy, row 3: no row above" in output
    assert "sheet Review, row 3: there should be one column Translation (vi)." in output


def test_a_row_of_the_references_workbook_speaks_for_its_own_place(take, source):
    database = json.loads((source / RETAIL / "db.json").read_bytes())
    product = next(key for key, p in database["products"].items() if p["name"] == NAME)
    order, position = next(
        (key, n) for key, o in database["orders"].items()
        for n, item in enumerate(o["items"]) if item["name"] == NAME
    )  # fmt: skip
    usual, book = names_in(source)[0], Workbook()
    book.active.title = "retail_db"
    book.active.append(["address", "name", "address.vi", "name.vi", "name.vi.final"])
    book.active.append([f"db.json::products/{product}/name", NAME, "", usual, "Nồi mới"])
    book.active.append([f"db.json::orders/{order}/items/{position}/name", NAME, "", "Nồi cũ"])
    book.save("theirs.xlsx")
    status, output = take("theirs.xlsx", "--reviewer", "A")
    assert status == 0 and "row 3: its translation has “Nồi cũ”" in output
    assert names_in("reviewed") == ["Nồi mới", *names_in(source)[1:]]


def test_the_published_workbook_is_reported_and_not_applied(take, shared, real_pack):
    book = shared / "reference/published/annotation_vi.xlsx"
    status, output = take(book, data=real_pack.location)
    assert status == 0 and "Read 16,938 rows" in output
    assert re.search(r"sheet retail_tasks, row 4 .*its original has “You are ", output)
    assert open_pack("reviewed").fingerprint == real_pack.fingerprint


def test_a_glossary_reviewed_in_a_workbook_binds_the_translation(translate, provider, export, take):
    translate("--glossary-only")
    listed = rows(load_workbook(export(data="mine", language="ms")))
    files = {row["Address"].value.partition("::")[0] for row in listed}
    assert files == {"languages.json", "retail.glossary.json"}
    review("a.xlsx", NAME, {"Your correction (ms)": "Periuk Nasi"})
    assert take("a.xlsx", data="mine")[0] == 0
    assert translate(data=None, out="reviewed")[0] == 0
    assert NAME not in texts_sent(provider)
    assert "Periuk Nasi" in Path("reviewed", RETAIL, "ms/db.json").read_text("utf-8")
    manifest = json.loads(Path("reviewed", RETAIL, "ms/translation_manifest.json").read_bytes())
    assert manifest["assets"]["db.json"]["review"]["edited"] == 1


@settings(max_examples=15)
@given(st.text(st.characters(), min_size=1))
@example("=SUM(A1)")
@example("#N/A")
@example("007")
@example("a\x1b[2J\r\n\ud800 _x0041_ ⟪U+0041⟫")
@example("😀\x00 word\n" * 2500)
def test_any_text_stays_text_in_a_cell(tmp_path_factory, starter, text):
    path = tmp_path_factory.mktemp("cells") / "a.xlsx"
    row = SheetRow("retail", "policy.md::1", text, text, [text])
    path.write_bytes(write_workbook([row], starter.languages["vi"], "=A1", [text]))
    filled = [c for sheet in load_workbook(path) for line in sheet for c in line if c.value]
    assert all(c.data_type == "s" and cells.length(c.value) <= 32_767 for c in filled)
    book = reading.read_workbook(path)
    assert [(line.original, line.shown) for line in book.lines] == [(text, text)]
    assert (book.reviewer, book.problems) == ("=A1", [])


def test_a_text_too_long_for_a_cell_is_edited_in_parts(export, take, source):
    for folder, line in (("", "Rule number {}.\n"), ("vi", "Quy tắc số {}.\n")):
        with (source / RETAIL / folder / "policy.md").open("a", encoding="utf-8") as file:
            file.write("\n## X\n" + "".join(map(line.format, range(2500))))
    review(export(), "## X", {FINAL: lambda text: text.replace("số 1.", "số một.")})
    status, output = take("a.xlsx")
    assert status == 2 and "review all 3 parts" in output
    book = load_workbook("a.xlsx")
    for row in (row for row in rows(book) if "(part" in row["Address"].value):
        row["Status"].value = "approved"
    book.save("a.xlsx")
    assert take("a.xlsx")[0] == 0
    before, after = (
        Path(f, RETAIL, "vi/policy.md").read_text("utf-8") for f in (source, "reviewed")
    )
    assert after == before.replace("số 1.", "số một.")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (b"<sheetData>", b"<sheetData>" + b" " * 61_000_000, "larger than the limit of 60 MB"),
        (b"<sheetData>", b"<sheetData><row>" + b"<c/>" * 1_000_000 + b"</row>", "rows and cells"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "declares XML entities"),
        (b'<row r="2"', b'<row r="2000000000"', "limit of 3,200,000 rows"),
        (b"<sheetData>", b"<<", "cannot be read as an .xlsx workbook"),
    ],
    ids=["size", "cells", "entities", "rows", "damage"],
)
def test_a_huge_or_damaged_workbook_is_refused(take, starter, tmp_path, old, new, complaint):
    (tmp_path / "a.xlsx").write_bytes(write_workbook([], starter.languages["vi"], "", []))
    with (
        zipfile.ZipFile("a.xlsx") as good,
        zipfile.ZipFile("b.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bad,
    ):
        for name in good.namelist():
            data = good.read(name)
            bad.writestr(name, data.replace(old, new) if "sheet1" in name else data)
    status, output = take("b.xlsx")
    assert status == 2 and complaint in output


def test_nothing_stored_is_overwritten(cli, export, take, source):
    export()
    again = cli("annotate", "export", "--data", source, "--language", "vi", "--out", "a.xlsx")
    assert again[0] == 2 and "--overwrite" in again[1]
    status, output = take("a.xlsx", out=source)
    assert status == 2 and "goes to a new folder" in output


def test_an_edit_that_changes_a_number_or_cuts_the_text_is_refused(export, take, source):
    english = "A parcel is held for 24 hours. " + "It then goes back to the warehouse. " * 8
    vietnamese = "Bưu kiện được giữ 24 giờ. " + "Sau đó bưu kiện được trả về kho hàng. " * 8
    for folder, text in (("", english), ("vi", vietnamese)):
        with (source / RETAIL / folder / "policy.md").open("a", encoding="utf-8") as file:
            file.write(f"\n## X\n{text}\n")
    policy = source / RETAIL / "vi/policy.md"
    before = policy.read_text("utf-8")
    for edit, said in (
        (lambda text: text.replace("24 giờ", "48 giờ"), "number 48 where the original has 24"),
        (lambda text: text[:69], "much shorter than the original"),
    ):
        policy.write_text(before, "utf-8")
        where = review(export("a.xlsx", "A", "--overwrite"), "## X", {FINAL: edit})
        status, output = take("a.xlsx")
        assert status == 2 and re.search(f"{where}: .*{said}", output)
        start = before.index("## X")
        policy.write_text(before[:start] + edit(before[start:]), "utf-8")
        found = audit(open_pack(source), languages=["vi"])
        assert [said in one.message for one in found if one.check == "changed_meaning"] == [True]

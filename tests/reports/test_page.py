"""The page in a real browser, opened from disk."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from playwright.sync_api import expect

from seatau_harness.cli.main import main
from support.reports import SCRIPTED, read_csv
from support.server import Provider, completion

NASTY = (
    "=SUM(A1) </script><script>alert(1)</script><img src=x onerror=alert(2)> [/red] \x1b[2J $\\x"
)
CELLS = ["--domains", "retail", "--scenarios", "english", "l2_domain", "--languages", "th", "zh"]
THAI = "L2 domain · retail · Thai"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A part of the demo, with the report that it ends with."""
    folder = tmp_path_factory.mktemp("demo")
    flags = ["--agent-llm", "scripted/drifting", "--tool-mixes", "2lang_uniform_en-th"]
    cells = [*CELLS, "--scenarios", "l2_tools"]
    assert main(["sweep", "demo", *flags, *cells, "--store", str(folder / "s.db")]) == 0
    return folder / "s.db", folder / "s-report-demo/index.html"


def shown_by(cli, store, *filters):
    status, output = cli("show", "--store", store, "--json", "--long", *filters)
    assert status == 0, output
    return sorted(one["episode_id"] for one in json.loads(output))


def found_in(page):
    expect(page.get_by_role("status")).not_to_contain_text("Searching")
    while (more := page.get_by_role("button", name="Show more")).is_visible():
        more.click()
        expect(page.get_by_role("status")).not_to_contain_text("Searching")
    return sorted(page.locator(".hit").evaluate_all("all => all.map(one => one.dataset.key)"))


def press_until(page, target, key="Tab"):
    """Reaches it as a keyboard does, or fails."""
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail("The keyboard does not get there")


def test_the_demo_leads_from_leaderboard_to_transcripts(demo, browse):
    index = demo[1]
    page = browse(index)

    expect(page.locator(".notice.simulated")).to_be_visible()
    expect(page.locator(".notice.planted")).to_contain_text("scripted/drifting is planted")
    expect(page.locator(".findings")).to_contain_text("these scores are simulated")
    for image in page.locator("figure img").all():
        expect(image).not_to_have_js_property("naturalWidth", 0)
        assert (index.parent / image.get_attribute("src")).with_suffix(".pdf").is_file()
    assert page.locator("figure img").count() >= 8
    assert "สวัสดี" not in index.read_text("utf-8")  # transcripts come on demand

    squares = page.locator(".leaderboard tbody:visible .strip a")
    expect(squares).to_have_count(2)
    page.get_by_role("button", name="pass^3").click()
    page.get_by_role("button", name="Gap to English").click()
    page.locator("select[name=language]").select_option("th")
    page.reload()  # the address holds all three
    expect(page.get_by_role("button", name="pass^3")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".heat td span:visible").last).to_contain_text("−")
    expect(squares).to_have_count(1)
    squares.click()
    expect(page.locator("#viewer h2")).to_have_text(THAI)
    page.get_by_role("link", name="Did not pass").first.click()
    page.locator(".tasks tr", has_text="Wrong argument").first.locator(".trial.fail").last.click()

    english, thai = page.locator(".side").first, page.locator(".side").last
    expect(english.locator(".message").first).to_contain_text("How can I help you today?")
    expect(thai.locator(".message").first).to_contain_text("สวัสดี")
    assert english.bounding_box()["y"] == thai.bounding_box()["y"]
    expect(thai.locator(".language").first).to_contain_text("th ")
    expect(thai.locator(".call").first).to_contain_text("find_user_id")
    expect(thai.locator(".difference td").first).to_contain_text("/db/")
    expect(thai.locator(".review")).to_contain_text("(simulated)")
    expect(thai.locator(".tag").first).to_be_visible()

    page.locator("#viewer select").select_option(label="L2 domain · retail · Chinese")
    expect(thai.locator(".message").first).to_contain_text("您好")
    assert "filter=fail" in page.url
    page.go_back()
    expect(thai.locator(".message").first).to_contain_text("สวัสดี")
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator(".leaderboard")).to_be_in_viewport()
    expect(squares).to_have_count(1)


def test_from_a_finding_to_a_bar_to_its_episodes_to_one_and_back_by_keyboard(demo, browse):
    page = browse(demo[1])
    parts = read_csv(demo[1].parent / "tables/gap_by_mode.csv")
    (part,) = (
        row
        for row in parts
        if (row["scenario"], row["language"], row["mode"]) == ("l2_domain", "th", "wrong_argument")
    )
    finding = page.get_by_role("link", name="See the bars")
    bar = page.locator(".part", has_text=f"Wrong argument: {part['tool']}.{part['argument']}")
    hit = page.locator(".hit").first
    for step in finding, bar, hit:
        press_until(page, step)
        page.keyboard.press("Enter")
        if step is bar:
            expect(page.locator(".hit")).to_have_count(int(part["l2_episodes"]))

    expect(page.locator("#viewer h2")).to_be_focused()
    expect(page.locator(".parts-at")).to_contain_text(
        f"{part['tool']} gets another {part['argument']}"
    )
    press_until(page, page.get_by_role("button", name="Go there"))
    page.keyboard.press("Enter")
    expect(page.locator(".call.parting")).to_contain_text([part["tool"]] * 2)
    expect(page.locator(".call.parting").last).to_be_in_viewport()

    press_until(page, page.get_by_role("link", name="Episodes found"), "Shift+Tab")
    for step in hit, bar, finding:
        page.evaluate("history.back()")  # Alt+← belongs to the browser's window, which is not there
        expect(step).to_be_focused()
        expect(step).to_be_in_viewport()


def test_the_page_finds_what_show_finds(demo, cli, browse):
    store, index = demo
    filters = {
        "mode=missing_write&language=th": ["--modes", "missing_write", "--languages", "th"],
        "tool=cancel_pending_order": ["--tools", "cancel_pending_order"],
        "tag=missed_required_action": ["--tags", "missed_required_action"],
        "called=cancel_pending_order&outcome=fail": [
            "--called",
            "cancel_pending_order",
            "--failed",
        ],
        "language=en": ["--languages", "en"],
        "mix=2lang_uniform_en-th": ["--tool-mixes", "2lang_uniform_en-th"],
        "drifted=yes": ["--drifted"],
        "regressed=yes": ["--regressed"],
        **{
            f"phrase={phrase}": ["--phrase", phrase]
            # In speech, of two characters, in another case, in a call, and escaped in a result.
            for phrase in ("ย้ายบ้าน", "取消", "lIGAYA dimaano", 'order_id": "', "รอดำเนินการ")
        },
    }
    expected = {address: shown_by(cli, store, *flags) for address, flags in filters.items()}
    assert all(expected.values()), expected
    page = browse(index)
    for address, ids in expected.items():
        page.goto(f"{index.as_uri()}#")
        page.goto(f"{index.as_uri()}#view=find&{address}")
        assert found_in(page) == ids, address

    box = page.get_by_label("Phrase")
    box.fill("ไม่มีใครพูดแบบนี้")
    expect(page.get_by_role("status")).to_have_text("No episode matches.")
    box.fill("ย้ายบ้าน")
    expect(page.locator(".excerpt mark").first).to_have_text("ย้ายบ้าน")
    page.get_by_role("searchbox", name="Id").fill((wanted := expected["phrase=ย้ายบ้าน"][0])[:8])
    expect(page.get_by_role("status")).to_have_text("1 episode.")
    page.locator(".hit").click()
    expect(page.locator(".side").last).to_contain_text(wanted)
    expect(page.locator(".side mark").first).to_have_text("ย้ายบ้าน")
    page.go_back()
    expect(box).to_have_value("ย้ายบ้าน")


HREFS = "all => all.map(one => one.getAttribute('href'))"
FLAGS = {  # of `show`, for the page's filters
    "mode": "--modes", "scenario": "--scenarios", "warning": "--warnings", "drifted": "--drifted",
}  # fmt: skip


def test_every_link_of_the_overview_leads_somewhere_and_counts_as_show_does(demo, cli, browse):
    store, index = demo
    episodes = json.loads(cli("show", "--store", store, "--json", "--long")[1])
    page = browse(index)
    links = set(page.locator("a[href]:not([hidden])").evaluate_all(HREFS))
    runs = dict(json.loads(page.locator("#data").text_content())["runs"])
    assert any("drifted=yes" in link for link in links)

    def of_run(run_id):
        run = runs[run_id]
        cell = [run[part][0] for part in ("scenario", "domain", "language", "mix")]
        parts = "scenario", "domain", "language", "tool_mix"
        return [one for one in episodes if [one[part] for part in parts] == cell]

    for link in sorted(links):
        if not link.startswith("#"):
            assert (index.parent / link).is_file(), link
            continue
        place = dict(parse_qsl(link[1:]))
        page.evaluate("location.hash = '#nonsense'")
        expect(page.get_by_role("alert")).to_be_visible()
        page.evaluate("address => { location.hash = address; }", link)
        expect(page.get_by_role("alert")).to_have_count(0)
        if "run" in place:
            own = of_run(place["run"])
            marks = page.locator(".tasks td:nth-last-child(2) .trial")
            expect(marks).to_have_count(len(own))
            passes = marks.and_(page.locator(".pass"))
            expect(passes).to_have_count(sum(one["reward"] == 1 for one in own))
        elif "gap" in place:
            side = place["gap"] if place["side"] == "here" else runs[place["gap"]]["english"]
            own = [one for one in of_run(side) if one["failure_mode"] == place["mode"]]
            assert found_in(page) == sorted(one["episode_id"] for one in own) != [], link
        elif "view" in place:
            given = (w for key in FLAGS.keys() & place.keys() for w in (FLAGS[key], place[key]))
            flags = [word for word in given if word != "yes"]
            count = len(shown_by(cli, store, *flags))
            expect(page.get_by_role("status")).to_contain_text(re.compile(f"^{count:,} episode"))
        else:
            expect(
                page.locator(f"section[data-part={place.get('part', 'findings')}]")
            ).to_be_visible()


def test_unscored_episodes_quotes_and_unanswerable_filters_agree_with_show(cli, browse, no_figures):
    def behave(call):
        if call.role == "agent" and not call.turn:
            return completion(None, [("calculate", {"expression": 'say "ก" twice'})])
        return None

    with Provider(behave) as provider:
        cli("sweep", *provider.flags(), "--task-ids", 0, 1)
    with closing(sqlite3.connect("s.db")) as store, store:
        store.execute("DELETE FROM scores WHERE episode_id = (SELECT min(episode_id) FROM scores)")
    assert cli("report", "--store", "s.db", "--out", "out")[0] == 0
    assert shown_by(cli, "s.db", "--status", "unscored")
    filters = {"outcome=fail": ["--failed"]}
    for phrase in '"ก"', r"\"ก\"", '{"expression": "say':
        filters[urlencode({"phrase": phrase})] = ["--phrase", phrase]
    expected = {address: shown_by(cli, "s.db", *flags) for address, flags in filters.items()}
    reason = cli("show", "--store", "s.db", "--regressed")[1]
    page = browse(index := Path("out/index.html").resolve())
    for address, ids in expected.items():
        page.goto(f"{index.as_uri()}#")
        page.goto(f"{index.as_uri()}#view=find&{address}")
        assert found_in(page) == ids, address
    page.goto(f"{index.as_uri()}#view=find&regressed=yes")
    assert "No second language" in reason
    expect(page.get_by_role("status")).to_have_text(reason)


def test_a_link_outlives_its_report_and_an_unknown_one_says_so(demo, cli, browse, no_figures):
    store = shutil.copy(demo[0], "s.db")
    (wanted,) = shown_by(cli, store, "--cells", "l2_domain/retail/th", "--failed", "--limit", 1)
    real = ["--scenarios", "english", "--domains", "airline", "--name", "real", "--num-tasks", 1]
    with Provider() as provider:  # real models come before simulated ones
        assert cli("sweep", *provider.flags(["--data", "starter"]), *real)[0] == 0
    assert cli("report", "--store", store, "--out", "again")[0] == 0

    page = browse(demo[1])
    page.locator(".gaps ul:visible .stack a").first.click()
    episodes, links = found_in(page), [page.url]
    page.goto(f"{demo[1].as_uri()}#episode={wanted}")
    page.locator(".side.beside .trial").last.click()
    expect(page.locator(".side.beside .trial").last).to_be_focused()
    sides = page.locator(".side").all_inner_texts()
    links.append(page.url)

    again = Path("again/index.html").resolve().as_uri()
    page.goto(f"{again}#{links[0].partition('#')[2]}")
    assert found_in(page) == episodes != []
    page.goto(f"{again}#{links[1].partition('#')[2]}")
    expect(page.locator(".side")).to_have_count(2)
    assert page.locator(".side").all_inner_texts() == sides
    for address in "episode=0000", "run=3&task=1", "run=3", "board=1", "language=km", "nonsense":
        page.goto(f"{again}#")
        page.goto(f"{again}#{address}")
        expect(page.get_by_role("alert")).to_contain_text("This report has no")
        expect(page.locator(".findings:visible")).to_have_count(0)


def test_a_phone_in_the_dark_opens_on_the_linked_episode(demo, cli, browse):
    (wanted,) = shown_by(cli, demo[0], "--cells", "l2_domain/retail/th", "--failed", "--limit", 1)
    page = browse(demo[1])
    page.set_viewport_size({"width": 390, "height": 844})
    light = page.evaluate(colour := "getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colour) != light
    run = page.get_by_role("link", name="See the bars").get_attribute("href")
    views = {"#": ".findings", run: ".part", "#view=find": ".hit", f"#episode={wanted}": ".side"}
    for address, selector in views.items():
        page.goto(demo[1].as_uri() + address)
        expect(page.locator(selector).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, address
    expect(page.locator(".side", has_text=wanted).locator(".outcome")).to_be_in_viewport()


def test_translated_values_do_not_part_two_conversations(cli, browse, no_figures):
    cells = ["--domains", "airline", "--scenarios", "english", "l2_domain", "--languages", "th"]
    flags = [*SCRIPTED, "--agent-llm", "scripted/gold", *cells, "--task-ids", 0]
    assert cli("sweep", *flags)[0] == cli("report", "--out", "out")[0] == 0
    page = browse(Path("out/index.html"))
    page.locator(".heat td a").last.click()
    page.locator(".tasks .name a").click()
    expect(page.locator(".parts-at")).to_contain_text("Both conversations make the same")
    english, thai = (
        page.locator(".side").nth(n).locator(".call").all_inner_texts() for n in (0, 1)
    )
    assert english != thai


def test_the_reply_that_ended_an_episode_is_shown_as_it_was_sent(cli, browse, no_figures):
    def behave(call):
        return (
            completion(None, [("calculate", '{"expression": 2 +')])
            if call.role == "agent"
            else None
        )

    with Provider(behave) as provider:
        cli("sweep", *provider.flags(), "--task-ids", 0)
    assert cli("report", "--store", "s.db", "--out", "out")[0] == 0
    page = browse(Path("out/index.html"))
    page.locator(".heat td a").click()
    page.locator(".tasks .trial").click()
    expect(page.locator(".raw pre")).to_contain_text(r"{\"expression\": 2 +")


def test_model_text_stays_text(cli, browse, tmp_path, no_figures):
    def behave(call):
        if call.role == "agent":
            return completion(NASTY + "\ud83d", [] if call.turn else [(NASTY, {NASTY: NASTY})])
        return None

    agent = f'[[agents]]\nmodel = "openai/agent"\nlabel = {json.dumps(NASTY)}\n'
    (tmp_path / "s.toml").write_text(agent)
    with Provider(behave) as provider:
        flags = [f for f in provider.flags() if f not in ("--agent-llm", "openai/agent")]
        assert cli("sweep", "s.toml", *flags, "--task-ids", 0, "--name", NASTY)[0] == 0
    status, output = cli("report", "--store", "s.db", "--out", "out")
    assert status == 0
    assert "[/red] \\x1b[2J" in output
    assert "\x1b" not in output
    for path in Path("out").rglob("*.csv"):
        cells = [cell for row in read_csv(path) for cell in row.values()]
        assert not any(cell.startswith("=") or "\x1b" in cell for cell in cells)
    assert r"\$\textbackslash{}x" in Path("out/tables/cells.tex").read_text("utf-8")

    page = browse(tmp_path / "out/index.html")
    expect(page.locator("h1")).to_contain_text("<script>alert(1)</script>")
    page.locator(".heat td a").click()
    page.locator(".tasks .trial").click()
    expect(page.locator(".message.assistant > p").last).to_contain_text("<img src=x")
    expect(page.locator(".call")).to_contain_text("</script>")
    assert page.locator("img").count() == 0

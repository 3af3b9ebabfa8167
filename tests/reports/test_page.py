"""The page in a real browser, opened from disk."""

import json
from pathlib import Path

from playwright.sync_api import expect

from support.reports import read_csv
from support.server import Provider, completion

NASTY = (
    "=SUM(A1) </script><script>alert(1)</script><img src=x onerror=alert(2)> [/red] \x1b[2J $\\x"
)


def test_the_demo_ends_with_a_report_that_leads_from_leaderboard_to_transcripts(cli, browse):
    flags = [
        "--domains",
        "retail",
        "--languages",
        "th",
        "zh",
        "--tool-mixes",
        "2lang_uniform_en-th",
    ]
    status, output = cli("sweep", "demo", *flags)
    assert status == 0, output
    index = Path(output.rpartition("Report: ")[2].splitlines()[0]).resolve()
    page = browse(index)

    expect(page.locator(".notice.simulated")).to_be_visible()
    expect(page.locator(".findings")).to_contain_text(
        "Model-labelled, by scripted/gold (simulated)"
    )
    for image in page.locator("figure img").all():
        image.scroll_into_view_if_needed()
        expect(image).not_to_have_js_property("naturalWidth", 0)
        assert (index.parent / image.get_attribute("src")).with_suffix(".pdf").is_file()
    assert page.locator("figure img").count() >= 7
    page.get_by_role("button", name="pass^3").click()
    expect(page.get_by_role("button", name="pass^3")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Gap to English").click()
    expect(page.locator(".heat td span:visible").nth(1)).to_have_text("0.0")
    assert "สวัสดี" not in index.read_text("utf-8")  # transcripts come on demand

    squares = page.locator(".leaderboard tbody:visible .strip a")
    expect(squares).to_have_count(2)
    page.locator("select[name=language]").select_option("th")
    expect(squares).to_have_count(1)
    squares.click()
    expect(page.locator("#viewer h2")).to_have_text("L2 domain · retail · Thai")
    page.get_by_role("link", name="Did not pass").first.click()
    page.locator(".tasks tr", has_text="DB").first.locator(".trial.fail").last.click()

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
    page.go_back()
    expect(thai.locator(".message").first).to_contain_text("สวัสดี")
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator(".leaderboard")).to_be_in_viewport()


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

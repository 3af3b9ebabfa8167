"""Two users are compared by task, and a persona is checked by plain measures."""

import pytest

from seatau_harness.metrics.languages.style import TurnStyle, has_kept_to, style_of
from seatau_harness.reports.comparisons.users import user_effects
from support.reports import SCRIPTED, read_csv, run_of


def runs(label, english, thai, **user):
    return [
        run_of([[one] for one in english], label, **user),
        run_of([[one] for one in thai], label, "l2_domain", language="th", **user),
    ]


def test_score_rank_and_gap_move_on_the_tasks_that_both_users_scored():
    (effect,) = user_effects(
        [
            *runs("a", [1, 1, 1, 1, None], [0, 0, 0, 1, None], persona="terse"),
            *runs("b", [1, 1, 0, 0, 1], [1, 1, 0, 0, 1], persona="terse"),
            *runs("a", [1, 1, 1, 1, 0], [1, 1, 1, 0, 0]),
            *runs("b", [1, 1, 1, 1, 0], [1, 1, 1, 1, 1]),
        ]
    )
    scores, gaps, _ = (table.records() for table in effect.tables())
    columns = "pass_hat_1", "other_pass_hat_1", "difference", "rank", "other_rank", "tasks"
    assert [[row[key] for key in columns] for row in scores] == [
        pytest.approx([0.625, 0.875, -0.25, 1, 2, 4]),
        pytest.approx([0.6, 0.9, -0.3, 2, 1, 5]),
    ]
    assert [[row[key] for key in ("gap", "other_gap", "difference")] for row in gaps] == [
        pytest.approx([-0.75, -0.25, -0.5]),
        pytest.approx([0, 0.2, -0.2]),
    ]
    assert all(r["difference_ci_low"] < r["difference"] < r["difference_ci_high"] for r in gaps)
    assert "with 1 pair in reverse order" in " ".join(effect.sentences())


def test_a_persona_is_set_beside_the_plain_user_of_its_own_model():
    users = [(model, persona) for model in "xy" for persona in ("terse", "plain")]
    every = [run for m, p in users for run in runs("a", [1], [1], user_llm=m, persona=p)]
    assert [(one.user, one.other) for one in user_effects(every)] == [
        ("the plain user y", "the plain user x"),
        ("the terse user x", "the plain user x"),
        ("the terse user y", "the plain user y"),
    ]


def test_ids_and_stop_tokens_are_no_words_of_a_turn():
    assert style_of("Tôi muốn cancel #W123 yusuf_9 ###STOP###", "vi")[:4] == (3, True, 1, 2)
    assert style_of("帮我查看订单 check", "zh") == (5, True, 1, None, False, False)


@pytest.mark.parametrize(
    ("language", "plain", "chatty", "urging"),
    [
        ("en", "mia_li_3668 is my id.", "can you check that", "I already told you."),
        ("th", "มีค่าธรรมเนียมอะไรบ้างคะ", "เช็คให้หน่อยได้ป่าว", "ช่วยเร็วหน่อยได้ไหม"),
        ("id", "Saya ingin membatalkan pesanan.", "Kak tlg cek dong", "Tolong cepat!"),
        ("zh", "请帮我取消订单。", "帮我瞅瞅呗", "快点，我赶时间！"),
        ("tl", "Gusto ko pong magkansela.", "Pwd patingin nmn", "Pakibilisan naman!"),
    ],
)
def test_chat_spelling_and_urging_are_told_from_plain_speech(language, plain, chatty, urging):
    signs = [style_of(text, language)[4:] for text in (plain, chatty, urging)]
    assert signs == [(False, False), (True, False), (False, True)]
    assert style_of(urging, "ms")[4:] == (None, None)


@pytest.mark.parametrize(
    ("persona", "share", "kept"),
    [("mixing", 0.02, False), ("mixing", 0.3, True), ("mixing", 1, False), ("terse", 0.2, False),
     ("casual", 0.8, False), ("casual", None, None), ("impatient", 0.5, True),
     ("impatient", 0.1, False), ("formal", 0.5, None)],
)  # fmt: skip
def test_a_user_has_kept_to_its_persona_only_if_a_measure_shows_it(persona, share, kept):
    assert has_kept_to(persona, dict.fromkeys(TurnStyle._fields, share)) is kept


def test_the_report_keeps_personas_apart_and_says_whether_they_were_kept(cli, no_figures):
    matrix = "--scenarios", "english", "l2_interaction", "--domains", "retail", "--languages", "vi"
    personas = "--personas", "plain", "mixing", "casual", "terse", "impatient"
    agent = "--agent-llm", "scripted/gold", "--num-tasks", 1
    assert cli("sweep", *SCRIPTED, *agent, *matrix, *personas)[0] == 0
    status, output = cli("report", "--out", "out")
    assert (status, output.count("in place of the plain user")) == (0, 4)
    assert {row["scored"] for row in read_csv("out/leaderboard.csv")} == {"1"}
    rows = read_csv("out/tables/users/user_personas.csv")
    kept = [row["kept"] for row in rows if row["language"] == "vi"]
    assert kept == ["", *["true"] * 4]
    assert [row["kept"] for row in rows if row["language"] == "en"].count("true") == 3
    status, output = cli("compare", "@terse", "@plain")
    assert (status, "The gap to English does not move" in output) == (0, True)

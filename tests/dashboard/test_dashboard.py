import io

from rich.cells import cell_len
from rich.console import Console

from seatau_harness.common.jsontext import decode, encode
from seatau_harness.dashboard import display
from seatau_harness.dashboard.screen import Screen
from seatau_harness.scheduler.snapshot import Endpoint, Snapshot, Square
from seatau_harness.store.values import Spent
from support.server import error

COLUMNS = ("en", "th", "vi", "id", "zh", "tl", "mix2", "mix3", "mix4", "mix5")
SCENARIOS = ("english", "l2_interaction", "l2_tools", "l2_domain")
NAMES = (
    "ผู้ให้บริการ",
    "模型服务",
    "openrouter.ai",
    "a-very-long-host-name.example.com:8000",
    "e",
    "f",
)
BUSY = Snapshot(
    sweep="รอบทดสอบ 测试",
    simulated=False,
    planned=42_534,
    scored=12_345,
    failed=12,
    unscored=345,
    live=10_000,
    elapsed=40_000,
    seconds_left=90_000,
    squares=[Square(scenario, column, 9, 9) for scenario in SCENARIOS for column in COLUMNS],
    endpoints=[
        Endpoint(name, 1234.5, 10_000, 10_000, 12.3, 54_321, 999, "wait 60s") for name in NAMES
    ],
    spent=Spent(1_234_567, 0, 9_876_543_210, 87_654_321, 1234.56),
    budget=1400,
    projected=1399.5,
    reused=123_456,
    errors=[f"[/red]\x1b[2J 错误 {n} " + "ข้อผิดพลาด" * 20 for n in range(8)],
    stopping=None,
)


def drawn(snapshot):
    console = Console(file=io.StringIO(), width=80, height=24)
    console.print(Screen(snapshot))
    return console.file.getvalue().splitlines()


def test_the_full_matrix_fits_80_by_24_and_lines_up():
    lines = drawn(BUSY)
    assert len(lines) < 24 and max(map(cell_len, lines)) <= 80
    assert sum(line.count("100%") for line in lines) == 40
    assert len({cell_len(line.partition("1,234.5 ")[0]) for line in lines if "12.30s" in line}) == 1
    assert sum("wait 60s" in line for line in lines) == 4
    assert lines[-1].startswith("[/red]\\x1b[2J 错误 7")


def test_a_stored_snapshot_draws_the_same():
    assert Snapshot.from_json(decode(encode(BUSY.to_json()))) == BUSY


def test_without_a_terminal_it_prints_plain_lines(sweep, monkeypatch):
    monkeypatch.setattr(display, "FIRST_LINE_SECONDS", 0)
    output = sweep()[1]
    assert "default: 0 of 1 scored" in output and "\x1b" not in output


def test_a_score_never_stands_without_its_counts(sweep, provider, cli):
    def all_but_one_episode_fail(call):  # a server that failed everything would be waited for
        return None if call.body in [one.body for one in provider.calls[:6]] else error(500)

    provider.behaviour = all_but_one_episode_fail
    flags = ("--num-tasks", 2, "--num-trials", 2, "--max-concurrency", 1, "--max-retries", 0)
    status, output = sweep(*flags, "--task-ids", 0, 5)
    cells = cli("status", "--store", "s.db", "--name", "default")[1]
    row = next(line for line in cells.splitlines() if line.startswith("english/retail/en"))
    assert row.split()[-3:] == ["*1", "3", "4"]
    ranked = next(line for line in output.splitlines() if line.startswith("1  openai/agent"))
    assert ranked.endswith("*1") and "if every episode without a score fails" in output
    assert "1 of 4 scored, 3 failed" in cells and "1 of 4 scored, 3 failed" in output
    assert status == 3

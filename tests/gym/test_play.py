"""`play`, with a person's lines on standard input."""

import io

import pytest

from support.server import Provider, completion, error
from support.sweeps import episodes

THAI = ["--data", "starter", "--domain", "retail", "--language", "th", "--task-id", "0"]
CANCEL = 'cancel_pending_order(order_id="#S310041", reason="ordered by mistake")'


@pytest.fixture
def play(cli, monkeypatch):
    def run(lines, *words):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return cli("play", *words)

    return run


def test_a_person_plays_the_agent_and_sees_the_reward(play):
    lines = ["/tools", "/tools calculate", "/what", "", CANCEL, "คืนเงิน\\", "114 ดอลลาร์"]
    status, output = play(lines, "agent", *THAI, "--user-llm", "scripted/idle", "--record")
    assert status == 0, output
    assert "You are the agent in l2_domain/retail/th, task 0." in output
    assert "cancel_pending_order(order_id, reason)" in output and '"expression"' in output
    assert "Reward 1 (simulated" in output and "met: COMMUNICATE" in output
    [episode] = episodes("seatau.db", "play")
    assert (episode.reward, episode.plan.agent_label) == (1, "person")
    assert episode.episode_id in output


def test_a_person_plays_the_user_and_sees_no_call_of_the_agents(play, starter):
    def agent(call):
        if call.number == 1:
            return error(500)
        return None if call.turn == 0 else completion("\x1b[2J[bold]ห้า")

    with Provider(agent) as provider:
        model = ["--agent-llm", "openai/agent", "--api-base", provider.url, "--max-retries", 0]
        status, output = play(["สวัสดี", "สวัสดี", "/stop"], "user", *THAI, *model)
    assert status == 0 and "Nothing has changed" in output
    assert "[bold]ห้า" in output and "\x1b" not in output and "calculate" not in output
    assert "Reward 0\n" in output and "not met: DB" in output


def test_leaving_gives_no_reward(play):
    status, output = play([], "user", *THAI, "--agent-llm", "scripted/gold")
    assert status == 3 and "no reward" in output and "Reason for call" in output
    assert play([], "user", *THAI) == (
        2, "error: Name the agent's model with --agent-llm. scripted/gold needs no key.\n",
    )  # fmt: skip

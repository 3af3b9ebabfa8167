"""How fast the telephone line is, and what spoken conversations take when many run at once.

    python benchmarks/speech.py [--conversations 1000] [--turns 2] [--latency 5]

Every utterance comes from a local server as ten seconds of 24 kHz WAV. The line's speed covers all
that the harness does to it: reading, resampling, the effects, mu-law and the WAV that is sent on.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from rig.measure import measure, running
from rig.speech import SECONDS, WAV
from seatau_harness.voice.audio import from_mu_law, from_wav, to_mu_law, to_wav
from seatau_harness.voice.line import PRESETS, Line

TASKS, UTTERANCES = 8, 200


def times_real_time():
    started = time.process_time()
    for seed in range(UTTERANCES):
        line, stored = Line(PRESETS["regular"], seed), to_mu_law(from_wav(WAV))
        to_wav(from_mu_law(line.carry(line.utterance(from_mu_law(stored)))))
    return UTTERANCES * SECONDS / (time.process_time() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--conversations", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--latency", type=float, default=5)
    options = parser.parse_args()
    print(f"The line runs at {times_real_time():,.0f} times real time on one core.")
    for channel in ("text", "speech"):
        with (
            tempfile.TemporaryDirectory() as folder,
            running("rig.speech", latency=options.latency) as server,
        ):
            settings = {
                "data": "starter", "scenarios": "english", "domains": "retail", "store": "s.db",
                "agent_llm": "openai/agent-retail-en", "user_llm": "openai/user-en",
                "judge_llm": "openai/judge", "api_base": server.url, "channels": channel,
                "tts_model": "openai/voice", "tts_voice": "ann", "asr_model": "openai/ear",
                "num_trials": options.conversations // TASKS, "max_steps": 3 * options.turns,
                "max_concurrency": options.conversations, "preflight": False, "report": False,
            }  # fmt: skip
            command = [sys.executable, "-m", "rig.clients", "sweep", json.dumps(settings)]
            run = measure(command, Path(folder), server)
            print(
                f"{channel}: {run.stats['peak_in_flight']:,} calls open at once, {run.calls:,} in "
                f"all, {max(run.memory) / 1e6:,.0f} MB, {run.cpu_a_call * 1000:.2f} ms of CPU a "
                f"call, lag {run.lag * 1000:.0f} ms at the 99th percentile, a store of "
                f"{Path(folder, 's.db').stat().st_size / 1e6:,.0f} MB"
            )


if __name__ == "__main__":
    main()

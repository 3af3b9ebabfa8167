import time

from seatau_harness.common.text import printable
from seatau_harness.settings.run import RunSettings

Options = RunSettings
SHORT = {"-d": "--domain", "--review-model": "--review-llm"}
REFUSED = {
    **dict.fromkeys(("--audio-debug", "--audio-taps"), "use --keep-audio, and `report` to listen."),
    **dict.fromkeys(
        ("--pcm-sample-rate", "--telephony-rate"), "the line is always G.711 mu-law at 8 kHz."
    ),
    **dict.fromkeys(
        ("--xml-prompt", "--no-xml-prompt"),
        "a pack's prompts.json can replace duplex_agent_instruction.",
    ),
    "--cascaded-config": "`sweep --channels speech` plays a cascade with any text model.",
    "--integration-duration": "the user's history is ordered by whole utterances.",
    "--hallucination-retries": "no call is played again for what was said. See --auto-review.",
    "--user-persona": "use `sweep --personas`.",
    **dict.fromkeys(
        ("--verbose-logs", "--llm-log-mode"),
        "use --log-level and --log-file. The store also keeps every reply: see `show`.",
    ),
    "--timeout": "a score never depends on the clock. See --request-timeout and --max-time.",
}


def run(options: RunSettings) -> int:
    started = time.monotonic()
    from seatau_harness.cli.ending import conclude
    from seatau_harness.jobs.call_session import run_loop
    from seatau_harness.workflows.sweep import run_sweep
    from seatau_harness.workflows.tau2_run import adopt_results, as_sweep, write_results

    settings, path = as_sweep(options)
    adopt_results(settings, path)
    ending = run_loop(lambda: run_sweep(settings, started=started))
    write_results(ending.plan, path)
    print(printable(f"Results: {path}\nStore: {settings.store}"))
    naming = () if options.save_to else ("--save-to", settings.name)
    return conclude(ending.reasons, ending.signal, ending.complete, naming)

import time

from seatau_harness.common.text import printable
from seatau_harness.settings.run import RunSettings

Options = RunSettings
_VOICE = """audio-native audio-native-provider audio-native-model audio-debug audio-taps
    cascaded-config tick-duration max-steps-seconds speech-complexity pcm-sample-rate telephony-rate
    wait-to-respond-other wait-to-respond-self yield-when-interrupted yield-when-interrupting
    interruption-check-interval integration-duration silence-annotation-threshold xml-prompt
    no-xml-prompt hallucination-retries user-persona"""
SHORT = {"-d": "--domain", "--review-model": "--review-llm"}
REFUSED = {
    **{f"--{flag}": "it is for voice runs, and only text is run." for flag in _VOICE.split()},
    "--reasoning-effort": "it is for voice runs. Put reasoning_effort in --agent-llm-args.",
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

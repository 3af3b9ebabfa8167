"""A task's scenario as the simulated user reads it. The headings are English in every language."""

from textwrap import indent

from seatau_harness.domains.tasks import Task


def render_scenario(task: Task) -> str:
    instructions = task.user_scenario.instructions
    if not isinstance(instructions, str):
        instructions = f"Domain: {instructions.domain}\n" + _sections(
            ("Reason for call", instructions.reason_for_call),
            ("Known info", instructions.known_info),
            ("Unknown info", instructions.unknown_info),
            ("Task instructions", instructions.task_instructions),
        )
    return _sections(("Persona", task.user_scenario.persona), ("Instructions", instructions))


def _sections(*parts: tuple[str, str | None]) -> str:
    return "\n".join(
        f"{title}:\n" + indent(text, "\t") for title, text in parts if text is not None
    )

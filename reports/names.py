"""What scenarios, languages and mixes are called, and the order in which the paper shows them.

Names that the paper does not have are shown as they are, after those that it has.
"""

from collections.abc import Collection

ENGLISH = "en"
BASELINE = "english"
SCENARIOS = {
    BASELINE: "English",
    "l2_interaction": "L2 interaction",
    "l2_tools": "L2 tools",
    "l2_domain": "L2 domain",
}
LANGUAGES = {
    ENGLISH: "English",
    "th": "Thai",
    "vi": "Vietnamese",
    "id": "Indonesian",
    "zh": "Chinese",
    "tl": "Filipino",
}
MIXES = {  # by the number of languages
    "2lang_uniform_en-th": 2,
    "3lang_uniform_en-th-vi": 3,
    "4lang_uniform_en-th-vi-id": 4,
    "5lang_uniform_en-th-vi-id-zh": 5,
}
METRICS = {
    "pass_hat_1": "pass^1",
    "pass_hat_2": "pass^2",
    "pass_hat_3": "pass^3",
    "rho_hat_3": "ρ³",
}
PASS, RHO = "pass_hat_1", "rho_hat_3"
ROLES = ("agent", "user")


def scenario_title(scenario: str) -> str:
    return SCENARIOS.get(scenario, scenario)


def mix_title(mix: str) -> str:
    return f"Mix-{MIXES[mix]}" if mix in MIXES else mix


def position(name: str, known: Collection[str]) -> tuple[int, str]:
    """A sort key."""
    return (list(known).index(name) if name in known else len(known), name)

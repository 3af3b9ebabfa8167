"""What scenarios, languages and mixes are called, and the order in which the paper shows them.

Names that the paper does not have are shown as they are, after those that it has.
"""

from collections.abc import Collection, Iterable, Mapping

from seatau_harness.common.cell_id import SOURCE, CellId
from seatau_harness.common.names import short_domain_name
from seatau_harness.domains.domain import domain_names

ENGLISH = "en"
ALL = "all"  # in place of a domain or a language, where they are pooled
BASELINE = "english"
SCENARIOS = {
    BASELINE: "English",
    SOURCE: "Source language",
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
MODE_COLOURS = {  # in the figure and on the page alike
    "missing_write": "#e09f00",
    "extra_write": "#d86fae",
    "refused_write": "#d92638",
    "refused_lookup": "#f07f5a",
    "wrong_argument": "#2a66c9",
    "misheard": "#16306b",
    "not_said": "#00896f",
    "assertion_missed": "#8b4fbf",
    "rule_broken": "#7a1f3d",
    "user_left_early": "#5cbbe8",
    "user_fault": "#c9b400",
    "limit": "#9a6a3a",
    "fault": "#5c6670",
    "other": "#b3bac4",
}
PASS, RHO = "pass_hat_1", "rho_hat_3"
ROLES = ("agent", "user")


def scenario_title(scenario: str) -> str:
    return SCENARIOS.get(scenario, scenario)


def domain_title(domain: str) -> str:
    """Return `bank` for `bank_domain:BANK`, unless an installed domain has that name."""
    short = short_domain_name(domain)
    return domain if short == domain or short in (ALL, *domain_names()) else short


def baseline_title(cells: Iterable[CellId], languages: Mapping[str, str] = LANGUAGES) -> str:
    """Name the language that these cells' gaps are measured against, such as "English"."""
    codes = {cell.language for cell in cells if cell.is_baseline} or {ENGLISH}
    code, *others = codes
    return "the source language" if others else languages.get(code, code)


def mode_colour(mode: str) -> str:
    return MODE_COLOURS.get(mode, MODE_COLOURS["other"])


def mix_title(mix: str) -> str:
    return f"Mix-{MIXES[mix]}" if mix in MIXES else mix


def position(name: str, known: Collection[str]) -> tuple[int, str]:
    """A sort key."""
    return (list(known).index(name) if name in known else len(known), name)

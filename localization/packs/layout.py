"""Where things are in a pack. A domain's source is its own folder plus that of its language."""

ENGLISH = "en"

PROMPTS = "prompts.json"
LANGUAGES = "seatau/languages.json"
SCENARIOS = "seatau/scenarios.yaml"
PERSONAS = "seatau/personas.json"
NOISES = "seatau/noise"
MIXES = "seatau/tool_mix"
DOMAINS = "tau2/domains"
GUIDELINES = "tau2/user_simulator/simulation_guidelines.md"
GUIDELINES_WITH_TOOLS = "tau2/user_simulator/simulation_guidelines_tools.md"
ORIGINS = "origins.json"  # the hashes of the Python files that an import read
NOTES = ("LICENSE", "PROVENANCE.md", "README.md", ORIGINS)  # no part of the fingerprint
TOP_LEVEL = ("tau2", "seatau", PROMPTS, *NOTES)

DOMAIN = "domain.yaml"
TASKS = "tasks.json"
SPLITS = "split_tasks.json"
TOOL_GROUPS = "tool_groups.json"
TOOLS = "tools.json"
USER_TOOLS = "user_tools.json"
SCHEMA_FILES = ("data_model.json", "user_data_model.json")
TOOL_RETURNS = "tool_returns.json"
MANIFEST = "translation_manifest.json"

CHECKOUT_MARK = "src/tau2"


def domain_file(folder: str, name: str, language: str | None = None) -> str:
    """A file of a domain's own folder, or of one of its language folders."""
    return f"{DOMAINS}/{folder}/{language}/{name}" if language else f"{DOMAINS}/{folder}/{name}"


def may_be_needed(name: str) -> bool:
    """Whether a file of an archive, however deep its root lies, may belong to the benchmark."""
    path = f"/{name}"
    inside = "/tau2/" in path or "/seatau/" in path or path.rpartition("/")[2] in TOP_LEVEL
    return inside and "/data/tau2/results/" not in path

"""The paper's published cells, and how its method is known to differ from a sweep's."""

from importlib.resources import files

from seatau_harness.common.cell_id import CellId
from seatau_harness.reports.published.cell_table import read_cell_table
from seatau_harness.reports.scores.runs import Run

CITATION = (
    "“SEATauBench: Progressively Adapting Tool-Agent-User Evaluation Into Low-Resource Southeast "
    "Asian Languages”, arXiv 2606.28715v2, Tables 17 to 21"
)
MODELS = {  # what a route's last part holds: the paper's name for the model
    "gpt-5-mini": "gpt-5-mini",
    "kimi-k2.5": "kimi-k2.5",
    "qwen3-235b": "qwen-3-235b-it",
    "qwen-3-235b": "qwen-3-235b-it",
}
USER = "qwen-3-235b-it"
TRIALS = 3
TASKS = {"airline": 50, "retail": 114, "telecom": 114}
SLIPS = {  # cells that are given here as printed, though they look wrong
    (
        "kimi-k2.5",
        CellId("english", "telecom", "en"),
    ): "Table 17 gives kimi-k2.5 a pass^1 of 99.7 in "
    "English telecom, which cannot go with its pass^2 of 95.3. It looks like a slip: the "
    "reference's results have 97.7.",
    (
        "qwen-3-235b-it",
        CellId("l2_domain", "telecom", "zh"),
    ): "In ReportTable 21, qwen-3-235b-it's row for "
    "Chinese telecom repeats its Filipino one (pass^1 33.0). It looks like a slip: the reference's "
    "results have 34.8.",
}
KNOWN_DIFFERENCES = (
    "The paper's runs used several hosts and quantisations of each model.",
    "The paper names GPT-4.1 as the judge, but the reference's default was GPT-4.1-mini when its "
    "L2 domain runs began, and its result files do not say which was used.",
    "Prompts and telecom's policy were edited while the paper's runs were made. About half of its "
    "L2 domain runs are older than the change that hides why a tool call failed.",
    "Its tool-mix runs seem to have had older tool translations, an older agent prompt and the "
    "provider's default temperature.",
    "The reference reruns or drops a conversation in which the agent calls a tool that does not "
    "exist or gives a malformed reply. Here the first is scored as usual and the second scores 0.",
    "The paper gives no intervals. Its cells have sampling noise too, so whether one lies in "
    "our interval is a guide, not a test.",
    "Its tables and its released experiments.csv disagree in 11 cells, 7 of them English.",
)


def paper_runs() -> list[Run]:
    text = files("seatau_harness.data").joinpath("paper_cells.csv").read_text("utf-8")
    return read_cell_table(text, CITATION).runs


def paper_model(model: str) -> str | None:
    """The paper's name for this model, if it measured it."""
    last = model.rpartition("/")[2].strip().lower()
    return next((name for part, name in MODELS.items() if part in last), None)

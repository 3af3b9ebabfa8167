from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import Positional, ReadSettings, UserPath


class Options(ReadSettings):
    sides: Annotated[tuple[str, ...], Positional] = Field(
        (),
        description="Each is a sweep, a contestant's label or SWEEP/LABEL; add @STRATEGY to pick "
        "one user strategy",
    )
    other_store: UserPath | None = Field(None, description="The store that holds the second side")
    against: Literal["paper"] | None = Field(
        None, description="Set the results beside the paper's published cells"
    )
    paper_model: str | None = Field(
        None, description="Which of the paper's models (default: the same one, else all three)"
    )
    out: UserPath | None = Field(None, description="Also write the tables here, as CSV and LaTeX")

    @model_validator(mode="after")
    def _one_kind_of_comparison(self) -> Self:
        if self.against and self.other_store:
            raise ValueError("--against paper takes no --other-store.")
        if self.paper_model and not self.against:
            raise ValueError("--paper-model goes with --against paper.")
        return self


def run(options: Options) -> int:
    from seatau_harness.analysis.compare import compare_sides, compare_with_paper, write_comparisons
    from seatau_harness.reports.terminal import print_comparison

    chosen = (options.store, options.name, options.sides)
    if options.against:
        comparisons = compare_with_paper(*chosen, options.paper_model)
    else:
        comparisons = compare_sides(*chosen, options.other_store)
    if options.out:
        write_comparisons(comparisons, options.out)
    for comparison in comparisons:
        print_comparison(comparison)
    return DONE

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seatau_harness.cli.status import DONE, GATE_FAILED
from seatau_harness.settings.base import (
    JsonSettings,
    Positional,
    ReadSettings,
    UserPath,
)


class CompareOptions(JsonSettings, ReadSettings):
    sides: Annotated[tuple[str, ...], Positional] = Field(
        (),
        description="Each is a sweep, a contestant's label or SWEEP/LABEL; add @MODEL, @STRATEGY "
        "or @PERSONA to pick a user, as in pilot@terse",
    )
    other_store: UserPath | None = Field(None, description="The store that holds the second side")
    against: Literal["paper"] | None = Field(
        None, description="Set the results beside the paper's published cells"
    )
    paper_model: str | None = Field(
        None, description="Which of the paper's models (default: the same one, else all three)"
    )
    out: UserPath | None = Field(
        None, description="Also write the tables here, as CSV and LaTeX, and the figure"
    )
    data: UserPath | None = Field(
        None, description="The pack, for the audit, if it is no longer where the sweep found it"
    )
    fail_if_worse: bool = Field(
        False,
        description="Exit with status 4 if the first side is significantly worse than the second, "
        "if either is incomplete, or if there are too few tasks to tell",
    )

    @model_validator(mode="after")
    def _one_kind_of_comparison(self) -> Self:
        if self.against and self.other_store:
            raise ValueError("--against paper takes no --other-store.")
        if self.paper_model and not self.against:
            raise ValueError("--paper-model goes with --against paper.")
        if self.fail_if_worse and self.against:
            raise ValueError("--fail-if-worse needs two sides: the paper has no tasks to test.")
        if self.fail_if_worse and not (self.sides or self.other_store):
            raise ValueError("--fail-if-worse needs two names: the candidate, then the baseline.")
        return self


Options = CompareOptions


def run(options: CompareOptions) -> int:
    from seatau_harness.analysis.compare import compare_sides, compare_with_paper
    from seatau_harness.localization.fetching.locate import locate_pack
    from seatau_harness.reports.comparisons.output import as_json, write_comparisons
    from seatau_harness.reports.terminal.tables import print_comparison, print_gate

    chosen = (options.store, options.name, options.sides)
    if options.against:
        comparisons = compare_with_paper(*chosen, options.paper_model)
    else:
        pack = locate_pack(options.data, fetch=False) if options.data else None
        comparisons = compare_sides(*chosen, options.other_store, pack)
    if options.out:
        write_comparisons(comparisons, options.out)
    if options.json:
        print(as_json(comparisons, is_gate=options.fail_if_worse))
    else:
        for comparison in comparisons:
            print_comparison(comparison)
            if options.fail_if_worse:
                print_gate(comparison)
    has_failed = options.fail_if_worse and any(one.objections for one in comparisons)
    return GATE_FAILED if has_failed else DONE

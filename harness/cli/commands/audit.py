import warnings
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from seatau_harness.cli.status import DONE
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.user_profile import TEXT
from seatau_harness.settings.base import DataSettings, Names, UserPath
from seatau_harness.settings.edition import EditionSettings
from seatau_harness.settings.retrieval import VariantSettings
from seatau_harness.settings.speech import Channels


def _checks(names: tuple[str, ...]) -> tuple[str, ...]:
    from seatau_harness.metrics.audit.finding import CHECKS

    for name in names:
        if name not in CHECKS:
            raise unknown("check", name, CHECKS)
    return names


with warnings.catch_warnings():
    warnings.filterwarnings("ignore", 'Field name "json"')  # pydantic's retired method of that name

    class AuditOptions(VariantSettings, EditionSettings, DataSettings):
        domains: Names = Field((), description="The domains to check (default: all)")
        languages: Names = Field(
            (), description="The languages to check (default: English, all others, and tool mixes)"
        )
        task_split_name: str = Field("base", description="The split of tasks")
        protocol: Literal["reference", "repaired"] = Field(
            "reference", description="`repaired` shows what is left after the harness's repairs"
        )
        repairs: Names = Field((), description="Single repairs to add to the reference protocol")
        channels: Channels = Field((TEXT,), description="With speech, check the values by ear too")
        show: Annotated[Names, AfterValidator(_checks)] = Field(
            (), description="Checks whose findings are all listed"
        )
        json: UserPath | None = Field(  # type: ignore[assignment]
            None, description="Write the findings to this file, as a list"
        )


Options = AuditOptions


def run(options: AuditOptions) -> int:
    from seatau_harness.localization.cells.protocol import Repairs
    from seatau_harness.localization.fetching.locate import locate_pack
    from seatau_harness.metrics.audit.finding import write_findings
    from seatau_harness.metrics.audit.run import audit, measure
    from seatau_harness.metrics.languages.language import LanguageDetector, find_detector_file
    from seatau_harness.reports.terminal.audit import print_findings, print_measures

    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        raise InputError(f"--json {options.json} should be a file in a folder that exists.")
    pack = locate_pack(options.data, fetch=False, edition=options.edition)
    model_file = find_detector_file(options.lid_model)
    scope: dict[str, Any] = {
        "domains": options.domains,
        "languages": options.languages,
        "detector": LanguageDetector(model_file) if model_file else None,
        "repairs": Repairs.of(options.protocol, options.repairs),
        "split": options.task_split_name,
        "retrieval": options.retrieval,
    }
    is_spoken = set(options.channels) != {TEXT} or "sound_alike" in options.show
    findings = audit(pack, **scope, is_spoken=is_spoken)
    if options.json:
        write_findings(findings, options.json)
    if not options.show:
        print_measures(measure(pack, **scope))
    print_findings(findings, show=options.show)
    return DONE

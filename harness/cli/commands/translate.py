from seatau_harness.cli.status import DONE
from seatau_harness.settings.translation import TranslateSettings as Options


def run(options: Options) -> int:
    from seatau_harness.authoring.auditing import detector, print_audit
    from seatau_harness.authoring.project import Project
    from seatau_harness.authoring.summaries import print_plan, print_result
    from seatau_harness.authoring.translate import translate
    from seatau_harness.cli.ending import conclude
    from seatau_harness.jobs.call_session import print_notice, run_loop

    project = Project(options, print_notice)
    if options.dry_run:
        print_plan(project)
        return DONE
    model = detector(options.lid_model)
    result = run_loop(lambda: translate(project))
    print_result(project, result)
    if result.complete and not options.glossary_only:
        print_audit(options.out, project.language.code, project.domains, model)
    return conclude(result.reasons, result.signal, result.complete)

"""What a translation would take, and what it did."""

from seatau_harness.authoring.project import Project
from seatau_harness.authoring.translate import TranslateResult
from seatau_harness.common.jsontext import encode
from seatau_harness.common.terminal import print_counts, say
from seatau_harness.common.wording import amount, counted, dollars, listed
from seatau_harness.localization.translation.corpus import NOTES
from seatau_harness.localization.translation.draft import TranslationDraft
from seatau_harness.localization.translation.prompts import messages
from seatau_harness.localization.translation.todo import todo_file
from seatau_harness.localization.translation.translator import batches
from seatau_harness.providers.prices.catalog import cost_of
from seatau_harness.providers.routing.routes import resolve
from seatau_harness.providers.spending.meter import BYTES_A_TOKEN

REPLY_GROWTH = 2  # tokens of translation for each of English: a guess, and scripts differ widely
SAMPLES, SAMPLE_LENGTH = 2, 90


def print_plan(project: Project) -> None:
    settings, language = project.settings, project.language
    rows, samples, sent, received = [], [], 0.0, 0.0
    for draft in project.drafts:
        terms, others = draft.pending(terms=True), draft.pending(terms=False)
        pending, brief = [*terms, *others], draft.brief(language)
        requests = list(batches(pending, settings.batch_size))
        sent += sum(len(encode(messages(brief, batch))) for batch in requests) / BYTES_A_TOKEN
        received += REPLY_GROWTH * sum(len(passage.masked) for passage in pending) / BYTES_A_TOKEN
        places = sum(len(document.segments) for document in draft.documents)
        rows.append((draft.name, places, _distinct(draft), len(terms), len(pending), len(requests)))
        short = (p.masked for p in others if p.masks and len(p.masked) < SAMPLE_LENGTH)
        samples += [" ".join(text.split()) for text in short][:SAMPLES]
    say(f"{language.display_name} by {settings.translate_llm}, into {settings.out}:")
    print_counts(("", "texts", "distinct", "new terms", "to translate", "requests"), rows)
    if samples:
        say(listed("Some texts as the model would get them:", samples))
    price = resolve("translate", settings.translator, settings).likely_price
    cost = dollars(cost_of(price, sent, received)) if price else "no known price (see --prices)"
    say(f"Roughly {amount(sent)} tokens in and {amount(received)} out, before retries: {cost}.")
    say("Nothing was sent or written.")


def print_result(project: Project, result: TranslateResult) -> None:
    settings, code = project.settings, project.language.code
    rows, failures = [], []
    for draft in project.drafts:
        outcome = result.outcome(draft)
        waiting = {p.source for terms in (True, False) for p in draft.pending(terms=terms)}
        new, left = len(outcome.translations), len(waiting - outcome.translations.keys())
        rows.append((draft.name, _distinct(draft), _distinct(draft) - new - left, new, left))
        failures += [
            f"{draft.name}, “{' '.join(source.split())[:40]}”: {reason}"
            for source, reason in outcome.failures.items()
        ]
    print_counts(("", "distinct texts", "kept", "translated", "left"), rows)
    if failures:
        title = "No reply passed the checks for these, so their files are not written:"
        say(listed(title, failures))
        say(
            "Run the command again for new draws, or with another model, or after writing the "
            f"translations into {settings.out / todo_file(code, 'DOMAIN')}."
        )
    if spent := result.spent:
        say(f"All runs for {code} so far: {counted(spent.calls, 'call')}, {spent}.")
    say(f"Wrote {counted(len(set(result.written)), 'file')} to {settings.out}.")
    if result.complete and settings.glossary_only:
        say(
            f"The greeting is “{project.language.greeting}”, in seatau/languages.json. The "
            f"glossaries are in {NOTES}/{code}/. Edit them there, or have them reviewed with "
            f"`annotate export`, then run this again without --glossary-only."
        )


def _distinct(draft: TranslationDraft) -> int:
    return len({s.text for document in draft.documents for s in document.segments.values()})

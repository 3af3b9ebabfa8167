"""One review is one request: a system message, a user message, and a JSON object in reply."""

from seatau_harness.common.answers import is_placeholder
from seatau_harness.common.asking import Ask, UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.review import attribution, errors, manner
from seatau_harness.metrics.review.subject import ReviewSubject

_EXPLANATIONS = ("summary", "description", "reasoning")


async def review(ask: Ask, pack: Pack, subject: ReviewSubject) -> Json:
    request = review_request(pack, subject)

    def read(text: str) -> Json:
        found = read_review(text, subject)
        for part in found, *found.get("errors", ()), *found.get("ratings", ()):
            for key in _EXPLANATIONS:
                if is_placeholder(part.get(key) or "", request[0]["content"]):
                    raise UnusableReply(f"In the reply, {key} is only copied from the example")
        return found

    return await ask(request, read, subject=subject)


def review_request(pack: Pack, subject: ReviewSubject) -> list[Json]:
    if subject.kind == "attribution":
        system, question = attribution.prompts(subject)
    elif subject.kind == "language":
        system, question = manner.prompts(pack, subject)
    else:
        system, question = errors.prompts(pack, subject)
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def read_review(text: str, subject: ReviewSubject) -> Json:
    if subject.kind == "attribution":
        return attribution.read_attribution(text)
    if subject.kind == "language":
        return manner.read_ratings(text, subject)
    if subject.kind == "auth":
        return errors.read_authentication(text)
    return errors.read_errors(text, subject)

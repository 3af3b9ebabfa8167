"""A pseudo-translator for `Provider`: it respells each word, and may be careless on purpose.

What it does is a function of the request and of how often that request has come, as a real model's
sampling would be.
"""

import json
import random
import re
from collections import Counter

from support.server import completion

PLACEHOLDER = re.compile(r"__PH_\d+__")
_LETTERS = str.maketrans("aeiouyAEIOUY", "äëïöüÿÄËÏÖÜŸ")


def pseudo(text):
    """Changes every word outside the placeholders: names, ids and headers too, if it sees them."""

    def respelt(found):
        return found[0] if PLACEHOLDER.fullmatch(found[0]) else found[0].translate(_LETTERS) + "ŋ"

    return re.sub(rf"{PLACEHOLDER.pattern}|[A-Za-z]+", respelt, text)


def items_of(call):
    try:
        return json.loads(call.messages[-1]["content"])["items"]
    except ValueError:  # the preflight
        return []


def reply(texts):
    translations = [{"id": key, "text": text} for key, text in texts.items()]
    return completion(json.dumps({"translations": translations}, ensure_ascii=False))


class Translator:
    def __init__(self, carelessness=0.0, translate=pseudo):
        self.carelessness, self.translate = carelessness, translate
        self.slips = Counter()
        self._draws = Counter()

    def __call__(self, call):
        request = json.dumps(call.messages)
        self._draws[request] += 1
        dice = random.Random(f"{request}{self._draws[request]}")

        def slips(kind, share=1.0):
            happens = dice.random() < self.carelessness * share
            self.slips[kind] += happens
            return happens

        if slips("not JSON", 0.5):
            return completion('Here you are: {"translations": [{"id": "1", "te')
        texts = {}
        for item in items_of(call):
            text = self.translate(item["text"])
            if (held := PLACEHOLDER.findall(text)) and slips("placeholder"):
                text = text.replace(dice.choice(held), "")
            if not slips("item"):
                texts[item["id"]] = text
        return reply(texts)


def texts_sent(provider):
    return [item["text"] for call in provider.calls for item in items_of(call)]

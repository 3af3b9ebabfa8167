"""Banking conversations of 30 calls: 3 searches, 1 grep, 4 other reads and 1 write.

Queries and patterns are drawn from the documents' titles and words, and there are so many scripts
that hardly any search is made twice.
"""

import random
import re
from collections.abc import Iterator
from itertools import cycle
from typing import Any

from seatau_harness.localization.packs.pack import Pack

Call = tuple[str, dict[str, Any]]
DOMAIN = "banking_knowledge"
FOLDER = f"tau2/domains/{DOMAIN}"
SCRIPTS = 20_000
PATTERNS = ("{0} {1}", "{0}.*{1}", "{0}|{1}", r"\b{0}s?\b")


def cases(pack: Pack) -> Iterator[tuple[list[Call], Call]]:
    names = (name for name in pack.files() if name.startswith(f"{FOLDER}/documents/"))
    documents = [pack.parse(name) for name in names]
    draws = random.Random(0)

    def words() -> list[str]:
        found = re.findall(r"[A-Za-z]{4,}", draws.choice(documents)["content"])
        start = draws.randrange(len(found) - 2)
        return found[start : start + 3]

    def search() -> Call:
        return "KB_search", {"query": " ".join([draws.choice(documents)["title"], *words()])}

    for user in cycle(pack.parse(f"{FOLDER}/db.json")["users"]["data"].values()):
        who = {"user_id": user["user_id"]}
        reads: list[Call] = [
            ("get_user_information_by_name", {"customer_name": user["name"]}),
            search(),
            ("get_credit_card_accounts_by_user", who),
            search(),
            ("grep", {"pattern": draws.choice(PATTERNS).format(*words())}),
            search(),
            ("get_credit_card_transactions_by_user", who),
            ("get_current_time", {}),
        ]
        yield reads, ("change_user_email", who | {"new_email": "new@example.com"})

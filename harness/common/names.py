"""Names as people type them, and the order in which ids are listed."""

import re
from functools import lru_cache
from typing import Any

from pydantic import BeforeValidator


def normalised(name: str) -> str:
    """`L2-Tools` and ` l2 tools` both mean `l2_tools`."""
    return re.sub("[- ]", "_", name.strip().lower())


def short_domain_name(domain: str) -> str:
    """Return `bank` for `bank_domain:BANK`, as `domain new` names it. Other names stay."""
    short = domain.partition(":")[2].lower()
    return short if domain == f"{short}_domain:{short.upper()}" else domain


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)  # in `Annotated`: the text may be written in any letter case


@lru_cache(4096)
def task_order(task_id: str) -> list[tuple[int, str]]:
    """A sort key under which task 9 comes before task 10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", task_id)]
